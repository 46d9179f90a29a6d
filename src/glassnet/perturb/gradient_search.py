"""Searches that follow the gradient: PGD, and APGD, which sets its own step size (Croce and Hein, 2020)."""

from typing import Any

import numpy as np

from glassnet.compute import Array, Layout, NamedArrays, jit
from glassnet.nn.losses import one_hot
from glassnet.nn.network import Network
from glassnet.perturb.attacker import Attacker, Reach, forward_pass, is_right, project, steepest
from glassnet.perturb.objectives import soft_margin, targeted_dlr

# APGD's settings are the paper's.
BETWEEN_CHECKPOINTS = 22, 19, 16, 13, 10, 7, 6, 6, 1  # Steps, which make 100.
MOMENTUM = 0.25
LEAST_RISES = 0.75  # If a smaller share of the steps between two checkpoints raised the objective, they are too long.


@jit
def _pgd_step(
    network: Network, images: Any, classes: Array, size: float, norm: str, reach: Reach, stops: bool
) -> tuple[()]:
    X = images["adversarial"]
    forward = forward_pass(network, X)
    _, dZ = soft_margin(forward.Z, one_hot(classes, forward.Z))
    direction = steepest(forward.backward(dZ).reshape(X.shape), norm)
    is_moving = is_right(forward.Z, classes) if stops else 1
    images["adversarial"] = project(X + size * is_moving * direction, images["clean"], norm, reach)
    return ()


def pgd(attacker: Attacker, key: int | None, steps: int, step_size: float) -> None:
    """`step_size` is a share of the pixels' range."""
    attacker.start(key)
    reach = attacker.reach
    size = float(step_size) * (reach["white"] - reach["black"])
    for _ in range(steps):
        _pgd_step(attacker.network, attacker.images, attacker.classes, size, attacker.norm, reach, attacker.stops)


@jit
def _apgd_step(
    network: Network,
    images: Any,
    state: Any,
    classes: Array,
    targets: Array | None,
    momentum: float,
    norm: str,
    reach: Reach,
    stops: bool,
) -> tuple[()]:
    X, clean = state["X"], images["clean"]
    forward = forward_pass(network, X)
    Z, T = forward.Z, one_hot(classes, forward.Z)
    value, dZ = soft_margin(Z, T) if targets is None else targeted_dlr(Z, T, one_hot(targets, Z))
    direction = steepest(forward.backward(dZ).reshape(X.shape), norm)

    # Keep the best point so far. With `stops`, that is the first one that fools the network.
    state["rises"] = state["rises"] + (value > state["value"])
    state["value"] = value
    score = np.where(is_right(Z, classes), value, np.inf) if stops else value
    images["adversarial"] = np.where(score > state["best"], X, images["adversarial"])
    state["best"] = np.where(score > state["best"], score, state["best"])

    # Move: partly by PGD's step, and partly by the last step again.
    ahead = project(X + state["step_size"] * direction, clean, norm, reach)
    state["X"] = project(X + (1 - momentum) * (ahead - X) + momentum * (X - state["last_X"]), clean, norm, reach)
    state["last_X"] = X
    return ()


def apgd(attacker: Attacker, key: int, rival: int | None = None) -> None:
    """On cross-entropy, or on the DLR of each image's `rival`: 0 is its most likely wrong class, and 1 the next."""
    images, classes, reach = attacker.images, attacker.classes, attacker.reach
    targets = None if rival is None else _rivals(attacker.logits("clean"), classes)[:, rival]
    attacker.start(key)
    state = _first_state(images["adversarial"], step_size=2 * reach["epsilon"])
    was_halved, earlier_best, momentum = np.ones((len(classes), 1), bool), state["best"].copy(), 0.0
    for steps in BETWEEN_CHECKPOINTS:
        state["rises"][:], state["value"][:] = 0, np.inf
        for _ in range(steps + 1):  # The first only measures where these steps start from.
            _apgd_step(
                attacker.network, images, state, classes, targets, momentum, attacker.norm, reach, attacker.stops
            )
            momentum = MOMENTUM
        if np.isposinf(state["best"]).all():
            return
        # Where the steps go to and fro, or have found nothing better, go back to the best point with half the size.
        was_halved = (state["rises"] < LEAST_RISES * steps) | (~was_halved & (state["best"] == earlier_best))
        earlier_best = state["best"].copy()
        state["step_size"][was_halved] /= 2
        for name in ("X", "last_X"):
            np.copyto(state[name], images["adversarial"], where=was_halved)


def _rivals(Z: Array, classes: Array) -> Array:
    """Each row's classes from the most likely down, with the true one last."""
    return np.argsort(np.where(one_hot(classes, Z) > 0, np.inf, -Z), axis=-1, kind="stable")


def _first_state(X: Array, step_size: float) -> NamedArrays:
    columns = dict.fromkeys(("step_size", "value", "best", "rises"), (len(X), 1))
    state = NamedArrays(Layout({"X": X.shape, "last_X": X.shape, **columns}, X.dtype), {"X": X, "last_X": X})
    state["step_size"][:], state["best"][:] = step_size, -np.inf
    return state
