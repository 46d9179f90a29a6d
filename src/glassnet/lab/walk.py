"""A trace of the page's sample, with the places in it that the page has picked."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from glassnet.analysis.tracing import Trace
from glassnet.compute import Array, Shape
from glassnet.display import dimensions
from glassnet.lab import pictures
from glassnet.lab.query import Query
from glassnet.lab.sample import chosen
from glassnet.lab.subject import Subject
from glassnet.nn.dropout import Dropout
from glassnet.nn.flatten import Flatten


def panel(title: str, values: Array, names: Sequence[str] = ()) -> dict[str, Any]:
    return {"title": title, "picture": pictures.numbers(values, names)}


def place_of(number: int, shape: Shape) -> tuple[int, ...]:
    return tuple(int(each) for each in np.unravel_index(number, shape))


class Walk:
    def __init__(self, subject: Subject, query: Query) -> None:
        self.subject, self.query, self.sample = subject, query, chosen(subject, query)
        model, (inputs, label) = subject.model, self.sample
        label = model.predict(inputs)[0] if label is None else label
        # The right answer: a class's position, or a quantity.
        self.target: float
        if model.is_regression:
            label = self.target = query.number("target", -1e30, 1e30, float(label))
        else:
            usual = int(model.targets(np.array([label]))[0])
            self.target = query.whole("target", 0, len(model.classes) - 1, usual)
            label = model.classes[self.target]
        self.trace = Trace(model, inputs, label)

    def own(self, position: int) -> dict[str, Array]:
        """A layer's parameters and statistics, by its own names for them."""
        network = self.trace.network
        link, arrays = network.bound_layers[position], {**network.parameters, **network.statistics}
        return {own: arrays[name] for own, name in (link.parameters | link.statistics).items()}

    def shown(self, position: int, values: Array) -> tuple[Array, Sequence[str]]:
        """Values for what goes into the layer at `position`, in the shape that they had before any flattening."""
        network, subject = self.trace.network, self.subject
        if position == len(network.bound_layers):
            return values.ravel(), subject.output_names
        while position and isinstance(network.layers[position - 1], Flatten | Dropout):
            position -= 1
        if position:
            return values.reshape(network.bound_layers[position - 1].output_shape), ()
        if not subject.has_images:
            return values.ravel(), subject.input_names
        height, width, channels = subject.image_shape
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
