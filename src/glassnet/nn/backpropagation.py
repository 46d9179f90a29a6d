"""The chain rule: forward through the layers to the loss, then back through them in reverse.

This runs once, to write a batch's computation into a `Program`, which then runs at every step.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import dropwhile
from typing import Any

from glassnet.compute import Array, Expression, Program
from glassnet.nn.links import Link
from glassnet.nn.running.visits import Visit


class Chain:
    """One batch's way through the layers. `key` decides the random numbers; without one, this is a prediction."""

    def __init__(self, program: Program, links: Sequence[Link], arrays: Mapping[str, Array], key: Array | None):
        self.program, self.links, self.key = program, links, key
        self.arrays = {name: program.wrap(array) for name, array in arrays.items()}
        self._passed: list[Visit] = []

    @property
    def scopes(self) -> list[dict[str, Any]]:
        return [layer.scope for layer in self._passed]

    def forward(self, X: Expression) -> list[Expression]:
        """Every layer's output."""
        for link in self.links:
            layer = Visit(self.program, link, self.arrays, self.key)
            X = layer.forward(X)  # Its Y is the X of the layer above.
            self._passed.append(layer)
        return [layer.scope["Y"] for layer in self._passed]

    def backward(self, dY: Expression) -> Iterator[dict[str, Expression]]:
        """Each layer's gradients, last layer first. The caller may change its parameters as soon as it has them."""
        layers = list(dropwhile(lambda layer: not layer.link.names, self._passed))  # Those below have nothing to learn.
        for layer in reversed(layers):
            layer.receive(dY)
            if layer is not layers[0]:
                dY = layer.backward()  # Its dX is the dY of the layer below.
            if layer.link.names:
                yield layer.gradients()

    def input_gradient(self, dY: Expression) -> Expression:
        """The same way back, but to the network's input, and with no parameter's gradient."""
        for layer in reversed(self._passed):
            layer.receive(dY)
            dY = layer.backward()
        return dY

    def statistics(self, t: Expression) -> dict[str, Expression]:
        """The running statistics' new values, after the batch numbered t."""
        return {name: value for layer in self._passed for name, value in layer.statistics(t).items()}
