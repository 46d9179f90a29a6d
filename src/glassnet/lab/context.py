"""What the lab's views need of a run: its model, its data and its recipe."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from glassnet.analysis.images import as_images, is_image
from glassnet.analysis.units import HiddenLayer, first_member_end, hidden_layers
from glassnet.compute import Array, Shape
from glassnet.data.dataset import Dataset
from glassnet.data.encoder import Encoder
from glassnet.data.pixels import as_square
from glassnet.data.split import Split
from glassnet.data.table import Table
from glassnet.display import counted, shortened
from glassnet.errors import InputError
from glassnet.model.features import Features
from glassnet.model.model import Model
from glassnet.training.recipe import Recipe

LONGEST_NAME = 24
MOST_SAMPLES, MOST_MAPPED = 20_000, 1500
MOST_NUMBERS = 32_000_000  # In all the test samples that a slider scores.
MOST_WORK = 2 * 10**10  # Multiply-adds, for scoring them once.
SLOW_WORK = 10**9  # Multiply-adds, for one sample.

_finding_features = threading.Lock()


@dataclass(eq=False)
class RunContext:
    """Its model never changes, so views may cache their results. Of a run with a backbone, `model` is the head."""

    name: str
    model: Model
    own_data: Dataset | None  # Before any fold was taken. An imported model has none.
    recipe: Recipe
    seconds: float = 0.0  # How long it took to train.
    has_own_recipe: bool = True  # If not, how it was trained is unknown, and `recipe` is only the usual settings.
    other_test: Split | None = None  # What the user named, for a model with no data of its own.

    state: ClassVar[str] = "finished"  # So that it can stand wherever a `LiveTraining` does.

    @property
    def dataset(self) -> Dataset:
        if self.own_data is None:
            raise InputError(f"{self.name} has no data of its own. To score it, start the lab with --data.")
        return self.own_data

    @property
    def has_test(self) -> bool:
        """Whether there are any samples to score."""
        return bool(self.own_data or self.other_test)

    @property
    def data_key(self) -> str:
        """The same for runs that have the same test samples."""
        return f"{self.own_data.checksum} {self.recipe.fold}" if self.own_data else f"only for {self.name}"

    @cached_property
    def whole(self) -> Model:
        """With any backbone's layers, through which an attack or a corruption has to go."""
        return self.model.whole

    @property
    def encoder(self) -> Encoder:
        """The first that a stored sample meets, before any backbone."""
        encoder = self.model.encoder
        return encoder.pixels if isinstance(encoder, Features) else encoder

    @cached_property
    def splits(self) -> Dataset:
        return self.recipe.splits_of(self.dataset)

    @property
    def test(self) -> Split:
        return self.other_test or self.splits.test

    @cached_property
    def test_subset(self) -> Split:
        """All the test samples, unless they are too many to score while a slider moves."""
        network = self.whole.network
        room = min(MOST_SAMPLES, MOST_NUMBERS // network.input_size, MOST_WORK // max(1, network.multiply_adds))
        return self.test.some(max(100, room))

    @property
    def is_slow(self) -> bool:
        """Whether even the fewest test samples take too long to score at every move of a slider."""
        return self.whole.network.multiply_adds > SLOW_WORK

    def prepare(self, samples: Split) -> Split:
        """Finds the samples' features, if there is a backbone. Two requests would otherwise both do that at once."""
        if self.model.encoder.is_pretrained:
            with _finding_features:
                self.model.rows(samples.inputs)
        return samples

    @cached_property
    def mapped(self) -> Split:
        """The test samples that maps show."""
        return self.test_subset.some(MOST_MAPPED)

    @cached_property
    def data_summary(self) -> list[str]:
        return [f"The network learns to {self.model.task.aim}.", *(self.splits.summary() if self.own_data else ())]

    @property
    def predicts_labels(self) -> bool:
        """Whether each sample has a label of its own, unlike a language model's or an autoencoder's."""
        return not (self.model.task.has_context or self.model.task.labels_are_inputs)

    @property
    def takes_noise(self) -> bool:
        return self.encoder.is_pixels or self.encoder.has_columns

    @cached_property
    def shape(self) -> Shape:
        """Of a sample, as it is shown. A flat row of pixels is taken for a square image, if it can be one."""
        shape = self.model.sample_shape
        return as_square(shape) if self.encoder.is_pixels else shape

    @property
    def has_images(self) -> bool:
        return self.encoder.may_be_images and is_image(self.shape)

    @property
    def sees_pixels(self) -> bool:
        """Whether the network's own inputs form an image, as a backbone's features do not."""
        return self.has_images and not self.model.encoder.is_pretrained

    @property
    def image_shape(self) -> Shape:
        """(height, width, channels)"""
        if not self.has_images:
            raise InputError("This model takes rows of a table, not images.")
        return as_images(np.empty((1, *self.shape), np.uint8), self.shape).shape[1:]

    @cached_property
    def has_handwriting(self) -> bool:
        """Whether the images are like MNIST's: 28×28, with a blank frame round the ink."""
        if self.shape not in ((28, 28), (28, 28, 1)) or not (self.own_data and self.encoder.is_pixels):
            return False
        images = self.levels(self.dataset.train.inputs[:500])
        return bool(max(images[:, [0, 1, -2, -1]].mean(), images[:, :, [0, 1, -2, -1]].mean()) < 0.01)

    def levels(self, inputs: Array) -> Array:
        """Stored images as (count, height, width, channels), from 0 to 1."""
        low, high = self.encoder.pixel_range
        return (as_images(inputs, self.shape).astype(np.float32) - low) / (high - low)

    @cached_property
    def classes(self) -> list[str]:
        return [str(each) for each in self.model.classes.tolist()]

    @property
    def output_names(self) -> list[str]:
        return self.model.task.output_names

    @cached_property
    def short_classes(self) -> list[str]:
        return shortened(self.classes, LONGEST_NAME)

    @property
    def output_units(self) -> list[str]:
        """Of quantities, such as kg or %. A classifier has none."""
        return [] if self.model.task.has_probabilities else list(map(self.unit, self.output_names))

    def unit(self, column: str) -> str:
        return self.model.schema.units.get(column, "")

    def label_texts(self, labels: Iterable[Any]) -> list[str]:
        return [self.model.answer_text(label, digits=4 if np.ndim(label) else 7) for label in labels]

    def cell_text(self, table: Table, name: str, cell: float) -> str:
        return table.text(name, cell, self.model.schema.units)

    @cached_property
    def column_names(self) -> list[str]:
        return self.model.encoder.column_names(self.model.network.input_size)

    @property
    def input_names(self) -> list[str]:
        """Of a table: as the network gets them, with one for each category."""
        return [] if self.has_images else self.model.encoder.input_names or self.column_names

    @cached_property
    def hidden(self) -> dict[str, HiddenLayer]:
        """By the name of their weights. Shared weights are shown at their first use."""
        found: dict[str, HiddenLayer] = {}
        for layer in hidden_layers(self.model.network):
            found.setdefault(layer.weights, layer)
        return found

    def title(self, layer: HiddenLayer) -> str:
        return f"{layer.name}: {counted(self.model.parameters[layer.weights].shape[-1], layer.noun)}"

    @cached_property
    def member_end(self) -> int:
        """An ensemble's members are alike, so views that show every layer leave out those from this position on."""
        return first_member_end(self.model.network)

    @property
    def shown_layers(self) -> list[HiddenLayer]:
        return [layer for layer in self.hidden.values() if layer.output_position < self.member_end]
