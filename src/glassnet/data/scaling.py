"""How stored values become a network's inputs."""

from dataclasses import dataclass

import numpy as np

from glassnet.compute import Array, Rows, Shape
from glassnet.data.pixels import FEWEST_PIXELS
from glassnet.display import dimensions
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
        are_flat_images = high in (1, 255) and inputs.shape[1] >= FEWEST_PIXELS
        return cls(max(high, -low) or 1.0, is_pixels=low >= 0 and (inputs.ndim > 2 or are_flat_images))

    def __str__(self) -> str:
        return f"inputs up to {self.high:g}"

    def rows(self, inputs: Array) -> Rows:
        return Rows(inputs, 1 / self.high)

    def summary(self, sample_shape: Shape) -> str:
        kind = "Images" if len(sample_shape) > 1 else "Rows"
        return f"{kind} of {dimensions(sample_shape)}, divided by {self.high:g}."

    def unseen(self, inputs: Array) -> list[str]:
        """No warnings, as these inputs have no categories."""
        return []

    def require_pixels(self, what: object) -> None:
        if not self.is_pixels:
            raise InputError(f"{what} needs pixels, which run from 0 up. These inputs are not such.")

    def check(self, rows: Rows, largest_scaled: float, are_images: bool) -> None:
        """Refuses images on another scale than the one learnt, which would give confident nonsense."""
        if 0.05 < largest_scaled < 1.5 or not largest_scaled or not (self.is_pixels or are_images):
            return
        low, high = float(rows.values.min()), float(rows.values.max())
        if largest_scaled > 8 or (self.is_pixels and (low < 0 or (self.high >= 16 and high <= 1))):
            scale = f"0 to {self.high:g}" if self.is_pixels else f"up to {self.high:.4g} in size"
            found = f"these run from {low:.4g} to {high:.4g}"
            raise InputError(f"The model learnt pixels on a scale of {scale}, but {found}. Rescale them.")
