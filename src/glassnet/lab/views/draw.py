"""Draw: a sample, each layer's activations, and the answer."""

import math
from typing import Any

import numpy as np

from glassnet.analysis.responses import network_inputs
from glassnet.data.table import Table
from glassnet.lab import pictures
from glassnet.lab.context import RunContext
from glassnet.lab.live import LiveTraining
from glassnet.lab.query import Query
from glassnet.lab.sample import chosen, of_photo
from glassnet.lab.session import LabSession
from glassnet.lab.view import View

SHOWN = 12
MOST_NUMBERS = 800_000  # In all the layers' maps.


def _context(session: LabSession, query: Query) -> RunContext:
    run = session.runs[session.number(query)]
    return run.reused_context() if isinstance(run, LiveTraining) else run


def look(session: LabSession, query: Query) -> dict[str, Any]:
    if "strokes" in query.part("sample"):
        for live in session.running():
            live.yield_cores()
    context = _context(session, query)
    inputs, label, number = chosen(context, query)
    outputs = context.model.outputs(inputs)
    stages = {context.title(layer): outputs[layer.output_position][0] for layer in context.shown_layers}
    if context.model.encoder.is_pretrained:
        features = network_inputs(context.model, inputs)[0]
        stages = {f"The frozen backbone: {len(features):,} features": features} | stages
    layers = [
        {"title": title, "picture": pictures.numbers(values, room=MOST_NUMBERS // len(stages))}
        for title, values in stages.items()
    ]
    found: dict[str, Any] = {"layers": layers, "values": np.asarray(inputs).ravel()}
    found["label"] = None if number is None else context.label_texts([label])[0]
    if context.has_images:
        found |= {"input": pictures.samples(context, inputs), "isBlank": not inputs.any()}
    else:
        table = inputs if isinstance(inputs, Table) else Table(tuple(context.column_names), inputs)
        found["input"] = pictures.numbers(network_inputs(context.model, inputs)[0], context.input_names)
        found["columns"] = [_column(context, table, name) for name in table.names[: pictures.MOST_COLUMNS]]
    return found | pictures.answer(context, inputs)


def _column(context: RunContext, row: Table, name: str) -> dict[str, Any]:
    """What the form needs to show a cell."""
    if name in row.texts:
        return {"name": name, "text": row.column(name)[0]}
    return {"name": name, "words": row.words.get(name), "isDate": name in row.dates, "unit": context.unit(name)}


def photo(session: LabSession, query: Query) -> dict[str, Any]:
    return {"values": of_photo(session.context(query), query.content("photo")).ravel()}


def samples(session: LabSession, query: Query) -> dict[str, Any]:
    """A page of test samples. Each is drawn from all over the set, which may be sorted by class."""
    context = _context(session, query)
    pages = math.ceil(len(context.test) / SHOWN)
    numbers = np.arange(query.whole("page", 0, 10**6, 0) % pages, len(context.test), pages)
    some = context.test[numbers]
    labels = context.label_texts(some.labels)
    return {"numbers": numbers, "labels": labels, "picture": pictures.samples(context, some.inputs)}


VIEW: View = View(
    "draw", lambda context: context.predicts_labels, {"strokes": [look, samples], "sample": [photo]}, order=10
)
