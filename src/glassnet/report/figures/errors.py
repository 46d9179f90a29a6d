"""What a model gets wrong."""

import numpy as np
from matplotlib.colors import to_rgba_array
from numpy.typing import ArrayLike

from glassnet.analysis.confusion import confused_pairs, most_confused_classes
from glassnet.analysis.images import is_image
from glassnet.checks import check_count
from glassnet.compute import Array
from glassnet.data.dataset import Split
from glassnet.errors import InputError
from glassnet.model.evaluation import Evaluation
from glassnet.report.mosaic import LABEL_HEIGHT, draw_scale, draw_strip
from glassnet.report.sheet import MARGIN, WIDTH, Sheet
from glassnet.report.style import INK, MUTED, ORANGE, RULE, styled
from glassnet.report.tiles import sample_tiles
from glassnet.report.wording import class_names, counted, widest

MOST_CLASSES = 120
_SMALLEST_CELL_WITH_COUNT = 20  # Points.
_SAMPLE_SIZE = 36


@styled()
def confusion(evaluation: Evaluation) -> Sheet:
    """The confusion matrix. Only mistakes are coloured, as the right answers would outshine them."""
    shown = most_confused_classes(evaluation, MOST_CLASSES)
    counts, names = evaluation.confusion[np.ix_(shown, shown)], class_names(evaluation.classes[shown])
    wrong = counts - np.diag(counts.diagonal())
    cell = min(max(36.0, 160 / len(names)), (WIDTH - 140) / len(names))
    size = min(9.0, 0.95 * cell)
    names_width, side = widest(names, size), cell * len(names)
    upright = names_width < cell
    left, top = 32 + names_width, 36 + (size if upright else names_width)
    sheet = Sheet(top + side + 30, max(left + side + MARGIN, 180), _confusion_caption(evaluation))
    sheet.heading(left + side / 2, 12, "Predicted class", ha="center")
    sheet.heading(12, top + side / 2, "True class", ha="center", rotation=90)

    edges = cell * np.arange(len(names) + 1)
    sheet.paste(left, top, side, side, _mistake_colours(wrong / max(wrong.max(), 1)))
    sheet.boxes(left + edges[:-1], top + edges[:-1], cell, cell, RULE)
    sheet.boxes(left + edges - 0.25, top, 0.5, side, RULE)
    sheet.boxes(left, top + edges - 0.25, side, 0.5, RULE)
    middles = edges[:-1] + cell / 2
    for middle, name in zip(middles, names, strict=True):
        sheet.write(left - 6, top + middle, name, size, ha="right")
        if upright:
            sheet.write(left + middle, top - 9, name, size, ha="center")
        else:
            sheet.write(left + middle, top - 6, name, size, rotation=90)
    if cell >= _SMALLEST_CELL_WITH_COUNT:
        size = min(9.0, (cell - 3) / widest([str(counts.max())], 1))
        for row, column in np.argwhere(counts + np.eye(len(names))):  # A zero on the diagonal is news.
            colour = MUTED if row == column else INK
            sheet.write(left + middles[column], top + middles[row], str(counts[row, column]), size, colour, ha="center")
    elif wrong.any():
        ramp = _mistake_colours(np.linspace(0, 1, 32))
        draw_scale(sheet, left + side, top + side + 16, ramp, "mistakes: 0", f"{wrong.max():,}")
    return sheet


def _mistake_colours(shares: Array) -> Array:
    """Orange that fades to clear, so it suits a light or a dark page. Even one mistake leaves a visible tint."""
    colours = np.tile(to_rgba_array(ORANGE)[0], (*shares.shape, 1))
    colours[..., 3] = np.where(shares > 0, 0.08 + 0.8 * shares, 0)
    return np.rint(255 * colours).astype(np.uint8)


def _confusion_caption(evaluation: Evaluation) -> str:
    pairs, names = confused_pairs(evaluation, 1), class_names(evaluation.classes)
    if not pairs:
        text = f"Every one of the {evaluation.count:,} samples is on the grey diagonal: the model made no mistakes."
    else:
        true, predicted, samples = pairs[0]
        text = (
            "Right answers lie on the grey diagonal, and every orange cell is a kind of mistake: look for the "
            f"strongest. None is commoner than “{names[true]}” taken for “{names[predicted]}”, "
            f"which happened {counted(len(samples), 'time')}."
        )
    if len(names) > MOST_CLASSES:
        text += f" Of the {len(names):,} classes, these are the {MOST_CLASSES} involved in the most mistakes."
    return text


@styled()
def mistakes(evaluation: Evaluation, samples: Split | ArrayLike | None = None, pairs: int = 8) -> Sheet:
    """The most confused pairs of classes. If the `samples` that were evaluated are images, it shows those too."""
    check_count("pairs", pairs)
    images = _evaluated_images(evaluation, samples)
    found, names = confused_pairs(evaluation, pairs), class_names(evaluation.classes)
    if not found:
        sheet = Sheet(30, caption="No two classes were confused, so there is nothing to look for here.")
        sheet.write(MARGIN, 15, f"No mistakes in {counted(evaluation.count, 'sample')}.")
        return sheet
    titles = [f"{names[pair.true]} taken for {names[pair.predicted]}" for pair in found]
    left = MARGIN + min(widest(titles, 9), WIDTH - 200) + 14
    room = WIDTH - MARGIN - left
    fitting, pitch = int(room / _SAMPLE_SIZE), 32 if images is None else _SAMPLE_SIZE + LABEL_HEIGHT + 3
    sheet = Sheet(2 * MARGIN + pitch * len(found))
    for row, (pair, title) in enumerate(zip(found, titles, strict=True)):
        y = MARGIN + row * pitch
        sheet.write(MARGIN, y + 10, title)
        sheet.note(MARGIN, y + 22, f"{len(pair.samples):,} of {np.count_nonzero(evaluation.true == pair.true):,}")
        if images is None:
            sheet.boxes(left, y + 8, room * len(pair.samples) / len(found[0].samples), 14, ORANGE)
        else:
            first = pair.samples[:fitting]
            tiles = sample_tiles(images[first], images.shape[1:], images)
            draw_strip(sheet, left, y, _SAMPLE_SIZE, tiles, [str(number) for number in first])
    covered, total = sum(len(pair.samples) for pair in found), np.count_nonzero(evaluation.true != evaluation.predicted)
    sheet.caption = f"The commonest kinds of mistake, which cover {covered:,} of the {counted(int(total), 'mistake')}. "
    if images is None:
        sheet.caption += "Look for a pair that stands out: its two classes may overlap in the data."
    else:
        sheet.caption += "Look for images that you would get wrong too, and for those that only the network finds hard."
        sheet.caption += " Under each is its position among the samples."
        sheet.caption += f" A row shows at most its first {fitting}." if len(found[0].samples) > fitting else ""
    return sheet


def _evaluated_images(evaluation: Evaluation, samples: Split | ArrayLike | None) -> Array | None:
    if samples is None:
        return None
    inputs = samples.inputs if isinstance(samples, Split) else np.atleast_1d(samples)
    if len(inputs) != evaluation.count:
        raise InputError(f"The evaluation is of {evaluation.count:,} samples, not {len(inputs):,}. Pass the same ones.")
    return inputs if is_image(inputs.shape[1:]) else None
