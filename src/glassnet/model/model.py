"""A trained network that takes data in its stored units, and answers in the data's own labels."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from glassnet.compute import Array, Rows
from glassnet.data.dataset import Split, class_numbers
from glassnet.data.scaling import Scaling
from glassnet.errors import InputError
from glassnet.model.evaluation import Evaluation
from glassnet.model.history import History
from glassnet.model.stress import attacked
from glassnet.nn.network import Network
from glassnet.nn.parameters import Parameters
from glassnet.nn.running import questions
from glassnet.nn.running.inputs import as_samples
from glassnet.nn.running.sweeps import sweep
from glassnet.perturb.attacks import Attack
from glassnet.perturb.corruptions import Corruption


@dataclass(eq=False, repr=False)
class Model:
    """`inputs` are one sample or many, flat or in their own shape. Results always have a row for each sample."""

    network: Network
    classes: Array
    scaling: Scaling = field(default_factory=Scaling)
    start: dict[str, Array] = field(default_factory=dict)  # The first layer's parameters before training.
    history: History = field(default_factory=History)

    def __post_init__(self) -> None:
        self.classes = np.asarray(self.classes)
        if self.classes.shape != (self.network.output_size,):
            raise InputError(
                f"The last layer, {self.network.layers[-1]}, gives {self.network.output_size} outputs, but there are "
                f"{self.classes.size} classes. End the layers with Dense(), which takes its width from the data."
            )

    def __repr__(self) -> str:
        return f"Model of {len(self.classes)} classes, for inputs up to {self.scaling.high:g}\n{self.network!r}"

    @property
    def parameters(self) -> Parameters:
        return self.network.parameters

    def probabilities(self, inputs: ArrayLike) -> Array:
        """A column for each of `classes`."""
        return self._ask(questions.probabilities, self.rows(inputs))[0]

    def predict(self, inputs: ArrayLike) -> Array:
        """The most likely label of each sample."""
        return self.classes[self.probabilities(inputs).argmax(axis=1)]

    def outputs(self, inputs: ArrayLike) -> list[Array]:
        """Every layer's output. The last is the logits."""
        return self._ask(questions.outputs, self.rows(inputs))

    def output(self, inputs: ArrayLike, position: int) -> Array:
        """The output of `network.layers[position]` alone, which takes far less memory."""
        return self._ask(questions.output(position), self.rows(inputs))[0]

    def evaluate(
        self, samples: Split | ArrayLike, labels: ArrayLike | None = None, under: Corruption | Attack | None = None
    ) -> Evaluation:
        """Scores a split, such as `dataset.test`, or inputs with their labels. `under` corrupts or attacks them."""
        split = self._split(samples, labels)
        split = split if under is None else self.stressed(split, under)
        return self.score(self.rows(split.inputs), class_numbers(split.labels, self.classes))

    def stressed(self, samples: Split, under: Corruption | Attack, seed: int = 0, transfer: bool = False) -> Split:
        """A corrupted copy, which is the same for every model, or one attacked against this model. In stored units.

        Set `transfer` if the attacked samples are meant for another model.
        """
        self.scaling.require_pixels(under)
        rows = self.rows(samples.inputs)
        self._ask(questions.probabilities, self.rows(samples.inputs[:100]))  # Noise would hide a wrong scale.
        if isinstance(under, Attack):
            images = attacked(self, under, rows, class_numbers(samples.labels, self.classes), seed, transfer)
            images *= self.scaling.high
        else:
            images = under(rows.values.reshape(len(rows), *self.network.input_shape), self.scaling.high, seed)
        return Split(images.reshape(samples.inputs.shape), samples.labels)

    def _split(self, samples: Split | ArrayLike, labels: ArrayLike | None) -> Split:
        if isinstance(samples, Split):
            return samples
        if labels is None:
            raise InputError("Give evaluate a split, such as dataset.test, or inputs and their labels.")
        return Split(as_samples(samples, self.network.input_shape), np.atleast_1d(labels))

    def score(self, rows: Rows, true: Array) -> Evaluation:
        """`evaluate` for `rows` and their class numbers."""
        losses, predicted = self._ask(questions.scores, rows, true)
        numbers = np.minimum(predicted[:, 0], len(self.classes) - 1).astype(np.intp)
        return Evaluation(self.classes, true, numbers, float(losses.mean(dtype=np.float64)))

    def rows(self, inputs: ArrayLike) -> Rows:
        return self.scaling.rows(as_samples(inputs, self.network.input_shape))

    def _ask(self, question: questions.Question, rows: Rows, targets: Array | None = None) -> list[Array]:
        answers, largest = sweep(self.network, question, rows, targets)
        self.scaling.check(rows, largest, len(self.network.input_shape) > 1)
        return answers

    def save(self, path: str | Path) -> None:
        """Writes one safetensors file, which `load` opens."""
        from glassnet.model.storage import save  # It imports this module.

        save(self, Path(path))
