"""A layer's weights as pictures of numbers: as they are, and as their change since the start."""

from collections.abc import Callable

import numpy as np

from glassnet.analysis.images import as_images
from glassnet.compute import Array
from glassnet.model.model import Model
from glassnet.report.needs import pixel_layer
from glassnet.report.tiles import thinned

RAW, CHANGE = "Weights", "Change since the start"
SIDE_BY_SIDE = range(21, 161)  # Fewer pictures make two long rows, and more need the whole width.

Views = dict[str, Array]  # (count, height, width, channels) under RAW and, if the start is known, under CHANGE.


def unit_views(model: Model) -> Views:
    """Of the units that have a weight for each pixel."""
    shape = model.network.input_shape
    return _views(model, pixel_layer(model).weights, lambda matrix: thinned(as_images(matrix.T, shape)))


def filter_views(model: Model, name: str) -> Views:
    return _views(model, name, lambda kernels: np.moveaxis(kernels, -1, 0))


def _views(model: Model, name: str, as_pictures: Callable[[Array], Array]) -> Views:
    views = {RAW: as_pictures(model.parameters[name])}
    if name in model.start:
        views[CHANGE] = views[RAW] - as_pictures(model.start[name])
    return views


def what_to_look_for(views: Views, shapes: str) -> str:
    if CHANGE not in views:
        return f"Look for {shapes}. Any static is probably left from the random start."
    start, learnt = (float(np.sqrt(np.mean(rows**2))) for rows in (views[RAW] - views[CHANGE], views[CHANGE]))
    if not learnt:
        return "Training did not change these weights at all."
    if start > learnt / 1.5:
        return (
            f"The random start (typical size {start:.2g}) blurs what was learnt ({learnt:.2g}), "
            f"so look for {shapes} in the change."
        )
    return (
        f"What was learnt (typical size {learnt:.2g}) outweighs the start ({start:.2g}), "
        f"so look for the same {shapes} in both."
    )
