"""One step of gradient descent. To watch it with real numbers, set a breakpoint here and train with `--eager`."""

import math
from collections.abc import Mapping
from typing import Any

from glassnet.compute import Array, Samples
from glassnet.nn.backpropagation import LayerContext, Tape, apply
from glassnet.nn.losses import one_hot
from glassnet.nn.metrics import accuracy
from glassnet.nn.penalties import add_l2_penalty, clip_gradients, soft_threshold


def train_step(state: Any, batch: Samples, key: int, hyperparameters: Mapping[str, float]) -> tuple[Array, Array]:
    """Updates the `TrainState` of `train_state.py`, and gives the batch's loss and accuracy.

    `key` decides the dropout masks. `hyperparameters` has the learning rate `lr`, and beside it the step's number `t`.
    """
    network, loss_function = state.network, state.network.loss_function
    X, targets, weights = batch  # Each sample's weight is 1, unless some are to count more.

    # Forward: from the inputs to the logits Z. The tape keeps each layer's X and Y for the way back.
    tape = Tape(network, key, wanted=state.trainable)
    layers = LayerContext(network.root, tape)
    Z = layers.forward(X).reshape(len(X), *network.logits_shape)
    n = math.prod(Z.shape[:-1])  # The number of samples, or in a text, of positions.

    # Loss: the mean over the batch.
    T = one_hot(targets, Z)
    loss = (weights * apply(loss_function, "forward", {"Z": Z, "T": T}, (*Z.shape[:-1], 1))).sum() / n

    # Backward: each layer turns its dY into dX, and adds its parameters' gradients to the tape.
    dZ = weights * apply(loss_function, "backward", {"Z": Z, "T": T}, Z.shape) / n
    layers.backward(dZ)
    if "l2" in hyperparameters:
        loss = loss + add_l2_penalty(network.parameters, tape.gradients, hyperparameters["l2"])

    # Update: batch normalisation's running statistics, and then each parameter.
    network.statistics.update(tape.statistics(hyperparameters["t"]))
    update(state, tape.gradients, hyperparameters)
    return loss, (weights * accuracy(loss_function, Z, targets)).sum() / n


def update(state: Any, gradients: dict[str, Array], hyperparameters: Mapping[str, float]) -> None:
    """The optimizer moves each parameter W against its gradient dW."""
    optimizer, parameters = state.optimizer, state.network.parameters
    if "clip" in hyperparameters:
        clip_gradients(gradients, hyperparameters["clip"])
    for name, dW in gradients.items():
        W = parameters[name]
        moments = {moment: arrays[name] for moment, arrays in state.moments.items()}
        if optimizer.weight_decay and W.ndim > 1:
            W, dW = apply(optimizer, "decay", {"W": W, "dW": dW, **hyperparameters}, [W.shape, W.shape])
        if "l1" in hyperparameters and W.ndim > 1:
            W = soft_threshold(W, hyperparameters["lr"] * hyperparameters["l1"])
        scope = {"W": W, "dW": dW, **moments, **hyperparameters, "is_hidden": name in state.hidden}
        new_W, *new_moments = apply(optimizer, "update", scope, [W.shape] * (1 + len(moments)))
        parameters[name] = new_W
        for moment, value in zip(moments, new_moments, strict=True):
            state.moments[moment][name] = value
