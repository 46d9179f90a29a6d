"""The state of Follow the numbers: the chosen sample's trace, its target, and the numbers picked in each panel."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from glassnet.analysis.dataflow import INPUT, Dataflow
from glassnet.analysis.prompts import as_classifier
from glassnet.analysis.tracing import LayerValues, Trace
from glassnet.compute import Array, Shape
from glassnet.display import dimensions
from glassnet.lab import pictures
from glassnet.lab.context import RunContext
from glassnet.lab.equations import TracedLayer
from glassnet.lab.prompt import Prompt, chosen_prompt, token_names
from glassnet.lab.query import Query
from glassnet.lab.sample import Sample, chosen
from glassnet.report.needs import language_model
from glassnet.tasks.classification import class_numbers

LIKELIEST, MOST_TARGETS = 10, 100


def place_of(number: int, shape: Shape) -> tuple[int, ...]:
    return tuple(int(each) for each in np.unravel_index(number, shape))


class Traced(NamedTuple):
    sample: Sample
    target: float | str  # The page can change a class's position, or a single number. A row of labels stays.
    target_source: str
    trace: Trace
    flow: Dataflow
    prompt: Prompt | None


@lru_cache(maxsize=1)  # Every step shows the same trace, which is large for a large network.
def _traced(context: RunContext, query: Query) -> Traced:
    _traced.cache_clear()  # So that two are never in memory at once.
    model, prompt = context.model, None
    if model.task.has_context:
        prompt = chosen_prompt(context, query)
        model, tokens = as_classifier(language_model(model), prompt.tokens)
        sample = Sample(tokens)
    else:
        sample = chosen(context, query)
    inputs, label, number = sample
    source = "chosen" if "target" in query else "guess" if label is None else "edited" if number is None else "label"
    label = model.predict(inputs)[0] if label is None else label
    target: float | str
    if model.task.has_classes:
        usual = int(class_numbers(np.array([label]), model.classes)[0])
        target = query.whole("target", 0, len(model.classes) - 1, usual)
        label = model.classes[target]
    elif model.task.output_size == 1 and not model.task.has_probabilities:
        label = target = query.number("target", -1e30, 1e30, float(label))
    else:
        target = context.model.answer_text(label)
    trace = Trace(model, inputs, label)
    return Traced(sample, target, source, trace, Dataflow(trace.network), prompt)


class TracedSample:
    """A language model is followed as a classifier, whose classes are the tokens that could come next."""

    def __init__(self, context: RunContext, query: Query) -> None:
        self.context, self.query = context, query
        traced = _traced(context, query.only("sample", "target"))
        self.sample, self.target, self.target_source, self.trace, self.flow, self.prompt = traced
        self.output_names = token_names(context) if self.prompt else context.output_names
        self.tokens = [token_names(context)[token] for token in self.sample.inputs[0]] if self.prompt else []

    def likeliest(self, count: int) -> Array:
        """The places of so many classes, and of the target."""
        places = pictures.highest(self.trace.prediction, count)
        return places if self.target in places else np.append(places, int(self.target))

    def targets(self) -> list[tuple[int, str]]:
        """The classes that the page offers as the target. Of a large vocabulary, only the likeliest tokens."""
        if not self.prompt:
            return list(enumerate(self.context.short_classes))
        return [(place, self.output_names[place]) for place in self.likeliest(MOST_TARGETS)]

    def panel(self, title: str, values: Array, names: Sequence[str] = ()) -> dict[str, Any]:
        if values.ndim == 2 and len(values) == len(self.tokens):
            picture = pictures.sequence(values, self.tokens)
        elif names is self.output_names and len(names) > pictures.MOST_BARS and isinstance(self.target, int):
            picture = pictures.bars_at(values, names, self.likeliest(LIKELIEST))
            picture["note"] = f"The likeliest of {len(names):,}, and the target."
        else:
            picture = pictures.numbers(values, names)
        return {"title": title, "picture": picture}

    def layer(self, position: int) -> TracedLayer:
        network, passages = self.trace.network, self.trace.passages
        bound, branches = network.bound_layers[position], []
        for chain in self.flow.branches.get(position, []):
            first, last = passages[chain[0]], passages[chain[-1]]
            shape = network.bound_layers[chain[0]].given_shape
            branches.append(LayerValues(first.X.reshape(shape), last.Y, last.dY, first.dX.reshape(shape)))
        return TracedLayer(bound.layer, passages[position], bound.own_arrays(network), branches)

    def as_output(self, position: int, values: Array) -> tuple[Array, Sequence[str]]:
        """A value for each output of the layer at `position`, shaped for a panel, and any names for them."""
        bound_layers = self.trace.network.bound_layers
        if position == len(bound_layers) - 1:
            return values.ravel(), self.output_names
        return values.reshape(bound_layers[position].output_shape), ()

    def as_input(self, position: int, values: Array) -> tuple[Array, Sequence[str]]:
        """The same for each of its inputs, in the shape that they had before any flattening."""
        network, context = self.trace.network, self.context
        sources = (at for at in self.flow.before(position) if at == INPUT or not network.bound_layers[at].is_identity)
        source = next(sources, None)
        if source is None or len(network.bound_layers[position].input_shape) == 2:  # A sequence stays one.
            return values.reshape(network.bound_layers[position].given_shape), ()
        if source != INPUT:
            return self.as_output(source, values)
        if not context.sees_pixels:
            return values.ravel(), self.tokens or context.input_names
        height, width, channels = context.image_shape
        if channels > 1 and channels == network.input_shape[-1]:
            return values.reshape(height, width, channels), ()
        return values.reshape(-1, width), ()  # Any channels come first, and so lie one below another.

    def pick(
        self, title: str, values: Array, names: Sequence[str] = (), key: str = ""
    ) -> tuple[dict[str, Any], tuple[int, ...]]:
        """A panel in which the page can pick a place, and that place. Layers of one shape share it, through `key`."""
        key = key or dimensions(values.shape)
        sizes = np.nan_to_num(values if values.max() > 0 and not title.startswith("d") else np.abs(values))
        if self.prompt and values.ndim == 2 and not title.startswith("d"):  # Begin at the last token.
            last = len(self.prompt.tokens) - 1
            sizes = np.where(np.arange(len(sizes))[:, None] == last, sizes, -np.inf)
        elif names is self.output_names and title.startswith("y"):  # A score may be the highest though it is negative.
            sizes = np.nan_to_num(values)
        picked = self.query.part("picks").whole(key, 0, 10**12, int(sizes.argmax())) % values.size
        return self.panel(title, values, names) | {"key": key, "picked": picked}, place_of(picked, values.shape)
