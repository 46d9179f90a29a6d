"""How stored values become a network's inputs."""

from dataclasses import dataclass

import numpy as np

from glassnet.compute import Array, Rows
from glassnet.errors import InputError


@dataclass(frozen=True)
class Scaling:
    """Values are divided by `high`. They are never centred, so zeros stay zeros, and products can skip them."""

    high: float = 1.0

    @classmethod
    def fitted(cls, inputs: Array) -> "Scaling":
        high = (
            max(float(inputs.max()), -float(inputs.min())) if inputs.dtype != np.uint8 or inputs[0].max() < 128 else 255
        )
        return cls(255.0 if inputs.dtype == np.uint8 and high >= 128 else high or 1.0)

    def __call__(self, inputs: Array) -> Array:
        return np.asarray(inputs, np.float32) * np.float32(1 / self.high)

    def rows(self, inputs: Array) -> Rows:
        return Rows(inputs, scale=1 / self.high)

    def check_pixels(self, brightest: float) -> None:
        """Refuses images on another scale than the one learnt, which would give confident nonsense."""
        if self.high >= 16 and 0 < brightest <= 1:
            cure = f"Multiply them by {self.high:g}."
        elif brightest > 8 * self.high:
            cure = "Divide them by their full brightness, such as 255" + (
                f", and multiply by {self.high:g}." if self.high != 1 else "."
            )
        else:
            return
        raise InputError(
            f"The model learnt pixels on a scale of 0 to {self.high:g}, but these reach {brightest:g}. {cure}"
        )
