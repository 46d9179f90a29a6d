"""A list of layers, with their parameters and a loss."""

import copy
import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from glassnet import display
from glassnet.checks import check_count, check_finite, check_part
from glassnet.compute import Array, Rows, Shape
from glassnet.errors import InputError
from glassnet.nn.layer import Layer
from glassnet.nn.links import Link, link_layers
from glassnet.nn.losses import CrossEntropy, Loss
from glassnet.nn.numerical import numerical_gradients
from glassnet.nn.parameters import Parameters
from glassnet.nn.running import questions, sweeps
from glassnet.nn.running.inputs import as_samples, as_targets, as_values, as_weights
from glassnet.nn.running.workspace import Batch


class Network:
    """Layers joined in a row. It takes its inputs as they are: scaling and class names belong to a `Model`.

    X is one sample or a batch, and T their class numbers or one-hot rows. With `step`, a call is like that step of
    training: dropout is on, drawn from that number, and batch normalisation uses the batch's own statistics.
    `values` gives all the parameters and statistics by name, in place of random ones.
    Every result is a plain array that belongs to the caller.
    """

    def __init__(
        self,
        layers: Sequence[Layer],
        input_shape: int | Shape,
        loss: Loss | None = None,
        seed: int = 0,
        dtype: DTypeLike = np.float32,
        values: Mapping[str, Array] | None = None,
    ) -> None:
        self.layers, self._loss, self.seed = tuple(layers), loss or CrossEntropy(), seed
        self.input_shape: Shape = tuple(int(length) for length in np.atleast_1d(input_shape))
        self.input_size, self.dtype = math.prod(self.input_shape), np.dtype(dtype)
        self._check_settings()
        self.links, parameters, statistics = link_layers(self.layers, self.input_shape, seed, values)
        self.output_size = math.prod(self.links[-1].output_shape)
        self._parameters, self._statistics = Parameters.of(parameters, dtype), Parameters.of(statistics, dtype)
        if values is not None:
            for group in (self._parameters, self._statistics):
                group.update({name: values[name] for name in group})
        self.chunk_size = sweeps.chunk_size(self)

    def _check_settings(self) -> None:
        check_count("seed", self.seed, least=0)
        check_count("The number of inputs", min(self.input_shape))
        check_count("The number of layers", len(self.layers))
        if self.dtype not in (np.float32, np.float64):
            raise InputError(f"A network computes in float32 or float64, not {self.dtype}.")
        for layer in self.layers:
            check_part(layer, Layer)
        check_part(self._loss, Loss)

    @property
    def loss_function(self) -> Loss:
        return self._loss

    @property
    def parameters(self) -> Parameters:
        return self._parameters

    @parameters.setter
    def parameters(self, values: Mapping[str, ArrayLike]) -> None:
        self._parameters.update(values)  # In place, as compiled programs know their addresses.

    @property
    def statistics(self) -> Parameters:
        return self._statistics

    def with_loss(self, loss: Loss) -> "Network":
        """A network with another loss, which shares this one's parameters."""
        check_part(loss, Loss)
        twin = copy.copy(self)
        twin._loss = loss
        return twin

    @property
    def shapes(self) -> list[Shape]:
        """Of one sample: as the first layer gets it, and after each layer."""
        return [self.links[0].input_shape, *(each.output_shape for each in self.links)]

    @property
    def image_numbers(self) -> int:
        return sum(math.prod(shape) for shape in self.shapes if len(shape) > 1)

    @property
    def multiply_adds(self) -> int:
        """Roughly, for one sample's forward pass: each parameter is used once at each place in its layer's output."""
        return sum(self._count(each) * math.prod(each.output_shape[:-1]) for each in self.links)

    def _count(self, link: Link) -> int:
        return sum(self.parameters[name].size for name in link.names.values())

    def __repr__(self) -> str:
        rows = self._table()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            f"{layer:<{widths[0]}}  {output:>{widths[1]}}  {count:>{widths[2]}}  {names}".rstrip()
            for layer, output, count, names in rows
        )

    def _repr_html_(self) -> display.Markup:
        header, *rows = self._table()
        return display.table(header, rows)

    def _table(self) -> list[tuple[str, str, str, str]]:
        rows = [("layer", "output", "parameters", ""), ("input", display.dimensions(self.input_shape), "", "")]
        for link in self.links:
            size, names = self._count(link), " ".join(link.names.values())
            rows.append((repr(link.layer), display.dimensions(link.output_shape), f"{size:,}" if size else "", names))
        return [*rows, ("total", "", f"{self.parameters.count:,}", "")]

    def copy(self, dtype: DTypeLike | None = None) -> "Network":
        duplicate = copy.copy(self)
        duplicate.dtype = np.dtype(dtype or self.dtype)
        duplicate._parameters = Parameters.of(self.parameters, duplicate.dtype)
        duplicate._statistics = Parameters.of(self.statistics, duplicate.dtype)
        return duplicate

    def outputs(self, X: ArrayLike, step: int | None = None) -> list[Array]:
        """Every layer's output, with a row for each sample. The last is the logits."""
        return questions.ask(self, questions.outputs, self.batch(X), step)

    def probabilities(self, X: ArrayLike) -> Array:
        """The softmax of the logits, (n, classes), or whatever else the loss makes of them."""
        return sweeps.sweep(self, questions.probabilities, Rows(as_samples(X, self.input_shape)))[0][0]

    def loss(self, X: ArrayLike, T: ArrayLike, weights: ArrayLike | None = None, step: int | None = None) -> float:
        """The mean loss, or with a weight for each sample, the weighted mean."""
        return float(questions.ask(self, questions.means, self.batch(X, T, weights), step)[0][0])

    def gradients(
        self, X: ArrayLike, T: ArrayLike, weights: ArrayLike | None = None, step: int | None = None
    ) -> dict[str, Array]:
        """The gradient of `loss` for each parameter, by backpropagation."""
        found = questions.ask(self, questions.gradients, self.batch(X, T, weights), step)
        return dict(zip(self.parameters, found, strict=True))

    def numerical_gradients(
        self, X: ArrayLike, T: ArrayLike, weights: ArrayLike | None = None, step: int | None = None
    ) -> dict[str, Array]:
        """The same by central differences, which takes two forward passes for every single number."""
        return numerical_gradients(self, self.batch(X, T, weights), step)

    def input_gradient(self, X: ArrayLike, T: ArrayLike, step: int | None = None) -> Array:
        """The gradient of `loss` for X, shaped like X."""
        return questions.ask(self, questions.input_gradient, self.batch(X, T), step)[0].reshape(np.shape(X))

    def settle(self, X: ArrayLike) -> None:
        """Sets the running statistics, which predictions use, from these samples and the present parameters."""
        questions.settle(self, self.batch(X).source)

    def batch(self, X: ArrayLike, T: ArrayLike | None = None, weights: ArrayLike | None = None) -> Batch:
        """These samples, checked, in the form that a workspace takes."""
        rows = as_samples(X, self.input_shape)
        check_count("The number of samples", len(rows))
        check_finite(rows, "inputs")
        as_rows = as_targets if self._loss.takes_classes else as_values
        targets = None if T is None else as_rows(T, len(rows), self.output_size)
        return Batch(Rows(rows), np.arange(len(rows)), targets, as_weights(weights, len(rows)))
