"""Attribution maps: the pixels that raised or lowered an output."""

from typing import Any, NamedTuple

import numpy as np

from glassnet.analysis.attribution import Attribution, attribute_each
from glassnet.analysis.images import as_images
from glassnet.analysis.worst import worst_samples
from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.model.model import Model
from glassnet.report.mosaic import INDEX_WIDTH, ROOM, Panel, Strips, in_rows, sheet_of
from glassnet.report.needs import check_images, spaced
from glassnet.report.sheet import Sheet
from glassnet.report.style import styled
from glassnet.report.tiles import MOST_PIXELS, colour_limit, sample_tiles, shrunk, signed_tiles
from glassnet.report.wording import class_names, fitted
from glassnet.tasks import Metrics

IMAGES = 12
STEPS = (16, 128)  # Within these bounds, each map gets as many steps
MULTIPLY_ADDS = 100_000_000  # as take about this many forward.


class _Group(NamedTuple):
    """Some samples, and for each row of maps below them, each sample's target and its label."""

    title: str
    samples: Array
    rows: list[tuple[Array, list[str]]]


@styled
def attributions(model: Model, samples: Split, evaluation: Metrics | None = None) -> Sheet:
    """Integrated gradients for some right answers and the worst mistakes. The samples' `evaluation` saves time."""
    check_images(model)
    samples = Split(samples.inputs, model.task.as_labels(samples.labels))
    evaluation, shape = evaluation or model.evaluate(samples), model.network.input_shape
    steps = int(np.clip(MULTIPLY_ADDS // max(1, model.network.multiply_adds), *STEPS))
    is_large = max(shape) > MOST_PIXELS  # Such images are drawn at twice the size.
    count = IMAGES // 2 if is_large else IMAGES
    worst, size = worst_samples(model, samples.inputs, evaluation, count), (ROOM - INDEX_WIDTH) / count
    groups = (
        _of_classes(evaluation, worst, count)
        if model.task.has_class_logits
        else _of_outputs(model, samples, evaluation, worst, count)
    )
    origin = "a black image" if model.schema.is_on_black else "a blank image in the colour of the border"
    panels, every = [], []
    for title, chosen, rows in groups:
        if not len(chosen):
            continue
        images, names = samples.inputs[chosen], [model.task.answer_text(each) for each in samples.labels[chosen]]
        strips = [(sample_tiles(images, shape, samples.inputs), _fitted(names, size))]
        for targets, labels in rows:
            found = attribute_each(model, images, targets, steps)
            strips.append((np.concatenate([_tile(each) for each in found]), _fitted(labels, size)))
            every += found
        panels.append(Panel(title, Strips(size, *strips)))
    sheet = sheet_of(in_rows(panels))
    miss = sum(abs(each.total - each.change) for each in every) / (sum(abs(each.change) for each in every) or 1)
    output = "the score of the class named below it" if model.task.has_class_logits else "the output below it"
    sheet.caption = (
        f"Under each image and its true label is a map of the pixels that raised {output}, in orange, and that lowered "
        "it, in blue. Each has its own scale. These are integrated gradients from "
        f"{origin}, so a pixel that is the same as there has no say. A map should add up to the change from that "
        f"image, and these do to within {miss:.1%} on average."
    )
    return sheet


def _fitted(labels: list[str], size: float) -> list[str]:
    return [fitted(label, size, 6.5) for label in labels]


def _tile(found: Attribution) -> Array:
    pixels = shrunk(as_images(found.values[None], found.values.shape), MOST_PIXELS).sum(axis=3)
    return signed_tiles(pixels, colour_limit(pixels))


def _of_classes(evaluation: Any, worst: Array, count: int) -> list[_Group]:
    def row(targets: Array) -> tuple[Array, list[str]]:
        return targets, [f"for {name}" for name in class_names(evaluation.classes[targets])]

    right = np.flatnonzero(evaluation.sample_scores)
    firsts = right[np.unique(evaluation.true[right], return_index=True)[1][:count]]
    return [
        _Group("Right answers", firsts, [row(evaluation.true[firsts])]),
        _Group(
            "The most confident mistakes: for the answer given, then for the true class",
            worst,
            [row(evaluation.predicted[worst]), row(evaluation.true[worst])],
        ),
    ]


def _of_outputs(model: Model, samples: Split, evaluation: Metrics, worst: Array, count: int) -> list[_Group]:
    """Each sample's map is of the output that is furthest from its target."""
    task = model.task

    def group(title: str, chosen: Array) -> _Group:
        outputs = [next(iter(evaluation.error_signs(position))) for position in chosen]
        if task.output_size == 1 and not task.has_probabilities:
            labels = [f"→ {task.answer_text(value)}" for value in evaluation.predicted[chosen]]
        else:
            labels = [f"for {task.output_names[output]}" for output in outputs]
        return _Group(title, chosen, [(np.array(outputs, int), labels)])

    ranked = np.array(spaced(np.argsort(samples.labels.reshape(len(samples), -1)[:, 0]).tolist(), count))
    return [
        group("A range of samples" if task.output_size > 1 else "From the lowest label to the highest", ranked),
        group("The largest errors", worst),
    ]
