"""The state of Follow the numbers: the chosen sample's trace, its target, and the numbers picked in each panel."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from glassnet.analysis.dataflow import INPUT, Dataflow
from glassnet.analysis.tracing import LayerValues, Trace
from glassnet.compute import Array, Shape
from glassnet.display import dimensions
from glassnet.lab import pictures
from glassnet.lab.context import RunContext
from glassnet.lab.equations import TracedLayer
from glassnet.lab.query import Query
from glassnet.lab.sample import chosen
from glassnet.tasks.classification import class_numbers


def panel(title: str, values: Array, names: Sequence[str] = ()) -> dict[str, Any]:
    return {"title": title, "picture": pictures.numbers(values, names)}


def place_of(number: int, shape: Shape) -> tuple[int, ...]:
    return tuple(int(each) for each in np.unravel_index(number, shape))


class TracedSample:
    def __init__(self, context: RunContext, query: Query) -> None:
        self.context, self.query, self.sample = context, query, chosen(context, query)
        model, (inputs, label, number) = context.model, self.sample
        self.target_source = "guess" if label is None else "edited" if number is None else "label"
        if "target" in query:
            self.target_source = "chosen"
        label = model.predict(inputs)[0] if label is None else label
        # The target, which the page can change: a class's position, or a single number. A row of labels stays.
        self.target: float | str
        if model.task.has_classes:
            usual = int(class_numbers(np.array([label]), model.classes)[0])
            self.target = query.whole("target", 0, len(model.classes) - 1, usual)
            label = model.classes[self.target]
        elif model.task.output_size == 1 and not model.task.has_probabilities:
            label = self.target = query.number("target", -1e30, 1e30, float(label))
        else:
            self.target = context.answer_text(label)
        self.trace = Trace(model, inputs, label)
        self.flow = Dataflow(self.trace.network)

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
            return values.ravel(), self.context.output_names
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
        if not context.has_images:
            return values.ravel(), context.input_names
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
        picked = self.query.part("picks").whole(key, 0, 10**12, int(sizes.argmax())) % values.size
        return panel(title, values, names) | {"key": key, "picked": picked}, place_of(picked, values.shape)
