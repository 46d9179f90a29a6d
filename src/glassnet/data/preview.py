"""A few samples, for a notebook to show."""

import base64
import io
import math

import numpy as np

from glassnet import display
from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.data.table import Table

_SAMPLES, _COLUMNS, _HEIGHT = 10, 12, 56


def preview(split: Split) -> display.Markup:
    some = split[:: math.ceil(len(split) / _SAMPLES)]
    shape, labels = some.inputs.shape[1:], [_brief(label) for label in some.labels.tolist()]
    if some.labels.ndim > 2:  # Images that are their own labels.
        labels = [""] * len(some)
    if len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 3)):
        low, high = float(some.inputs.min()), float(some.inputs.max())
        shades = ((some.inputs - low) * (255 / (high - low or 1))).astype(np.uint8)
        return display.table(labels, [[_picture(each) for each in shades]])
    table = some.inputs if isinstance(some.inputs, Table) else Table.of(some.inputs.reshape(len(some), -1))
    names = table.names[:_COLUMNS]
    columns = [[table.text(name, cell) for cell in cells] for name, cells in zip(names, table.cells.T, strict=False)]
    return display.table([*names, "→"], list(zip(*columns, labels, strict=True)))


def _brief(cell: object) -> object:
    if isinstance(cell, list):
        return display.listed(map(_brief, cell), 4)
    return display.figure(cell, 5).replace("nan", "") if isinstance(cell, float) else cell


def _picture(image: Array) -> display.Markup:
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(image[..., 0] if image.shape[2:] == (1,) else image).save(file, "PNG")
    source = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
    return display.Markup(f'<img src="{source}" alt="" style="height:{_HEIGHT}px;image-rendering:pixelated">')
