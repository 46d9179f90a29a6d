"""Training on bounds: the loss is that of the worst logits, and its gradient flows back through the intervals.

A layer's bounds are two calls of its `forward`, so their gradient is two calls of its `backward`. Here dY is an
`Interval` too, which holds the loss's gradient for the lower end of Y and for the upper.
"""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

import numpy as np

from glassnet.compute import Array, Rows, Samples, jit
from glassnet.errors import InputError
from glassnet.nn.backpropagation import Tape, apply, for_each_array
from glassnet.nn.binding import BoundNetwork
from glassnet.nn.bounds import BoundsContext, check_has_bounds, differences, in_a_row, split_at_logits, worst_logits
from glassnet.nn.containers import Residual
from glassnet.nn.convolution import Conv
from glassnet.nn.dense import Dense
from glassnet.nn.images import rows
from glassnet.nn.inference import Pass, settle
from glassnet.nn.intervals import Interval, increasing, within_reach
from glassnet.nn.layer import BoundLayer
from glassnet.nn.losses import one_hot, row_sum
from glassnet.nn.metrics import accuracy
from glassnet.nn.normalisation import BatchNorm
from glassnet.nn.train_state import TrainState, compiled_steps
from glassnet.nn.train_step import update


def check_trains_on_bounds(network: BoundNetwork) -> None:
    check_has_bounds(network)
    for bound in network.bound_layers:
        if type(bound.layer).bounds not in (*_BACKWARD, Residual.bounds):
            raise InputError(f"The bounds of {bound.title} have no gradient to train on. Use a network without it.")
    if split_at_logits(network)[1] is None:
        raise InputError("To train on bounds, end the layers with Dense().")


def _for_ends(d_centre: Array, d_radius: Array) -> Interval:
    """As centre = (upper + lower) / 2, and radius = (upper − lower) / 2."""
    return Interval.around(0.5 * d_centre, 0.5 * d_radius)


class _TrainingContext(BoundsContext):
    def backward(self, dY: Any) -> Any:
        layer, dY = self.bound.layer, dY.map(lambda end: end.reshape(self.Y.lower.shape))
        rule = _through_container if self.children else _BACKWARD[type(layer).bounds]
        dX = rule(self, self.X, dY)  # type: ignore[arg-type]
        return dX.map(lambda end: end.reshape(-1, *self.bound.given_shape))

    def back_through(self, **call: Array) -> tuple[Array, dict[str, Array]]:
        """dX and the parameters' gradients, for one call of `forward` with these arguments."""
        layer, names, scope = self.bound.layer, self.bound.parameters, self.scope | call
        gradients = for_each_array(layer, "gradients", scope, names) if names else {}
        return apply(layer, "backward", scope, call["X"].shape), gradients


def _through_container(layer: _TrainingContext, X: Interval, dY: Interval) -> Interval:
    """Its `backward` only passes gradients on and adds them, which it can do with intervals."""
    return layer.bound.layer.backward(dY, **layer.children)


def _through_increasing(layer: _TrainingContext, X: Interval, dY: Interval) -> Interval:
    """Each end went through the layer as a batch does."""
    d_lower, from_lower = layer.back_through(X=X.lower, Y=layer.Y.lower, dY=dY.lower)
    d_upper, from_upper = layer.back_through(X=X.upper, Y=layer.Y.upper, dY=dY.upper)
    layer.tape.add_gradients(from_lower)
    layer.tape.add_gradients(from_upper)
    return Interval(d_lower, d_upper)


def _through_weights(layer: _TrainingContext, X: Interval, dY: Interval) -> Interval:
    """The centre went through the layer as it is, and the radius through |W|, with no bias."""
    W, name = layer.scope["W"], layer.bound.parameters["W"]
    d_centre, from_centre = layer.back_through(X=X.centre, dY=dY.upper + dY.lower)
    d_radius, from_radius = layer.back_through(X=X.radius, dY=dY.upper - dY.lower, W=np.abs(W))
    layer.tape.add_gradients(from_centre)
    layer.tape.add_gradients({name: np.sign(W) * from_radius[name]})
    return _for_ends(d_centre, d_radius)


def _through_batch_norm(layer: _TrainingContext, X: Interval, dY: Interval) -> Interval:
    """The centres were normalised as a batch is. The radius was multiplied by |γ| / σ, with the centres' σ."""
    gamma, dR = layer.scope["gamma"], dY.upper - dY.lower
    X_hat, sigma = layer.bound.layer.normalised(X.centre, None, None, training=True)  # type: ignore[attr-defined]
    d_centre, from_centre = layer.back_through(X=X.centre, dY=dY.upper + dY.lower)
    d_size = rows(dR * X.radius).sum(axis=0) / sigma  # For |γ|.
    d_sigma = -np.abs(gamma) / sigma * d_size
    layer.tape.add_gradients(from_centre)
    layer.tape.add_gradients({layer.bound.parameters["gamma"]: np.sign(gamma) * d_size})
    return _for_ends(d_centre + X_hat * (d_sigma / len(rows(dR))), np.abs(gamma) / sigma * dR)


_BACKWARD: dict[Any, Callable[[_TrainingContext, Interval, Interval], Interval]] = {
    increasing: _through_increasing,
    Dense.bounds: _through_weights,
    Conv.bounds: _through_weights,
    BatchNorm.bounds: _through_batch_norm,
}


class _WorstLogits:
    """Runs a network from a batch of pixels to the worst logits that any pixels within `reach` of them could give."""

    def __init__(self, targets: Array, reach: Mapping[str, float], root: BoundLayer, tape: Tape) -> None:
        *body, self.last = in_a_row(root)
        self.body = [_TrainingContext(bound, tape) for bound in body]
        self.reach, self.tape = reach, tape
        self.T = one_hot(targets, np.zeros((1, self.last.units), tape.network.dtype))
        self.W, self.b = self.last.own_arrays(tape.network).values()

    def forward(self, pixels: Array) -> Array:
        X = within_reach(pixels, self.reach["epsilon"], self.reach["black"], self.reach["white"])
        for layer in self.body:
            X = layer.forward(X)
        self.X = X.map(self.last.as_taken)
        return worst_logits(self.X, self.T, self.W, self.b)

    def backward(self, dZ: Array) -> Interval:
        X, T, W, dense = self.X, self.T, self.W, self.last.layer
        # The centre went through the dense layer as usual, and then had its true class's logit taken off.
        dY = dZ - T * row_sum(dZ)
        d_centre, gradients = dense.backward(dY, W), dense.gradients(X.centre, dY)
        # The radius was multiplied by |D|, where D is each class's weights less the true class's.
        D = differences(T, W)
        d_radius = (dZ[:, :, None] * np.abs(D)).sum(axis=1)
        dD = dZ[:, :, None] * X.radius[:, None] * np.sign(D)
        gradients["W"] = gradients["W"] + dD.sum(axis=0).T - dD.sum(axis=1).T @ T
        self.tape.add_gradients({name: gradients[own] for own, name in self.last.parameters.items()})
        dX = _for_ends(d_centre, d_radius)
        for layer in reversed(self.body):
            dX = layer.backward(dX)
        return dX


def worst_case_pass(
    network: Any, samples: Samples, reach: Mapping[str, float], key: int, wanted: Collection[str] = ()
) -> Pass:
    """A pass whose Z is the worst logits of any pixels within `reach`: "epsilon", "black" and "white"."""
    return Pass(network, samples, key, wanted, partial(_WorstLogits, samples.targets, reach))


def bounds_step(state: Any, batch: Samples, key: int, hyperparameters: Mapping[str, float]) -> tuple[Array, Array]:
    """`train_step` on the worst logits. Its accuracy is the share of the batch that is certified."""
    worst = worst_case_pass(state.network, batch, hyperparameters, key, state.trainable)
    worst.backward()
    state.network.statistics.update(worst.tape.statistics(hyperparameters["t"]))
    update(state, worst.tape.gradients, hyperparameters)
    is_certified = accuracy(state.network.loss_function, worst.Z, batch.targets)
    return worst.mean_loss(), (batch.weights * is_certified).sum() / worst.count


@partial(jit, trains=True)
def _statistics(reach: Mapping[str, float], network: BoundNetwork, batch: Samples, key: int) -> list[Array]:
    any_class = np.zeros(len(batch.X), np.int64)  # No statistic depends on it.
    return worst_case_pass(network, batch._replace(targets=any_class), reach, key).statistics()


def settle_on_bounds(network: BoundNetwork, source: Rows, reach: Mapping[str, float]) -> None:
    """`settle` with the intervals' centres, by which batch normalisation has gone in training."""
    settle(network, source, partial(_statistics, reach))


class BoundsTrainState(TrainState):
    """Each `step` needs the hyperparameters `epsilon`, `black` and `white`, in the units of the network's inputs."""

    by_precision = compiled_steps(bounds_step)

    def __init__(self, network: BoundNetwork, *arguments: Any, **settings: Any) -> None:
        check_trains_on_bounds(network)
        super().__init__(network, *arguments, **settings)
