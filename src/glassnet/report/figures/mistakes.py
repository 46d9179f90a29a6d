"""The commonest kinds of mistake, with their images."""

import numpy as np
from numpy.typing import ArrayLike

from glassnet.analysis.class_scores import confused_pairs
from glassnet.analysis.images import is_image
from glassnet.checks import check_count
from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.display import counted
from glassnet.errors import InputError
from glassnet.report.figures.confusion import of_classes
from glassnet.report.mosaic import LABEL_HEIGHT, draw_strip
from glassnet.report.sheet import MARGIN, WIDTH, Sheet
from glassnet.report.style import ORANGE, styled
from glassnet.report.tiles import MOST_PIXELS, SMALL_PIXELS, sample_tiles
from glassnet.report.wording import class_names, widest
from glassnet.tasks import Metrics
from glassnet.tasks.classification import Evaluation

_SAMPLE_SIZE, _PHOTO_SIZE = 36, 72  # Points.


@styled
def mistakes(evaluation: Metrics, samples: Split | ArrayLike | None = None, pairs: int = 8) -> Sheet:
    """The most confused pairs of classes. If the `samples` that were evaluated are images, it shows those too."""
    check_count("pairs", pairs)
    evaluation = of_classes(evaluation)
    images = _evaluated_images(evaluation, samples)
    found, names = confused_pairs(evaluation, pairs), class_names(evaluation.classes)
    if not found:
        sheet = Sheet(30, caption="No two classes were confused, so there is nothing to look for here.")
        sheet.write(MARGIN, 15, f"No mistakes in {counted(evaluation.count, 'sample')}.")
        return sheet
    titles = [f"{names[pair.true]} taken for {names[pair.predicted]}" for pair in found]
    left = MARGIN + min(widest(titles, 9), WIDTH - 200) + 14
    room = WIDTH - MARGIN - left
    are_large = images is not None and max(images.shape[1:]) > MOST_PIXELS
    size, pixels = (_PHOTO_SIZE, MOST_PIXELS) if are_large else (_SAMPLE_SIZE, SMALL_PIXELS)
    fitting, pitch = int(room / size), 32 if images is None else size + LABEL_HEIGHT + 3
    sheet = Sheet(2 * MARGIN + pitch * len(found))
    for row, (pair, title) in enumerate(zip(found, titles, strict=True)):
        y = MARGIN + row * pitch
        sheet.write(MARGIN, y + 10, title)
        sheet.note(MARGIN, y + 22, f"{len(pair.samples):,} of {np.count_nonzero(evaluation.true == pair.true):,}")
        if images is None:
            sheet.boxes(left, y + 8, room * len(pair.samples) / len(found[0].samples), 14, ORANGE)
        else:
            first = pair.samples[:fitting]
            tiles = sample_tiles(images[first], images.shape[1:], images, pixels)
            draw_strip(sheet, left, y, size, tiles, [str(number) for number in first])
    covered, total = sum(len(pair.samples) for pair in found), np.count_nonzero(evaluation.true != evaluation.predicted)
    sheet.caption = f"The commonest kinds of mistake, which cover {covered:,} of the {counted(int(total), 'mistake')}. "
    if images is None:
        sheet.caption += "Look for a pair that stands out: its two classes may overlap in the data."
    else:
        sheet.caption += "Look for images that you would get wrong too, and for those that only the network finds hard."
        sheet.caption += " Under each is its position among the samples."
        if len(found[0].samples) > fitting:
            sheet.caption += f" A row shows at most its first {fitting}."
    return sheet


def _evaluated_images(evaluation: Evaluation, samples: Split | ArrayLike | None) -> Array | None:
    if samples is None:
        return None
    inputs = samples.inputs if isinstance(samples, Split) else np.atleast_1d(samples)
    if len(inputs) != evaluation.count:
        raise InputError(f"The evaluation is of {evaluation.count:,} samples, not {len(inputs):,}. Pass the same ones.")
    return inputs if is_image(inputs.shape[1:]) else None
