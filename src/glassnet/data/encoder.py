"""The interface of an encoder, which owns the way from stored samples to a network's inputs, and the plainest one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from glassnet.compute import Array, Rows, Shape
from glassnet.data.table import Table, numbered
from glassnet.display import dimensions
from glassnet.errors import InputError


class Encoder(ABC):
    """A frozen dataclass, whose fields are fitted to the training inputs and saved with the model.

    To add one, write a subclass and put it in `dataset.ENCODERS`.
    """

    name: ClassVar[str]  # In saved files.
    has_columns: ClassVar[bool] = False  # Samples are rows of named cells, which noise and shuffling move whole.
    may_be_images: ClassVar[bool] = False  # Samples that have a height and a width are drawn as pictures.
    is_pretrained: ClassVar[bool] = False  # It was not fitted to the data, so further training keeps it.
    is_pixels = False  # They have a fixed range, as corruptions and attacks need.
    high = 1.0  # The one number by which every input is divided.

    @classmethod
    @abstractmethod
    def fitted(cls, inputs: Any) -> Self: ...

    @abstractmethod
    def rows(self, inputs: Any) -> Rows:
        """The network's inputs, from an array or a `Table` of stored samples."""

    @abstractmethod
    def summary(self, sample_shape: Shape) -> str:
        """A sentence or two on what it does. `str(encoder)` says what the inputs are."""

    def for_training_on(self, earlier: "Encoder") -> "Encoder":
        """The encoder with which to go on training a model that has learnt through `earlier`."""
        return earlier if earlier.is_pretrained else self

    # Shapes and names.

    def input_shape(self, sample_shape: Shape) -> Shape:
        return sample_shape

    def sample_shape(self, input_shape: Shape) -> Shape:
        return input_shape

    def column_names(self, input_size: int) -> list[str]:
        """Of the numbers or cells of a stored sample."""
        return list(numbered(input_size))

    @property
    def input_names(self) -> list[str]:
        """Of the network's inputs. Empty, if they are only numbered."""
        return []

    # For explaining an answer.

    @property
    def equation(self) -> tuple[str, str]:
        """In symbols, and in words."""
        return f"x = stored value / {self.high:g}", "To the network, a sample is only a list of numbers."

    def terms(self, sample: Any, position: int) -> tuple[float, float, float] | None:
        """(value, mean, divisor), if the sample's input at this position is (value − mean) / divisor."""
        return float(np.ravel(sample)[position]), 0.0, self.high

    def baseline(self, input_size: int) -> Array:
        """The network's inputs for a sample that says nothing."""
        return np.zeros(input_size)

    def by_column(self, values: Array) -> Array:
        """From a value for each of the network's inputs, one for each of `column_names`."""
        return values.ravel()

    # Checks.

    @property
    def pixel_range(self) -> tuple[float, ...]:
        """Black and white, in the stored units."""
        return 0.0, self.high

    def require_pixels(self, what: object) -> None:
        if not self.is_pixels:
            raise InputError(f"{what} needs pixels, and these inputs are not known to be images.")

    def unseen(self, inputs: Any) -> list[str]:
        """Warnings about values that the training samples did not have."""
        return []

    def check(self, rows: Rows, largest_scaled: float, are_images: bool) -> None:
        """Refuses inputs that are on another scale than the one learnt."""
        return

    def check_background(self, rows: Array, shape: Shape) -> None:
        """Refuses images on a light ground, for a model that learnt them on black."""
        return


@dataclass(frozen=True)
class Unscaled(Encoder):
    """For a first layer that takes tokens or sequences: the samples reach it as they are stored."""

    name = "unscaled"

    @classmethod
    def fitted(cls, inputs: Any) -> Self:
        if isinstance(inputs, Table) and (inputs.words or np.isnan(inputs.cells).any()):
            raise InputError(
                "The first layer takes tokens or sequences, so the table must hold only numbers, with no empty cells."
            )
        return cls()

    def __str__(self) -> str:
        return "unscaled inputs"

    def rows(self, inputs: Any) -> Rows:
        return Rows(np.asarray(inputs))

    def summary(self, sample_shape: Shape) -> str:
        return f"Samples of {dimensions(sample_shape)}, which the first layer takes unscaled."
