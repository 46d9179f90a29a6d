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
from glassnet.display import shortened
from glassnet.lab.context import LONGEST_NAME, RunContext
from glassnet.report.tiles import colour_limit, shrunk, thinned
from glassnet.tasks import Metrics
from glassnet.tasks.classification import Evaluation, class_numbers

Picture = dict[str, Any]

MOST_BARS, MOST_CELLS, MOST_MAPS, MOST_NUMBERS = 16, 4096, 64, 400_000
PAGE_PIXELS = 480
MOST_CLASSES, MOST_CHANCES, MOST_DOTS, MOST_COLUMNS = 20, 12, 1000, 60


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
    return bars_at(values, names, places) | _part("The {} largest of {}.", len(places), len(values))


def bars_at(values: Array, names: Sequence[str], places: Array) -> Picture:
    return {"kind": "bars", "values": values[places], "names": [names[place] for place in places], "places": places}


def highest(values: Array, count: int) -> Array:
    """The places of the highest values, from the top down."""
    places = np.argpartition(-values, min(count, len(values)) - 1)[:count]
    return places[np.lexsort((places, -values[places]))]


def sequence(values: Array, names: Sequence[str]) -> Picture:
    """A named row for each position."""
    width, some = values.shape[1], values[:, :MOST_CELLS]
    found = tiles(some[None]) | {"rowNames": names, "stride": width}
    return found | _part("The first {} of {} numbers of each row.", some.shape[1], width)


def numbers(values: Array, names: Sequence[str] = (), room: int = MOST_NUMBERS) -> Picture:
    """A row as cells, or as bars if it is short and named. An image as one tile, and maps as a tile each."""
    if values.ndim == 1 and 0 < len(names) <= MOST_BARS:
        return bars(values, names)
    if values.ndim == 1:
        cells = _encoded("cells", values[None, None, :MOST_CELLS, None], limit_of(values))
        return cells | {"names": names[:MOST_CELLS]} | _part("The first {} of {}.", MOST_CELLS, len(values))
    maps = np.moveaxis(values.reshape(*values.shape[:2], -1), 2, 0)
    count = max(1, min(MOST_MAPS, room // maps[0].size))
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


def _most_pixels(count: int) -> int:
    """Along the side of each of so many pictures, which share the room on a page."""
    return max(64, PAGE_PIXELS // math.ceil(math.sqrt(count)))


def weight_tiles(context: RunContext, weights: Array, sees_inputs: bool) -> Picture:
    """A tile for each unit or filter of these weights, whose last axis counts those."""
    by_unit = np.moveaxis(weights, -1, 0)
    if weights.ndim == 4:
        return tiles(side_by_side(by_unit))
    if sees_inputs and context.sees_pixels:
        return tiles(side_by_side(thinned(as_images(by_unit, context.shape), _most_pixels(len(by_unit)))))
    some = _part("Each has its first {} of {} weights.", MOST_CELLS, len(weights))
    return tiles(side_by_side(by_unit[:, None, None, :MOST_CELLS])[:, ::2, ::2]) | some


def images(levels: Array) -> Picture:
    """(count, height, width, channels), from 0 to 1."""
    return _encoded("samples", levels[..., : 3 if levels.shape[3] >= 3 else 1], 1)


def samples(context: RunContext, inputs: Any) -> Picture:
    """Stored samples, as images or as rows of text."""
    if context.has_images:
        levels = context.levels(inputs)
        return images(levels if len(levels) == 1 else shrunk(levels, _most_pixels(len(levels))))
    table = inputs if isinstance(inputs, Table) else Table.of(inputs.reshape(len(inputs), -1))
    names = table.names[:MOST_COLUMNS]
    text = partial(context.cell_text, table)
    rows = [list(map(text, names, cells)) for cells in table.cells[:, :MOST_COLUMNS].tolist()]
    some = _part("The first {} of {} columns.", len(names), len(table.names))
    return {"kind": "rows", "names": names, "rows": rows} | some


def dots(context: RunContext, places: Array) -> Picture:
    """A map of `context.mapped`, coloured by class, or else by the rank of the first label, from −1 to 1.

    An autoencoder's images may have come with labels, which it never saw.
    """
    task, found = context.model.task, {"places": places.round(3)}
    labels = context.mapped.tags if task.labels_are_inputs else context.mapped.labels
    if labels is None:
        return found
    if task.has_classes:
        names, groups = context.short_classes, class_numbers(labels, context.model.classes)
    else:
        values, groups = np.unique(labels.reshape(len(labels), -1)[:, 0], return_inverse=True)
        if not task.labels_are_inputs or (values.dtype.kind == "f" and len(values) > MOST_CLASSES):
            name = "label" if task.labels_are_inputs else f"true {context.output_names[0]}"
            return found | {"ranks": np.linspace(-1, 1, len(values))[groups].round(2), "ranked": name}
        names = shortened([str(each) for each in values.tolist()], LONGEST_NAME)
    centres = [
        {"class": each, "name": names[each], "place": np.median(places[groups == each], axis=0)}
        for each in np.unique(groups)[:MOST_CLASSES]
    ]
    return found | {"classes": groups, "centres": centres}


def answer(context: RunContext, inputs: Any) -> dict[str, Any]:
    """What the model says of one sample."""
    model, task = context.model, context.model.task
    answers, confidences = model.predict_with_confidence(inputs)
    found: dict[str, Any] = {"said": context.model.answer_text(answers[0], digits=5)}
    if confidences is not None:
        P, names = model.probabilities(inputs)[0], [str(name) for name in task.probability_names]
        places = np.arange(len(P)) if len(P) <= MOST_CHANCES else highest(P, MOST_CHANCES // 2)
        chances = bars_at(P, names, places) | _part("The {} likeliest of {}.", len(places), len(P))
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
    dots["otherScores"] = {"RMSE": context.model.answer_text(result.scores["rmse"])}  # In the answers' own unit.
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
