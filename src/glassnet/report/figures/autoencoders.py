"""What an autoencoder gives back, and how it lays out its codes."""

from collections.abc import Sequence

import numpy as np

from glassnet.analysis.code_map import CodeMap
from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.model.codes import has_code
from glassnet.model.model import Model
from glassnet.perturb.corruptions import Corruption
from glassnet.report.charts import draw_key, key_height
from glassnet.report.mosaic import ROOM, Grid, Panel, in_rows, joined, sheet_of
from glassnet.report.needs import check_images, check_section
from glassnet.report.sheet import MARGIN, WIDTH, NothingToDraw, Sheet
from glassnet.report.style import BLUE, Pen, styled, unordered_pens
from glassnet.report.tiles import sample_tiles
from glassnet.report.wording import class_names

IMAGES, WALKS, STEPS = 14, 3, 12
FEWEST_MAPPED, MOST_MAPPED, MOST_SCORED, MOST_CLASSES = 10, 1200, 10_000, 10
_CELLS = 14  # Along each side of the map of images.
_TOP = 24  # Points.


def _tiles(model: Model, *groups: Array) -> Array:
    rows = np.concatenate([np.reshape(images, (len(images), -1)) for images in groups])
    return sample_tiles(rows, model.sample_shape, np.array(model.encoder.pixel_range))


def _checked(model: Model, samples: Split, name: str, most: int, needs_code: bool = True) -> Split:
    check_section(model, name)
    check_images(model)
    if needs_code and not has_code(model.network):
        raise NothingToDraw("This network has no hidden layer, so there is no code in its middle.")
    return samples.for_task(model.task).some(most)


@styled
def reconstructions(model: Model, samples: Split, corruptions: Sequence[Corruption] = ()) -> Sheet:
    """Some images and the worst, each above what the model makes of it, after any `corruptions`."""
    samples = _checked(model, samples, "reconstructions", MOST_SCORED, needs_code=False)
    for corruption in corruptions:
        samples = model.stressed(samples, corruption)
    result, panels = model.evaluate(samples), []
    choices = {"The first images": np.arange(min(IMAGES, len(samples)))}
    if len(samples) > IMAGES:
        choices[f"The worst of {len(samples):,}"] = result.worst(IMAGES)
    for title, chosen in choices.items():
        given = samples.inputs[chosen]
        rows = {"original": samples.labels[chosen]} | ({"input": given} if corruptions else {})
        rows["output"] = model.predict(given)
        errors = [f"{error:.2g}" for error in result.errors[chosen]]
        panels.append(Panel(title, Grid(_tiles(model, *rows.values()), ROOM, errors, list(rows))))
    sheet = sheet_of(in_rows(panels))
    sheet.caption = (
        "Above each image is its reconstruction's mean squared error, for pixels from 0 to 1. Look for what is lost: "
        "fine detail goes first, and the worst images are those least like the training ones."
    )
    if corruptions:
        sheet.caption += " The inputs are damaged as in training, and the outputs are scored against the originals."
    return sheet


@styled
def code_map(model: Model, samples: Split) -> Sheet:
    """The samples, placed near those whose codes are most like theirs: as points, and as images."""
    samples = _checked(model, samples, "code_map", MOST_MAPPED)
    if len(samples) < FEWEST_MAPPED:
        raise NothingToDraw(f"A map needs {FEWEST_MAPPED} samples or more.")
    codes = CodeMap(model, samples.inputs)
    places = (codes.places + 1) / 2
    key, groups = _groups(samples)
    size, names = WIDTH / 2 - 3 * MARGIN, [name for name, _ in key]
    sheet = Sheet(_TOP + size + MARGIN + (key_height(names) if len(key) > 1 else 0))
    sheet.heading(MARGIN + size / 2, 12, f"The codes of {len(samples):,} images", ha="center")
    x, y = (size * places + [MARGIN, _TOP]).T
    for number, (_, pen) in enumerate(key):
        sheet.dots(x[groups == number], y[groups == number], 3.2, pen)
    left = WIDTH - MARGIN - size
    sheet.heading(left + size / 2, 12, "An image from each part of the map", ha="center")
    sheet.paste(left, _TOP, size, size, _atlas(model, samples, places))
    how = "is at its code's two numbers"
    if not codes.is_plane:
        how = f"lies near those whose codes of {codes.codes.shape[1]:,} numbers are most like its own"
    sheet.caption = f"Each image {how}. Look for images of one kind lying together, though the model saw no labels."
    if len(key) > 1:
        draw_key(sheet, _TOP + size + MARGIN, key)
        sheet.caption += " The labels only colour the points."
    return sheet


def _groups(samples: Split) -> tuple[list[tuple[str, Pen]], Array]:
    """A key, and each sample's place in it. Without a few classes to tell apart, all are one group."""
    if samples.tags is not None and samples.tags.ndim == 1:
        classes, groups = np.unique(samples.tags, return_inverse=True)
        if len(classes) <= MOST_CLASSES:
            return list(zip(class_names(classes), unordered_pens(len(classes)), strict=True)), groups
    return [("", Pen(BLUE, "o"))], np.zeros(len(samples), int)


def _atlas(model: Model, samples: Split, places: Array) -> Array:
    """A square grid over the map, with the first image that falls in each cell."""
    columns, rows = np.clip(places * _CELLS, 0, _CELLS - 1).astype(int).T
    cells, chosen = np.unique(rows * _CELLS + columns, return_index=True)
    tiles = _tiles(model, samples.inputs[chosen])
    height, width = tiles.shape[1:3]
    side = max(height, width) * 15 // 14
    grid = np.zeros((_CELLS**2, side, side, 4), np.uint8)
    grid[cells, :height, :width] = tiles
    return joined(grid, _CELLS)


@styled
def code_walk(model: Model, samples: Split) -> Sheet:
    """From one image to another in equal steps of the code, and for comparison in equal steps of the pixels."""
    samples = _checked(model, samples, "code_walk", len(samples))[: 2 * WALKS]
    if len(samples) < 2:
        raise NothingToDraw("A walk needs two samples.")
    shares, rows = np.linspace(0, 1, STEPS), []

    def between(pair: Array) -> Array:
        return np.outer(1 - shares, pair[0]) + np.outer(shares, pair[1])

    for first in range(0, len(samples) - 1, 2):
        pair = samples.inputs[first : first + 2]
        rows += [model.decode(between(model.encode(pair))), between(pair)]
    grid = Grid(
        _tiles(model, *rows), ROOM, [f"{share:.0%}" for share in shares], ["codes", "pixels"] * (len(rows) // 2)
    )
    sheet = sheet_of([[Panel("The share of the second image", grid)]])
    sheet.caption = (
        "In each pair of rows, the upper one mixes two images' codes and decodes the mixture, and the lower one mixes "
        "their pixels. Mixed pixels show both images at once. Look for whether the codes bend one shape into the other."
    )
    return sheet
