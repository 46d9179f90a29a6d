"""The encoder for pixels: how they become a network's inputs, and which ones a model refuses."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from glassnet.checks import check_number
from glassnet.compute import Array, Rows, Shape
from glassnet.data.encoder import Encoder
from glassnet.data.mapped import MappedImages, MappedRows
from glassnet.data.pixels import DARK, FEWEST_PIXELS, are_dark_on_light
from glassnet.display import dimensions
from glassnet.errors import InputError

_CHECKED_IMAGES = 64  # At most this many of a batch are looked at closely.
_RUN = 16  # Noise averages out over this many pixels in a row, and a wrong scale does not.
_MARGIN = 0.3  # How far such an average may lie outside the pixels' range, as a share of that range.


class BoundedRows(Rows):
    """Rows of pixels with their range after scaling, within which corruptions and attacks must stay."""

    def __init__(self, values: Array, scale: float, bounds: tuple[float, float]) -> None:
        super().__init__(values, scale)
        self.bounds = bounds

    def __reduce__(self) -> tuple:
        return type(self), (self.values, self.scale, self.bounds)


def bounds_of(rows: Rows) -> tuple[float, float]:
    """The range of some rows' pixels after scaling. It is 0 to 1 unless they say otherwise."""
    return getattr(rows, "bounds", (0.0, 1.0))


@dataclass(frozen=True)
class Scaling(Encoder):
    """Values are divided by `high`. They are never centred, so zeros stay zeros, and products can skip them."""

    high: float = 1.0
    is_pixels: bool = False  # Pixels have a fixed range, so a caller who uses another one can be told.
    signed_range: tuple[float, ...] = ()  # The lowest and the highest pixel, if any is negative.

    name = "scaling"
    may_be_images = True

    def __post_init__(self) -> None:
        check_number("The scale", self.high, zero=False)
        if len(self.pixel_range) != 2 or self.pixel_range[0] >= self.pixel_range[1]:
            raise ValueError("The pixels' range must be two rising numbers.")

    @classmethod
    def fitted(cls, inputs: Array) -> Self:
        if inputs.dtype == np.uint8 and (inputs[0].max() >= 128 or inputs.max() >= 128):
            return cls(255.0, is_pixels=True)
        low, high = float(inputs.min()), float(inputs.max())
        divisor = max(high, -low) or 1.0
        if inputs.ndim > 2 and low < min(0, high):
            return cls(divisor, is_pixels=True, signed_range=(low, high))
        are_flat_images = high in (1, 255) and inputs.shape[1] >= FEWEST_PIXELS
        return cls(divisor, is_pixels=low >= 0 and (inputs.ndim > 2 or are_flat_images))

    def __str__(self) -> str:
        return f"inputs up to {self.high:g}"

    @cached_property
    def pixel_range(self) -> tuple[float, ...]:
        return self.signed_range or (0.0, self.high)

    def rows(self, inputs: Array) -> Rows:
        black, white = self.pixel_range
        scale, bounds = 1 / self.high, (black / self.high, white / self.high)
        if isinstance(inputs, MappedImages):
            return MappedRows(inputs, scale, bounds)
        return BoundedRows(inputs, scale, bounds) if self.signed_range else Rows(inputs, scale)

    def summary(self, sample_shape: Shape) -> str:
        kind = "Images" if len(sample_shape) > 1 else "Rows"
        return f"{kind} of {dimensions(sample_shape)}, divided by {self.high:g}."

    def check(self, rows: Rows, largest_scaled: float, are_images: bool) -> None:
        """Refuses images on another scale than the one learnt, which would give confident nonsense.

        Noise may take single pixels far outside the range, and that alone is accepted.
        """
        black, white = self.pixel_range
        looks_usual = 0.05 < largest_scaled < 1.5 and rows.values.item(0) >= black
        if looks_usual or not largest_scaled or not (self.is_pixels or are_images):
            return
        is_faint = self.high >= 16 and largest_scaled < 0.05 and (rows.values.max() <= 1 or rows.values.min() < black)
        if largest_scaled > 8 or (self.is_pixels and (is_faint or self._leave_range(rows.values))):
            scale = f"{black:.4g} to {white:g}" if self.is_pixels else f"up to {self.high:.4g} in size"
            found = f"these run from {float(rows.values.min()):.4g} to {float(rows.values.max()):.4g}"
            raise InputError(f"The model learnt pixels on a scale of {scale}, but {found}. Rescale them.")

    def _leave_range(self, rows: Array) -> bool:
        """Whether over a quarter of the runs of pixels have a mean that is well outside the range."""
        black, white = self.pixel_range
        pixels = rows[:: 1 + len(rows) // _CHECKED_IMAGES].reshape(-1)
        length = min(_RUN, len(pixels))
        means = pixels[: len(pixels) // length * length].reshape(-1, length).sum(axis=1, dtype=float) / length
        is_outside = np.abs(means - (black + white) / 2) > (0.5 + _MARGIN) * (white - black)
        return bool(np.count_nonzero(is_outside) > len(means) / 4)

    def check_background(self, rows: Array, shape: Shape) -> None:
        """For a model that learnt images on black: refuses flat images of this shape, if most are dark on light."""
        black, white = self.pixel_range
        dark = black + DARK * (white - black)
        if not rows.size or (rows.item(0) < dark and rows.item(-1) < dark):  # Two corners settle nearly every call.
            return
        some = rows[:: 1 + len(rows) // _CHECKED_IMAGES].reshape(-1, *shape)
        if np.count_nonzero(are_dark_on_light(some, dark)) > len(some) / 2:
            raise InputError(
                "The model learnt from images on black, but was given dark marks on a light ground. For handwritten "
                "digits, `glassnet read --model RUN` finds the ink. Otherwise, invert the images."
            )
