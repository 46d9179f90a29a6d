"""How stored values become a network's inputs."""

from dataclasses import dataclass

import numpy as np

from glassnet.compute import Array, Rows
from glassnet.errors import InputError


@dataclass(frozen=True)
class Scaling:
    """Values are divided by `high`. They are never centred, so zeros stay zeros, and products can skip them."""

    high: float = 1.0
    is_pixels: bool = False  # Pixels have a fixed range, so a caller who uses another one can be told.

    @classmethod
    def fitted(cls, inputs: Array) -> "Scaling":
        if inputs.dtype == np.uint8 and (inputs[0].max() >= 128 or inputs.max() >= 128):
            return cls(255.0, is_pixels=True)
        low, high = float(inputs.min()), float(inputs.max())
        return cls(max(high, -low) or 1.0, is_pixels=low >= 0 and (inputs.ndim > 2 or high in (1, 255)))

    def __call__(self, inputs: Array) -> Array:
        return np.asarray(inputs, np.float32) * np.float32(1 / self.high)

    def rows(self, inputs: Array) -> Rows:
        return Rows(inputs, 1 / self.high)

    def require_pixels(self, what: object) -> None:
        if not self.is_pixels:
            raise InputError(f"{what} needs pixels, which run from 0 up. These inputs are not such.")

    def check(self, largest_scaled: float) -> None:
        """Refuses pixels on another scale than the one learnt, which would give confident nonsense."""
        brightest = largest_scaled * self.high
        if self.is_pixels and self.high >= 16 and 0 < brightest < 1.001:
            cure = f"Multiply them by {self.high:g}."
        elif self.is_pixels and largest_scaled > 8:
            cure = "Scale them to that range."
        else:
            return
        raise InputError(
            f"The model learnt pixels on a scale of 0 to {self.high:g}, but these reach {brightest:.4g}. {cure}"
        )
