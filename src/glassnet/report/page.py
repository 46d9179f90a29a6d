"""A report: its figures as files, and one page that holds them all."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from glassnet import compute, files
from glassnet.display import dimensions, figure
from glassnet.errors import InputError
from glassnet.model import folders
from glassnet.model.folders import FIGURES, REPORT
from glassnet.model.registry import Plugins
from glassnet.report import contents
from glassnet.report.context import RunContext
from glassnet.report.outputs import claim
from glassnet.report.run_contents import of_run
from glassnet.report.sections import COMPARISON_SECTIONS, Section, run_sections, study_sections
from glassnet.report.sheet import MissingData, NothingToDraw, Sheet
from glassnet.report.style import CSS_VARIABLES
from glassnet.report.wording import setting
from glassnet.studies.comparison import Comparison
from glassnet.studies.results import LATEX, TABLE, TRIALS, Results
from glassnet.studies.tables import PREAMBLE
from glassnet.training.run import Run, new_folder

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("glassnet.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters.update(setting=setting, dimensions=dimensions, figure=figure)

SIMILARITY = "similarity.csv"

# These are drawn a second time, for a phone. Doing so for every figure would double a report's time and size.
FOR_PHONES = {"curves", "confusion", "reliability_diagram", "column_importance"}
PHONE_WIDTH = 275  # Points. That is the room on a screen of 390 pixels.


def write_report(
    subject: Run | Results | Comparison | str | Path,
    pdf: bool = False,
    out: str | Path | None = None,
    plugins: Plugins = (),
) -> Path:
    """Draws a run or a study into its own folder, or a comparison into `out`, and gives the page's path.

    With `pdf`, each figure is also saved as a PDF. `plugins` are for opening a folder that is given by its path.
    """
    if isinstance(subject, Comparison):
        return _write_comparison(subject, out, pdf)
    if out is not None:
        raise InputError("Only a comparison takes `out`. The report of a run or a study goes into its own folder.")
    if isinstance(subject, str | Path):
        is_study = (Path(subject) / TRIALS).is_dir() and not Run(subject).has_begun
        subject = Results(subject, plugins) if is_study else Run(subject, plugins)
    if isinstance(subject, Results):
        said = contents.of_study(subject)
        return _write(subject.folder, "study", said, subject, study_sections(subject), pdf)
    if not isinstance(subject, Run):
        raise InputError(
            f"A report needs a run's folder, not a {type(subject).__name__}. Train with gn.train, not fit."
        )
    run = RunContext(subject)
    return _write(subject.folder, "run", of_run(run), run, run_sections(run.model, run.split), pdf)


def _write_comparison(comparison: Comparison, out: str | Path | None, pdf: bool) -> Path:
    """The page, with its numbers beside it as tables."""
    said = contents.of_comparison(comparison)
    tables = {TABLE: "run,test,level,", LATEX: PREAMBLE, SIMILARITY: "run,layer,"}
    folder = new_folder("compare") if out is None else claim(Path(out), "comparison", tables)
    folder.mkdir(parents=True, exist_ok=True)
    page = _write(folder, "comparison", said, comparison, COMPARISON_SECTIONS, pdf)
    files.replace_table(folder / TABLE, comparison.to_csv())
    files.replace_table(folder / SIMILARITY, comparison.similarity_csv())
    files.replace(folder / LATEX, comparison.to_latex())
    return page


def _write(
    folder: Path, kind: str, said: dict[str, Any], subject: object, sections: Sequence[Section], pdf: bool
) -> Path:
    page, earlier = folder / REPORT, folders.report_files(folder)
    if page.exists() and not earlier:
        raise InputError(f"{page} was not written by glassnet, and would be lost. Rename it.")
    for path in (page, *earlier):
        files.check_writable(path)
    figures, missing_data = [], ""
    drawn: dict[Path, str | bytes] = {}
    for name, title, draw in sections:
        path = folder / FIGURES / f"{name}.svg"
        if isinstance(subject, RunContext) and subject.is_large:
            compute.clear_cache()  # One figure's programs can take hundreds of megabytes, and seldom serve the next.
        try:
            sheet = draw(subject)
        except MissingData as error:
            if path in earlier:
                warnings.warn(f"{page} was left as it was, as not all of it can be drawn again. {error}", stacklevel=3)
                return page
            missing_data = str(error)
        except NothingToDraw:
            continue
        else:
            svg, twin = sheet.to_svg(), path.with_suffix(".pdf")
            written: dict[Path, str | bytes] = {path: svg}
            if pdf or (twin in earlier and twin.exists()):
                written[twin] = sheet.to_pdf()
            file = f"{FIGURES}/{path.name}"
            if any(each.exists() and each not in earlier for each in (path, twin)):
                warnings.warn(
                    f"{path.with_suffix('.*')} is not the report's own, and was left as it was.", stacklevel=3
                )
                file, written = "On this page only", {}
            drawn |= written
            shown = {"svg": inline(svg, name), "narrow": _for_a_phone(sheet, name) if name in FOR_PHONES else ""}
            figures.append({"name": name, "title": title, "caption": sheet.caption, "file": file} | shown)
    text = TEMPLATES.get_template(f"{kind}.html").render(said, kind=kind, figures=figures, missing_data=missing_data)
    files.replace(page, text)  # First, as it says which figures are its own.
    (folder / FIGURES).mkdir(exist_ok=True)
    for path, content in drawn.items():
        files.replace(path, content)
    for path in set(earlier) - {page, *drawn}:
        files.remove(path)
    return page


def _for_a_phone(sheet: Sheet, name: str) -> str:
    """The figure laid out again, or "" if it cannot be made so narrow."""
    with warnings.catch_warnings(action="ignore"):
        narrow = sheet.at_width(f"{PHONE_WIDTH}pt")
    return inline(narrow.to_svg(), f"narrow-{name}") if round(72 * narrow.get_figwidth()) <= PHONE_WIDTH else ""


def inline(svg: str, name: str) -> str:
    """The figure in the page's colours, and with ids that no other figure has.

    Only tags are changed. Text, in which matplotlib has escaped every < and >, stays as it is.
    """

    def adapt(match: re.Match[str]) -> str:
        tag = re.sub(r' id="image\w+"', "", match[0])  # Nothing refers to these, and equal images share one.
        for mark in (' id="', 'href="#', "url(#"):
            tag = tag.replace(mark, f"{mark}{name}-")
        for colour, variable in CSS_VARIABLES.items():
            tag = tag.replace(f": {colour}", f": var(--{variable})")
        return tag

    # Its one style rule would reach the whole page. style.css has it for figures alone.
    svg = re.sub(r"<style.*?</style>", "", svg[svg.index("<svg") :], count=1)
    return re.sub(r"<[^>]*>", adapt, svg)
