"""Attacks that move every pixel by at most ε, in whichever direction makes the true class least likely."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from glassnet.checks import check_count, check_number
from glassnet.compute import Array, Batch, Layout, NamedArrays, Rows, Samples, jit, thread_count, uniform
from glassnet.data.scaling import bounds_of
from glassnet.errors import InputError
from glassnet.nn import inference
from glassnet.nn.inference import Pass
from glassnet.nn.losses import Loss, log_softmax, one_hot, row_sum, softmax
from glassnet.nn.network import Network
from glassnet.seeds import stream


@dataclass(frozen=True)
class Attack:
    """ε is a fraction of the pixels' range, and images stay within that range."""

    epsilon: float

    def __post_init__(self) -> None:
        check_number("epsilon", self.epsilon)
        if self.epsilon > 1:
            raise InputError(f"epsilon is a fraction of the pixel range, from 0 to 1, such as 0.1, not {self.epsilon}.")

    def plan(self) -> tuple[int, float, int]:
        """The number of steps, their size, and the number of random starts. With none, it starts at the image."""
        raise NotImplementedError


class FGSM(Attack):
    """One step of ε along the gradient's sign (Goodfellow and others, 2015)."""

    def plan(self) -> tuple[int, float, int]:
        return 1, self.epsilon, 0


@dataclass(frozen=True)
class PGD(Attack):
    """Small steps from random starts, always within ε of the image (Madry and others, 2018).

    The step size is 2.5 ε / steps unless it is given: enough to cross the whole box.
    """

    steps: int = 40
    restarts: int = 1
    step_size: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("The attack's steps", self.steps)
        check_count("restarts", self.restarts)
        check_number("step_size", self.step_size or 0)

    def plan(self) -> tuple[int, float, int]:
        return self.steps, self.step_size or 2.5 * self.epsilon / self.steps, self.restarts


@dataclass(frozen=True)
class Margin(Loss):
    """What an attack raises: log Σ exp(the other classes' logits) − the true class's logit.

    Cross-entropy's gradient is this one's times 1 − Y(true class). So they point the same way, but that factor rounds
    to 0 when the network is confident, and an attack on cross-entropy would then not move at all.
    """

    def rivals(self, Z: Array, T: Array) -> Array:
        return np.where(T > 0, -1e30, Z)

    def forward(self, Z: Array, T: Array) -> Array:
        rivals = self.rivals(Z, T)
        return rivals.max(axis=-1, keepdims=True) - log_softmax(rivals).max(axis=-1, keepdims=True) - row_sum(T * Z)

    def backward(self, Z: Array, T: Array) -> Array:
        return softmax(self.rivals(Z, T)) - T


def _project(images: Array, clean: Array, settings: Mapping[str, float]) -> Array:
    """Clips to within ε of the clean images, and to the pixels' range. A pixel outside it goes no further out."""
    lowest = np.maximum(clean - settings["epsilon"], np.minimum(clean, settings["black"]))
    highest = np.minimum(clean + settings["epsilon"], np.maximum(clean, settings["white"]))
    return np.clip(images, lowest, highest)


@jit
def _random_start(images: Any, samples: Samples, key: int, settings: Mapping[str, float]) -> tuple[()]:
    clean = images["clean"] = samples.X
    noise = 2 * uniform(key, 0, clean.shape, clean.dtype) - 1
    images["adversarial"] = _project(clean + settings["radius"] * noise, clean, settings)
    return ()


@jit
def _pgd_step(network: Network, images: Any, classes: Array, settings: Mapping[str, float], stops: bool) -> tuple[()]:
    """It takes the prediction path, and changes nothing in the network."""
    X = images["adversarial"]
    forward = Pass(network, Samples(X, classes, 1), wanted=["X"])
    dX = forward.backward(Margin().backward(forward.Z, one_hot(classes, forward.Z))).reshape(X.shape)
    is_moving = forward.Z.argmax(axis=-1, keepdims=True) == classes[:, None] if stops else 1
    sign = np.where(dX > 0, 1.0, np.where(dX < 0, -1.0, 0.0))  # np.sign would pass a NaN on to the image.
    images["adversarial"] = _project(X + settings["step_size"] * is_moving * sign, images["clean"], settings)
    return ()


class Attacker:
    """Runs attacks on batches of one size, against the network's present parameters."""

    def __init__(self, network: Network, count: int) -> None:
        shape = count, network.input_size
        self._network = network
        self._images = NamedArrays(Layout({"clean": shape, "adversarial": shape}, network.dtype))

    def run(self, attack: Attack, batch: Batch, key: int, stops: bool) -> Rows:
        """The scaled adversarial images from one start, which the next call writes over.

        With `stops`, an image stays at the first point that fools the network.
        """
        (steps, step_size, starts), (black, white) = attack.plan(), map(float, bounds_of(batch.source))
        epsilon, step_size = float(attack.epsilon * (white - black)), float(step_size * (white - black))
        settings = {"epsilon": epsilon, "black": black, "white": white}
        radius = epsilon if starts else 0.0
        _random_start(self._images, Batch(batch.source, batch.indices), key, settings | {"radius": radius})
        settings["step_size"] = step_size
        for _ in range(steps):
            _pgd_step(self._network, self._images, batch.targets, settings, stops)
        return Rows(self._images["adversarial"])


def adversarial_images(network: Network, attack: Attack, source: Rows, true: Array, seed: int, transfer: bool) -> Array:
    """Flat, scaled adversarial images. Each restart attacks only those that are still classified rightly.

    For `transfer` to another model, every image goes the whole way, as one that barely fools this model fools no other.
    """
    result = np.multiply(source.values.reshape(len(source), -1), source.scale, dtype=np.float32)
    size = min(len(source), thread_count() * min(96, network.rows_per_thread))
    attacker, rng = Attacker(network, size), stream(seed, "attack")
    remaining = np.arange(len(source))
    _, _, restarts = attack.plan()
    for number in range(max(1, restarts)):
        if number or not transfer:
            (_, predicted) = inference.predict(network, inference.losses_and_classes, Rows(result), true).results
            remaining = remaining[predicted[remaining, 0] == true[remaining]]
        for start in range(0, len(remaining), size):
            chosen = remaining[start : start + size]
            padded = np.resize(chosen, size)
            images = attacker.run(attack, Batch(source, padded, true[padded]), int(rng.integers(2**47)), not transfer)
            result[chosen] = images.values[: len(chosen)]
    return result
