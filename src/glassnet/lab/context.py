"""What the lab's views need of a run: its model, its data and its recipe."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from glassnet.analysis.images import as_images, is_image
from glassnet.analysis.units import HiddenLayer, hidden_layers
from glassnet.compute import Array, Shape
from glassnet.data.dataset import Dataset
from glassnet.data.pixels import as_square
from glassnet.data.split import Split
from glassnet.display import counted
from glassnet.errors import InputError
from glassnet.model.model import Model
from glassnet.training.recipe import Recipe

MOST_SAMPLES = 20_000
MOST_NUMBERS = 32_000_000  # In all the test samples that the views use.
MOST_WORK = 2 * 10**10  # Multiply-adds, for scoring them once.


@dataclass(eq=False)
class RunContext:
    """Its model never changes, so views may cache their results."""

    name: str
    model: Model
    dataset: Dataset  # Before any fold was taken.
    recipe: Recipe
    seconds: float = 0.0  # How long it took to train.
    has_own_recipe: bool = True  # If not, how it was trained is unknown, and `recipe` is only the usual settings.

    state: ClassVar[str] = "finished"  # As a `LiveTraining` training has one.

    @cached_property
    def splits(self) -> Dataset:
        return self.recipe.splits_of(self.dataset)

    @cached_property
    def test(self) -> Split:
        """All the test samples, unless they are too many to score while a slider moves."""
        network = self.model.network
        room = min(MOST_SAMPLES, MOST_NUMBERS // network.input_size, MOST_WORK // max(1, network.multiply_adds))
        return self.splits.test.some(max(100, room))

    @cached_property
    def shape(self) -> Shape:
        """Of a sample, as it is shown. A flat row of pixels is taken for a square image, if it can be one."""
        shape = self.model.sample_shape
        return as_square(shape) if self.model.encoder.is_pixels else shape

    @property
    def has_images(self) -> bool:
        return self.model.encoder.may_be_images and is_image(self.shape)

    @property
    def image_shape(self) -> Shape:
        """(height, width, channels)"""
        if not self.has_images:
            raise InputError("This model takes rows of a table, not images.")
        return as_images(self.dataset.test.inputs[:1], self.shape).shape[1:]

    @cached_property
    def has_handwriting(self) -> bool:
        """Whether the images are like MNIST's: 28×28, with a blank frame round the ink."""
        if self.shape not in ((28, 28), (28, 28, 1)) or not self.model.encoder.is_pixels:
            return False
        images = self.levels(self.dataset.train.inputs[:500])
        return bool(max(images[:, [0, 1, -2, -1]].mean(), images[:, :, [0, 1, -2, -1]].mean()) < 0.01)

    def levels(self, inputs: Array) -> Array:
        """Stored images as (count, height, width, channels), from 0 to 1."""
        low, high = self.model.encoder.pixel_range
        return (as_images(inputs, self.shape).astype(np.float32) - low) / (high - low)

    @cached_property
    def classes(self) -> list[str]:
        return [str(each) for each in self.model.classes.tolist()]

    @property
    def output_names(self) -> list[str]:
        return self.model.task.output_names

    def label_texts(self, labels: Iterable[Any]) -> list[str]:
        return [self.model.task.answer_text(label, digits=4 if np.ndim(label) else 7) for label in labels]

    @cached_property
    def column_names(self) -> list[str]:
        return self.model.encoder.column_names(self.model.network.input_size)

    @property
    def input_names(self) -> list[str]:
        """Of a table: as the network gets them, with one for each category."""
        return self.model.encoder.input_names or self.column_names

    @cached_property
    def hidden(self) -> dict[str, HiddenLayer]:
        """By the name of their weights. Shared weights are shown at their first use."""
        found: dict[str, HiddenLayer] = {}
        for layer in hidden_layers(self.model.network):
            found.setdefault(layer.weights, layer)
        return found

    def title(self, layer: HiddenLayer) -> str:
        return f"{layer.name}: {counted(self.model.parameters[layer.weights].shape[-1], layer.noun)}"

    @property
    def saw_noise(self) -> bool:
        return bool(self.recipe.corruptions) or any(change.get("noise") for change in self.recipe.changes)
