"""The confusion matrix."""

import numpy as np

from glassnet.analysis.class_scores import confused_pairs, most_confused_classes
from glassnet.display import counted
from glassnet.report.heat import HeatMap
from glassnet.report.needs import evaluation_of
from glassnet.report.sheet import WIDTH, Sheet, page_width
from glassnet.report.style import INK, MUTED, RULE, styled
from glassnet.report.wording import class_names
from glassnet.tasks import Metrics
from glassnet.tasks.classification import Evaluation

MOST_CLASSES = 120
_SMALLEST_CELL_WITH_COUNT = 20  # Points.


def of_classes(evaluation: Metrics) -> Evaluation:
    advice = "For regression, use gn.plots.predicted_against_true, and for yes/no labels gn.plots.label_outcomes."
    return evaluation_of(Evaluation, evaluation, f"This task has no classes to confuse. {advice}")


@styled
def confusion(evaluation: Metrics) -> Sheet:
    """The confusion matrix. Only mistakes are coloured, as the right answers would outshine them."""
    evaluation = of_classes(evaluation)
    shown = most_confused_classes(evaluation, MOST_CLASSES)
    counts, names = evaluation.confusion_among(shown), class_names(evaluation.classes[shown])
    wrong = counts - np.diag(counts.diagonal())
    room = min(WIDTH - 140, max(page_width() - 56, 22 * len(names)))
    cell = min(max(36.0, 160 / len(names)), room / len(names))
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
