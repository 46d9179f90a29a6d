"""Numbers in the forms that the page knows how to draw. It only colours them."""

import base64
import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from glassnet.analysis.class_scores import most_confused_classes
from glassnet.analysis.images import as_images
from glassnet.compute import Array
from glassnet.data.table import Table
from glassnet.lab.context import RunContext
from glassnet.report.tiles import colour_limit
from glassnet.tasks import Metrics
from glassnet.tasks.classification import Evaluation

Picture = dict[str, Any]

MOST_BARS, MOST_CELLS, MOST_MAPS, MOST_NUMBERS = 16, 4096, 64, 400_000
MOST_CLASSES, MOST_DOTS, MOST_COLUMNS = 20, 1000, 60


def _encoded(kind: str, stack: Array, limit: float) -> Picture:
    """`stack` is (count, height, width, channels)."""
    data = base64.b64encode(np.ascontiguousarray(stack, "<f4").data).decode()
    return {"kind": kind, "shape": stack.shape, "limit": limit, "data": data}


def _part(words: str, shown: int, total: int) -> Picture:
    """Whatever leaves something out says so, in a `note`."""
    return {"note": words.format(f"{shown:,}", f"{total:,}")} if shown < total else {}


def first_bars(values: Array, names: Sequence[str], most: int) -> Picture:
    return bars(values[:most], names) | _part("The first {} of {}.", most, len(values))


def limit_of(values: Array) -> float:
    finite = values[np.isfinite(values)]
    stride = len(finite) // 20_000 | 1  # Odd, so that it does not keep to a few columns.
    return colour_limit(finite[::stride]) if finite.size else 1.0


def tiles(stack: Array, limit: float | None = None) -> Picture:
    """Signed numbers, (count, height, width), in the diverging colours. A NaN is left clear."""
    return _encoded("tiles", stack[..., None], limit or limit_of(stack))


def bars(values: Array, names: Sequence[str], most: int | None = None) -> Picture:
    """With `most`, only the largest are kept, in their order. `places` says which those are."""
    places = np.sort(np.argsort(-np.abs(np.nan_to_num(values)), kind="stable")[:most])
    found = {"kind": "bars", "values": values[places], "names": [names[place] for place in places], "places": places}
    return found | _part("The {} largest of {}.", len(places), len(values))


def numbers(values: Array, names: Sequence[str] = ()) -> Picture:
    """A row as cells, or as bars if it is short and named. An image as one tile, and maps as a tile each."""
    if values.ndim == 1 and 0 < len(names) <= MOST_BARS:
        return bars(values, names)
    if values.ndim == 1:
        cells = _encoded("cells", values[None, None, :MOST_CELLS, None], limit_of(values))
        return cells | {"names": names[:MOST_CELLS]} | _part("The first {} of {}.", MOST_CELLS, len(values))
    maps = np.moveaxis(values.reshape(*values.shape[:2], -1), 2, 0)
    count = max(1, min(MOST_MAPS, MOST_NUMBERS // maps[0].size))
    return tiles(maps[:count]) | {"depth": len(maps)} | _part("The first {} of {} maps.", count, len(maps))


def side_by_side(stack: Array) -> Array:
    """From (count, height, width, channels) to (count, taller, wider), with the channels in a square."""
    count, height, width, channels = stack.shape
    if channels == 1:
        return stack[..., 0]
    across = math.ceil(math.sqrt(channels))
    down = math.ceil(channels / across)
    padded = np.pad(stack, [(0, 0), (0, 1), (0, 1), (0, down * across - channels)], constant_values=np.nan)
    grid = padded.reshape(count, height + 1, width + 1, down, across).transpose(0, 3, 1, 4, 2)
    return grid.reshape(count, down * (height + 1), across * (width + 1))[:, :-1, :-1]


def weight_tiles(context: RunContext, weights: Array, sees_inputs: bool) -> Picture:
    """A tile for each unit or filter of these weights, whose last axis counts those."""
    by_unit = np.moveaxis(weights, -1, 0)
    if weights.ndim == 4:
        return tiles(side_by_side(by_unit))
    if sees_inputs and context.has_images:
        return tiles(side_by_side(as_images(by_unit, context.shape)))
    some = _part("Each has its first {} of {} weights.", MOST_CELLS, len(weights))
    return tiles(side_by_side(by_unit[:, None, None, :MOST_CELLS])[:, ::2, ::2]) | some


def samples(context: RunContext, inputs: Any) -> Picture:
    """Stored samples, as images or as rows of text."""
    if context.has_images:
        levels = context.levels(inputs)
        return _encoded("samples", levels[..., : 3 if levels.shape[3] >= 3 else 1], 1)
    table = inputs if isinstance(inputs, Table) else Table.of(inputs.reshape(len(inputs), -1))
    names = table.names[:MOST_COLUMNS]
    text = partial(context.cell_text, table)
    rows = [list(map(text, names, cells)) for cells in table.cells[:, :MOST_COLUMNS].tolist()]
    some = _part("The first {} of {} columns.", len(names), len(table.names))
    return {"kind": "rows", "names": names, "rows": rows} | some


def answer(context: RunContext, inputs: Any) -> dict[str, Any]:
    """What the model says of one sample."""
    model, task = context.model, context.model.task
    answers, confidences = model.predict_with_confidence(inputs)
    found: dict[str, Any] = {"said": context.answer_text(answers[0], digits=5)}
    if confidences is not None:
        chances = bars(model.probabilities(inputs)[0], [str(name) for name in task.probability_names], most=12)
        found |= {"confidence": confidences[0], "chances": chances}
    return found


def outcome(context: RunContext, result: Metrics, among: Array | slice = slice(None)) -> dict[str, Any]:
    """The scores, with the confusion matrix of the samples `among` these, or a bar for each output, or else dots."""
    found = {
        "score": result.scores[result.measure],
        "count": result.count,
        "otherScores": context.model.task.other_scores(result.scores),
    }
    if isinstance(result, Evaluation):
        return found | _matrix(context, result, among)
    if breakdown := result.breakdown:
        return found | {"kind": "outputs", "picture": first_bars(breakdown.main, breakdown.names, MOST_CLASSES)}
    if context.model.task.labels_are_inputs:  # Whole images are no dots.
        return found | {"kind": "none"}
    spread = slice(None, None, math.ceil(result.count / MOST_DOTS))  # The samples may be sorted.
    dots = {"kind": "dots", "true": result.true[spread], "predicted": result.predicted[spread]}
    dots["otherScores"] = {"RMSE": context.answer_text(result.scores["rmse"])}  # In the answers' own unit.
    return found | dots | _part("These are {} of the {}.", len(dots["true"]), result.count)


def _matrix(context: RunContext, result: Evaluation, among: Array | slice) -> dict[str, Any]:
    shown = most_confused_classes(result, MOST_CLASSES)
    places = np.full(len(context.classes), len(shown))  # The other classes share one more row and column.
    places[shown] = np.arange(len(shown))
    small = Evaluation(np.arange(len(shown) + 1), places[result.true[among]], places[result.predicted[among]], 0)
    return {
        "kind": "matrix",
        "places": shown,
        "names": [context.classes[each] for each in shown],
        "shortNames": [context.short_classes[each] for each in shown],
        "counts": small.confusion[:-1, :-1],
    }
