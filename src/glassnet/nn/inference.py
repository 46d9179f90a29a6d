"""A network's outputs, losses and gradients, with no update.

Each query is a NumPy function of a network and a batch. `run` compiles one for a single batch, and `predict` runs one
on any number of samples.
"""

import math
from collections.abc import Callable, Collection, Iterable
from functools import cache
from typing import Any

import numpy as np

from glassnet import compute
from glassnet.checks import check_finite
from glassnet.compute import Array, Batch, Rows, Samples
from glassnet.errors import InputError
from glassnet.nn.backpropagation import LayerContext, Tape, apply
from glassnet.nn.binding import BoundNetwork
from glassnet.nn.losses import one_hot
from glassnet.seeds import stream

Query = Callable[..., list[Any]]  # (network, samples), and for `run` also the key of a training step, or None.

SETTLING_SAMPLES = 2000
SETTLING_BATCH, SETTLING_BATCH_OF_IMAGES = 200, 32


class Pass:
    """A batch's forward pass, from which its losses and gradients follow. `context` runs the layers."""

    def __init__(
        self,
        network: Any,
        samples: Samples,
        key: int | None = None,
        wanted: Collection[str] = (),
        context: Callable[..., Any] = LayerContext,
    ) -> None:
        self.network, self.samples = network, samples
        self.tape = Tape(network, key, wanted)
        self.layers = context(network.root, self.tape)
        self.Z = self.layers.forward(samples.X).reshape(len(samples.X), *network.logits_shape)
        self.count = math.prod(self.Z.shape[:-1])  # Of the losses that a mean is taken over.

    def at_layers(self, name: str) -> list[Array]:
        """Each layer's X or Y, or after `backward` its dY or dX. A layer that its container passed over has zeros."""
        found = []
        for bound in self.network.bound_layers:
            shape = (len(self.Z), *(bound.input_shape if name.endswith("X") else bound.output_shape))
            found.append(self.tape.scopes.get(bound, {}).get(name, np.broadcast_to(0.0, shape)))
        return found

    def _loss(self, equation: str, shape: tuple[int, ...]) -> Array:
        scope = {"Z": self.Z, "T": one_hot(self.samples.targets, self.Z)}
        return apply(self.network.loss_function, equation, scope, shape)

    def losses(self) -> Array:
        """A row for each sample, with its loss, or its loss at each position."""
        return self._loss("forward", (*self.Z.shape[:-1], 1)).reshape(len(self.Z), -1)

    def mean_loss(self) -> Array:
        return (self.samples.weights * self.losses()).sum() / self.count

    def loss_gradient(self) -> Array:
        """dZ, for the mean loss."""
        return self.samples.weights * self._loss("backward", self.Z.shape) / self.count

    def statistics(self) -> list[Array]:
        """The network's running statistics, as this batch alone would set them."""
        found = self.tape.statistics(t=1)
        return [found.get(name, value) for name, value in self.network.statistics.items()]

    def backward(self, dZ: Array | None = None) -> Array:
        """The gradient for the input: of the batch's mean loss, unless another `dZ` is given."""
        return self.layers.backward(self.loss_gradient() if dZ is None else dZ)

    def gradients(self, names: Iterable[str]) -> list[Array]:
        """Those of the named parameters, after `backward`. A layer that its container passed over has zeros."""
        found = self.tape.gradients
        return [found[name] if name in found else np.zeros_like(self.network.parameters[name]) for name in names]


def outputs(network: BoundNetwork, samples: Samples, key: int | None = None) -> list[Any]:
    return Pass(network, samples, key).at_layers("Y")


@cache  # The same query is then the same object, and finds its compiled program again.
def output(position: int) -> Query:
    return lambda network, samples: [outputs(network, samples)[position]]


def probabilities(network: BoundNetwork, samples: Samples) -> list[Any]:
    Z = Pass(network, samples).Z
    return [apply(network.loss_function, "prediction", {"Z": Z}, Z.shape)]


def losses_and_classes(network: BoundNetwork, samples: Samples) -> list[Any]:
    forward = Pass(network, samples)
    return [forward.losses(), forward.Z.argmax(axis=-1, keepdims=True).reshape(len(forward.Z), -1)]


def losses_and_logits(network: BoundNetwork, samples: Samples) -> list[Any]:
    forward = Pass(network, samples)
    return [forward.losses(), forward.Z]


def mean_loss(network: BoundNetwork, samples: Samples, key: int | None) -> list[Any]:
    return [Pass(network, samples, key).mean_loss()]


def gradients(network: BoundNetwork, samples: Samples, key: int | None) -> list[Any]:
    forward = Pass(network, samples, key, wanted=network.parameters)
    forward.backward()
    return forward.gradients(network.parameters)


def input_gradient(network: BoundNetwork, samples: Samples, key: int | None) -> list[Any]:
    return [Pass(network, samples, key, wanted=["X"]).backward()]


def _statistics(network: BoundNetwork, samples: Samples, key: int) -> list[Any]:
    return Pass(network, samples, key).statistics()


def _query(query: Query, network: BoundNetwork, samples: Samples, key: int | None) -> list[Any]:
    return query(network, samples, key)


_as_in_prediction, _as_in_training = compute.jit(_query), compute.jit(_query, trains=True)


def run_unchecked(network: BoundNetwork, query: Query, batch: Batch, key: int | None = None) -> list[Any]:
    """With a `key`, the pass is like a training step whose random numbers come from that key."""
    if key is None:
        return _as_in_prediction(query, network, batch, None)
    return _as_in_training(query, network, batch, int(key))


def run(network: BoundNetwork, query: Query, batch: Batch, key: int | None = None) -> list[Any]:
    check_parameters(network)
    return run_unchecked(network, query, batch, key)


def predict(network: BoundNetwork, query: Query, source: Rows, targets: Array | None = None) -> compute.Mapped:
    """The query's results, each with a row for each row of the source. Memory for the work does not grow with them."""
    if not len(source):
        raise InputError("There are no samples.")
    mapped = compute.map_rows(query, network, source, targets)
    if not mapped.seems_finite:
        check_parameters(network)
    if not mapped.largest_input < math.inf:
        check_finite(source.values, "inputs")
    return mapped


def non_finite(network: BoundNetwork) -> str | None:
    """The name of a parameter that holds a NaN or an infinity, which a product that skips zeros could pass over."""
    if compute.all_finite(network.parameters):
        return None
    return next(name for name, values in network.parameters.items() if not np.isfinite(values).all())


def check_parameters(network: BoundNetwork) -> None:
    if name := non_finite(network):
        raise InputError(f"The parameter {name} holds a NaN or an infinity. If training did that, lower its rate.")


def _measure_statistics(network: BoundNetwork, batch: Batch, key: int) -> list[Any]:
    return run(network, _statistics, batch, key)


def settle(network: BoundNetwork, source: Rows, measure: Callable[..., list[Any]] = _measure_statistics) -> None:
    """Sets the statistics to their mean over some random batches, each run as a first training step with no update."""
    if not network.statistics:
        return
    image_numbers = sum(math.prod(shape) for shape in network.shapes if len(shape) > 1)
    size = min(len(source), SETTLING_BATCH_OF_IMAGES if image_numbers > 10_000 else SETTLING_BATCH)
    count = min(len(source), SETTLING_SAMPLES) // size
    batches = stream(0, "settling").choice(len(source), (count, size), replace=False)
    found = [measure(network, Batch(source, chosen), key) for key, chosen in enumerate(batches)]
    network.statistics.update(
        {name: np.mean(each, axis=0) for name, *each in zip(network.statistics, *found, strict=True)}
    )
