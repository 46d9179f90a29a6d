"""What a model gets wrong."""

import numpy as np
from numpy.typing import ArrayLike

from glassnet.analysis.confusion import confused_pairs, most_confused_classes
from glassnet.analysis.images import is_image
from glassnet.checks import check_count
from glassnet.compute import Array
from glassnet.data.samples import counted
from glassnet.data.split import Split
from glassnet.errors import InputError
from glassnet.model.evaluation import Evaluation, Residuals
from glassnet.report.heat import HeatMap
from glassnet.report.mosaic import LABEL_HEIGHT, draw_strip
from glassnet.report.sheet import MARGIN, WIDTH, NothingToDraw, Sheet
from glassnet.report.style import INK, MUTED, ORANGE, RULE, styled
from glassnet.report.tiles import sample_tiles
from glassnet.report.wording import class_names, widest

MOST_CLASSES = 120
_SMALLEST_CELL_WITH_COUNT = 20  # Points.
_SAMPLE_SIZE = 36


def _of_classes(evaluation: Evaluation | Residuals) -> Evaluation:
    if isinstance(evaluation, Residuals):
        raise NothingToDraw("A regression has no classes to confuse. gn.plots.predicted_against_true shows its errors.")
    return evaluation


@styled()
def confusion(evaluation: Evaluation | Residuals) -> Sheet:
    """The confusion matrix. Only mistakes are coloured, as the right answers would outshine them."""
    evaluation = _of_classes(evaluation)
    shown = most_confused_classes(evaluation, MOST_CLASSES)
    counts, names = evaluation.confusion[np.ix_(shown, shown)], class_names(evaluation.classes[shown])
    wrong = counts - np.diag(counts.diagonal())
    cell = min(max(36.0, 160 / len(names)), (WIDTH - 140) / len(names))
    heat = HeatMap(wrong / max(wrong.max(), 1), names, names, ("True class", "Predicted class"), cell)
    heat.fill(np.arange(len(names)), np.arange(len(names)), RULE)
    if cell >= _SMALLEST_CELL_WITH_COUNT:
        size = heat.text_size([str(counts.max())])
        for row, column in np.argwhere(counts + np.eye(len(names))):  # A zero on the diagonal is news.
            heat.write(row, column, str(counts[row, column]), size, MUTED if row == column else INK)
    elif wrong.any():
        heat.scale((0, 1), "mistakes: 0", f"{wrong.max():,}")
    heat.sheet.caption = _confusion_caption(evaluation)
    return heat.sheet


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
def mistakes(evaluation: Evaluation | Residuals, samples: Split | ArrayLike | None = None, pairs: int = 8) -> Sheet:
    """The most confused pairs of classes. If the `samples` that were evaluated are images, it shows those too."""
    check_count("pairs", pairs)
    evaluation = _of_classes(evaluation)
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
