"""An audit's folder: its table of suspects, and a page that shows the first of them."""

import base64
import io
import os
from pathlib import Path
from typing import Any

from PIL import Image

from glassnet import files
from glassnet.analysis.images import is_image
from glassnet.data.table import Table
from glassnet.model.folders import REPORT
from glassnet.report.outputs import claim
from glassnet.report.page import TEMPLATES
from glassnet.report.tiles import sample_tiles
from glassnet.report.wording import LONGEST_LABEL, short
from glassnet.studies.audit import Audit
from glassnet.training.run import new_folder

TABLE = "suspects.csv"
MOST_SHOWN, MOST_COLUMNS = 200, 30


def claimed(folder: Path) -> Path:
    """The folder, if an audit there would replace nothing but an earlier one."""
    return claim(folder, "audit", {TABLE: "rank,position,"})


def write_audit(audit: Audit, out: str | Path | None = None) -> Path:
    """Writes suspects.csv and report.html into `out`, or a new folder in runs/, and gives the page's path."""
    page = TEMPLATES.get_template("audit.html").render(_contents(audit), kind="audit", figures=[], missing_data="")
    folder = new_folder("audit") if out is None else claimed(Path(out))
    folder.mkdir(parents=True, exist_ok=True)
    files.replace(folder / REPORT, page)  # First, as it marks the folder as an audit's.
    files.replace_table(folder / TABLE, audit.to_csv())
    return folder / REPORT


def _contents(audit: Audit) -> dict[str, Any]:
    dataset, suspects, heading = audit.dataset, audit.rows(MOST_SHOWN), audit.origins.heading or "position"
    chosen, task = audit.suspects[:MOST_SHOWN], dataset.fitted_task
    inputs, columns = dataset.train.inputs[chosen], []
    has_pictures = dataset.encoder.may_be_images and is_image(dataset.sample_shape)
    if has_pictures:
        for suspect, tile in zip(suspects, sample_tiles(inputs, dataset.sample_shape, inputs), strict=True):
            suspect["picture"] = _data_uri(Image.fromarray(tile[..., :3]))
    else:
        table = inputs if isinstance(inputs, Table) else Table.of(inputs.reshape(len(inputs), -1))
        columns = list(table.names[:MOST_COLUMNS])
        for suspect, cells in zip(suspects, table.cells, strict=True):
            texts = (table.text(name, cell, dataset.schema.units) for name, cell in zip(columns, cells, strict=False))
            suspect["cells"] = [short(text, LONGEST_LABEL) for text in texts]
    folder = Path(dataset.source).parent if Path(dataset.source).is_file() else Path(dataset.source)
    for suspect, position in zip(suspects, chosen, strict=True):
        name = suspect[heading]
        suspect["name"] = str(name).removeprefix(f"{folder}{os.sep}")
        suspect["given"] = task.answer_text(dataset.train.labels[position])
        suspect["likely"] = task.answer_text(audit.likely[position])
    return {
        "name": Path(dataset.source).name or "arrays",
        "summary": audit.summary,
        "data_summary": dataset.summary(),
        "count": len(audit.suspects),
        "suspects": suspects,
        "heading": heading,
        "has_pictures": has_pictures,
        "columns": columns,
    }


def _data_uri(picture: Image.Image) -> str:
    content = io.BytesIO()
    picture.save(content, "PNG")
    return f"data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}"
