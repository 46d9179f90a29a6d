"""What a model finds and misses of each yes/no label."""

import numpy as np

from glassnet.report.needs import evaluation_of
from glassnet.report.sheet import MARGIN, WIDTH, Sheet
from glassnet.report.style import BLUE, GREEN, ORANGE, styled
from glassnet.report.wording import LONGEST_LABEL, short, widest
from glassnet.tasks import Metrics
from glassnet.tasks.multilabel import LabelMetrics

MOST_LABELS = 30
_PITCH, _THICKNESS, _TOP, _KEY_WIDTH = 19, 12, 26, 130  # Points.
_KINDS = {"True positives": GREEN, "False negatives": ORANGE, "False positives": BLUE}


@styled
def label_outcomes(evaluation: Metrics) -> Sheet:
    """For each yes/no label, the numbers of true positives, false negatives and false positives."""
    refusal = "This figure is for yes/no labels. gn.plots.confusion is the one for classes."
    evaluation = evaluation_of(LabelMetrics, evaluation, refusal)
    true, predicted = evaluation.true == 1, evaluation.predicted == 1
    counts = np.array([each.sum(axis=0) for each in (true & predicted, true & ~predicted, ~true & predicted)])
    shown = np.sort(np.argsort(-counts[1:].sum(axis=0), kind="stable")[:MOST_LABELS])
    counts, names = counts[:, shown], [short(evaluation.names[label], LONGEST_LABEL) for label in shown]
    texts = [" · ".join(f"{count:,}" for count in column) for column in counts.T]
    left = MARGIN + min(widest(names, 9), WIDTH / 3) + 10
    scale = (WIDTH - MARGIN - left - widest(texts, 8) - 8) / max(1, counts.sum(axis=0).max())
    ends, middles = left + scale * counts.cumsum(axis=0), _TOP + _PITCH * (np.arange(len(shown)) + 0.5)
    sheet = Sheet(_TOP + _PITCH * len(shown) + MARGIN)
    for row, (title, colour) in enumerate(_KINDS.items()):
        sheet.write(left + row * _KEY_WIDTH, 12, title, 10, colour, weight="bold")
        sheet.boxes(ends[row] - scale * counts[row], middles - _THICKNESS / 2, scale * counts[row], _THICKNESS, colour)
    for name, text, end, y in zip(names, texts, ends[-1], middles, strict=True):
        sheet.write(left - 8, y, name, ha="right")
        sheet.note(end + 6, y, text, 8)
    sheet.caption = (
        f"Among {evaluation.count:,} samples, a true positive has the label and was found, a false negative has it and "
        "was missed, and a false positive was given it wrongly. Look for a rare label that is mostly missed: always "
        "answering no gives it a high accuracy."
    )
    if len(shown) < len(evaluation.names):
        sheet.caption += f" Of the {len(evaluation.names):,} labels, these are the {len(shown)} with the most mistakes."
    return sheet
