"""Draw: a sample, each layer's activations, and the answer."""

import math
from typing import Any

import numpy as np

from glassnet.analysis.responses import network_inputs
from glassnet.data.table import Table
from glassnet.lab import pictures
from glassnet.lab.bench import Bench
from glassnet.lab.live import Live
from glassnet.lab.query import Query
from glassnet.lab.sample import Sample, chosen, of_ink, of_photo
from glassnet.lab.subject import Subject

SHOWN = 12


def _subject(bench: Bench, query: Query) -> Subject:
    run = bench.runs[bench.number(query)]
    return run.mirror() if isinstance(run, Live) else run


def look(bench: Bench, query: Query) -> dict[str, Any]:
    if "ink" in query:
        for live in bench.running():
            live.give_way()
    subject = _subject(bench, query)
    inputs, label = Sample(of_ink(subject, query.content("ink")), None) if "ink" in query else chosen(subject, query)
    outputs = subject.model.outputs(inputs)
    layers = [
        {"title": subject.title(layer), "picture": pictures.numbers(outputs[layer.output_position][0])}
        for layer in subject.hidden.values()
    ]
    found: dict[str, Any] = {"layers": layers, "values": np.asarray(inputs).ravel()}
    found["label"] = None if label is None else subject.label_texts([label])[0]
    if subject.has_images:
        found |= {"input": pictures.samples(subject, inputs), "isBlank": not inputs.any()}
    else:
        words = inputs.words if isinstance(inputs, Table) else {}
        found["input"] = pictures.numbers(network_inputs(subject.model, inputs)[0], subject.input_names)
        found["columns"] = [
            {"name": name, "words": words.get(name)} for name in subject.column_names[: pictures.MOST_COLUMNS]
        ]
    return found | pictures.answer(subject, inputs)


def photo(bench: Bench, query: Query) -> dict[str, Any]:
    return {"values": of_photo(bench.subject(query), query.content("photo")).ravel()}


def samples(bench: Bench, query: Query) -> dict[str, Any]:
    """A page of test samples. Each is drawn from all over the set, which may be sorted by class."""
    subject = _subject(bench, query)
    pages = math.ceil(len(subject.test) / SHOWN)
    numbers = np.arange(query.whole("page", 0, 10**6, 0) % pages, len(subject.test), pages)
    some = subject.test[numbers]
    labels = subject.label_texts(some.labels)
    return {"numbers": numbers, "labels": labels, "picture": pictures.samples(subject, some.inputs)}
