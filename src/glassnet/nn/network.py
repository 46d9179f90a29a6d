"""A network as users call it: on arrays, which it checks."""

import math

import numpy as np
from numpy.typing import ArrayLike

from glassnet import display
from glassnet.checks import check_count, check_finite
from glassnet.compute import Array, Batch, Rows, SparseRows
from glassnet.errors import InputError
from glassnet.nn import inference
from glassnet.nn.binding import BoundNetwork
from glassnet.nn.inputs import MOST_TOKENS, as_samples, as_sparse, as_targets, as_values, as_weights, check_tokens
from glassnet.nn.layer import BoundLayer
from glassnet.nn.numerical import numerical_gradients


class Network(BoundNetwork):
    """Layers joined in a row. It takes its inputs as they are: scaling and class names belong to a `Model`.

    X is one sample, a batch or a SciPy sparse matrix, and T their class numbers or one-hot rows. With `step`, a call is
    like that step of training: dropout is on, drawn from that number, and batch normalisation uses the batch's own
    statistics. `values` gives all the parameters and statistics by name, in place of random ones.
    Every result is a plain array that belongs to the caller.
    """

    @property
    def multiply_adds(self) -> int:
        """Roughly, for one sample's forward pass: each parameter is used once at each place in its layer's output."""
        return sum(self._count(each) * math.prod(each.output_shape[:-1]) for each in self.bound_layers)

    @property
    def token_count(self) -> int:
        """How many different tokens a network that takes them knows."""
        return getattr(self.bound_layers[0].layer, "tokens", MOST_TOKENS)

    def _count(self, bound: BoundLayer) -> int:
        return sum(self.parameters[name].size for name in bound.parameters.values())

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
        for bound, depth in self.root.outline():
            if bound in self.bound_layers:
                title = "| " * depth + bound.title
                size, names = self._count(bound), " ".join(bound.parameters.values())
                rows.append((title, display.dimensions(bound.output_shape), f"{size:,}" if size else "", names))
        return [*rows, ("total", "", f"{self.parameters.count:,}", "")]

    def outputs(self, X: ArrayLike, step: int | None = None) -> list[Array]:
        """The output of each of `bound_layers`, with a row for each sample. The last is the logits."""
        return inference.run(self, inference.outputs, self.batch(X), step)

    def probabilities(self, X: ArrayLike) -> Array:
        """The softmax of the logits, (n, classes), or whatever else the loss makes of them."""
        return inference.predict(self, inference.probabilities, self._rows(X)).results[0]

    def loss(self, X: ArrayLike, T: ArrayLike, weights: ArrayLike | None = None, step: int | None = None) -> float:
        """The mean loss, or with a weight for each sample, the weighted mean."""
        return inference.run(self, inference.mean_loss, self.batch(X, T, weights), step)[0]

    def gradients(
        self, X: ArrayLike, T: ArrayLike, weights: ArrayLike | None = None, step: int | None = None
    ) -> dict[str, Array]:
        """The gradient of `loss` for each parameter, by backpropagation."""
        found = inference.run(self, inference.gradients, self.batch(X, T, weights), step)
        return {name: np.asarray(each, self.dtype) for name, each in zip(self.parameters, found, strict=True)}

    def numerical_gradients(
        self, X: ArrayLike, T: ArrayLike, weights: ArrayLike | None = None, step: int | None = None
    ) -> dict[str, Array]:
        """The same by central differences, which takes two forward passes for every single number."""
        return numerical_gradients(self, self.batch(X, T, weights), step)

    def input_gradient(self, X: ArrayLike, T: ArrayLike, step: int | None = None) -> Array:
        """The gradient of `loss` for X, shaped like X."""
        return inference.run(self, inference.input_gradient, self.batch(X, T), step)[0].reshape(np.shape(X))

    def settle(self, X: ArrayLike) -> None:
        """Sets the running statistics, which predictions use, from these samples and the present parameters."""
        inference.settle(self, self.batch(X).source)

    def batch(self, X: ArrayLike, T: ArrayLike | None = None, weights: ArrayLike | None = None) -> Batch:
        """These samples, checked, in the form that `TrainState.step` takes."""
        source = self._rows(X)
        check_count("The number of samples", len(source))
        if not isinstance(source, SparseRows):
            check_finite(source.values, "inputs")
        if weights is not None and len(self.logits_shape) > 1:
            raise InputError("Samples cannot be weighted when the network names a class at each position.")
        targets = None if T is None else self._targets(T, len(source))
        return Batch(source, range(len(source)), targets, as_weights(weights, len(source)))

    def _targets(self, T: ArrayLike, count: int) -> Array:
        if len(self.logits_shape) > 1:
            length, classes = self.logits_shape
            return as_targets(as_values(T, count, length).ravel(), count * length, classes).reshape(count, length)
        return (as_targets if self.loss_function.takes_classes else as_values)(T, count, self.output_size)

    def _rows(self, X: ArrayLike) -> Rows:
        if hasattr(X, "tocsr"):
            return SparseRows(as_sparse(X, self.input_size))
        rows = as_samples(X, self.input_shape)
        if self.takes == "tokens":
            check_tokens(rows, self.token_count)
        return Rows(rows)
