"""A trained network that takes data in its stored units, and answers in the data's own labels."""

import math
import warnings
from dataclasses import dataclass, field
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from glassnet import display
from glassnet.checks import check_finite
from glassnet.compute import Array, NamedArrays, Rows, Shape
from glassnet.data.loading import samples_like, split_like
from glassnet.data.pixels import Perturbed
from glassnet.data.reading import Reading
from glassnet.data.scaling import Scaling
from glassnet.data.schema import CATEGORY, DATE, TEXT, Schema
from glassnet.data.split import Split
from glassnet.data.table import Table
from glassnet.data.tabular import TabularEncoder
from glassnet.errors import InputError
from glassnet.model.history import History
from glassnet.model.stress import attacked
from glassnet.nn import inference
from glassnet.nn.inputs import as_samples
from glassnet.nn.network import Network
from glassnet.perturb.attacks import Attack
from glassnet.perturb.corruptions import Corruption
from glassnet.perturb.suiting import check_suits, corrupt
from glassnet.tasks.classification import Evaluation, class_numbers


def is_file_or_frame(data: Any) -> bool:
    return isinstance(data, str | PathLike) or hasattr(data, "columns")


@dataclass(eq=False, repr=False)
class Model:
    """`inputs` are one sample or many: arrays, flat or in their own shape; a data frame or dicts; or a file's path.

    Results always have a row for each sample.
    """

    network: Network
    classes: Array
    scaling: Scaling | TabularEncoder = field(default_factory=Scaling)
    start: dict[str, Array] = field(default_factory=dict)  # The first layer's parameters before training.
    history: History = field(default_factory=History)
    schema: Schema = field(default_factory=Schema)

    is_regression: ClassVar[bool] = False

    def __post_init__(self) -> None:
        self.classes = np.asarray(self.classes).reshape(-1)
        self._check_widths(len(self.classes), f"there are {len(self.classes)} classes")

    def _check_widths(self, outputs: int, reason: str) -> None:
        network = self.network
        if network.output_size != outputs:
            raise InputError(
                f"The last layer, {network.layers[-1]}, gives {network.output_size} outputs, but {reason}. "
                "End the layers with Dense(), which takes its width from the data."
            )
        if isinstance(self.scaling, TabularEncoder) and len(self.scaling.input_names) != network.input_size:
            raise InputError(
                f"The network takes {network.input_size} inputs, but the table gives {len(self.scaling.input_names)}."
            )

    def __repr__(self) -> str:
        return f"Model of {len(self.classes)} classes, for {self.scaling}\n{self.network!r}"

    def _repr_html_(self) -> str:
        return display.card(repr(self).splitlines()[0], self.network._repr_html_())

    @property
    def sample_shape(self) -> Shape:
        """As stored."""
        return (len(self.scaling.names),) if isinstance(self.scaling, TabularEncoder) else self.network.input_shape

    @property
    def parameters(self) -> NamedArrays:
        return self.network.parameters

    def probabilities(self, inputs: Any) -> Array:
        """A column for each of `classes`."""
        return self._finite_answer(inference.probabilities, inputs)

    def predict(self, inputs: Any) -> Array:
        """The most likely label of each sample."""
        return self.classes.take(self.probabilities(inputs).argmax(axis=1))

    def outputs(self, inputs: Any) -> list[Array]:
        """Every layer's output. The last is the logits."""
        return self._ask(inference.outputs, self.rows(inputs))

    def output(self, inputs: Any, position: int) -> Array:
        """The output of `network.bound_layers[position]` alone, which takes far less memory."""
        count = len(self.network.bound_layers)
        if not isinstance(position, Integral) or not -count <= position < count:
            raise InputError(f"The position must be that of one of the {count} layers, not {position}.")
        return self._ask(inference.output(position), self.rows(inputs))[0]

    def evaluate(self, samples: Split | Any, labels: Any = None, under: Corruption | Attack | None = None) -> Any:
        """Scores a split, such as `dataset.test`, or inputs with their labels. `under` corrupts or attacks them.

        A file or a data frame may hold its own labels. It gives an `Evaluation`, or for regression `Residuals`.
        """
        if labels is not None:
            samples = Split(self.stored(samples), np.atleast_1d(labels))
        elif is_file_or_frame(samples):
            samples = split_like(samples, self.schema, self.sample_shape, Reading(), [])
        elif not isinstance(samples, Split):
            raise InputError("Give evaluate a split, such as dataset.test, or inputs and their labels.")
        split = samples if under is None else self.stressed(samples, under)
        result = self.score(self.rows(split.inputs), self.targets(split.labels))
        if not math.isfinite(result.loss):
            self._check_outputs(split.inputs)
        return result

    def stressed(self, samples: Split, under: Corruption | Attack, seed: int = 0, transfer: bool = False) -> Split:
        """A corrupted copy, which is the same for every model, or one attacked against this model. In stored units.

        Set `transfer` if the attacked samples are meant for another model.
        """
        check_suits(under, self.scaling, self.sample_shape, self.is_regression)
        inputs = self.stored(samples.inputs)
        if isinstance(self.scaling, TabularEncoder):
            return Split(corrupt(under, inputs, self.scaling, seed, "test"), samples.labels)  # type: ignore[arg-type]
        self.output(inputs[:100], -1)  # Noise would hide a wrong scale or background.
        if isinstance(under, Attack):
            images = attacked(self.network, under, self.rows(inputs), self.targets(samples.labels), seed, transfer)
            images *= self.scaling.high
            images = images.view(Perturbed)
        else:
            images = corrupt(under, inputs.reshape(-1, *self.sample_shape), self.scaling, seed, "test")
        return Split(images.reshape(samples.inputs.shape), samples.labels)

    def targets(self, labels: Array) -> Array:
        """The labels as the network learns them."""
        return class_numbers(labels, self.classes)

    def score(self, rows: Rows, true: Array) -> Any:
        """`evaluate` for `rows` and their `targets`. It returns a loss that is not finite, for training to report."""
        losses, predicted = self._ask(inference.losses_and_classes, rows, true)
        return Evaluation(self.classes, true, predicted[:, 0], float(losses.mean(dtype=np.float64)))

    def stored(self, inputs: Any) -> Any:
        """Whatever a caller passes, as flat rows in the stored units, or as a `Table`."""
        if self._needs_reading(inputs):
            inputs = samples_like(inputs, self.schema, self.sample_shape).inputs
            for doubt in self.scaling.unseen(inputs):
                warnings.warn(doubt, stacklevel=4)
        if not isinstance(self.scaling, TabularEncoder):
            rows = as_samples(inputs, self.network.input_shape)
            return rows.view(Perturbed) if isinstance(inputs, Perturbed) else rows
        if not isinstance(inputs, Table):
            inputs = as_samples(inputs, self.sample_shape)
            check_finite(inputs, "inputs")
        return inputs

    def _needs_reading(self, inputs: Any) -> bool:
        """Whether these are a file, or a table's cells that must be matched to the model's columns."""
        if isinstance(inputs, str | PathLike):
            return True
        if not self.schema.kinds or isinstance(inputs, Table):
            return False
        if hasattr(inputs, "columns") or hasattr(inputs, "items") or np.asarray(inputs).dtype.kind not in "buif":
            return True
        is_table = isinstance(self.scaling, TabularEncoder)
        return is_table and (
            bool(self.schema.named(CATEGORY, DATE, TEXT)) or np.shape(inputs)[-1:] != self.sample_shape
        )

    def rows(self, inputs: Any) -> Rows:
        stored = self.stored(inputs)
        if self.schema.is_on_black and not isinstance(stored, Perturbed):
            self.scaling.check_background(stored, self.network.input_shape)
        return self.scaling.rows(stored)

    def _finite_answer(self, query: inference.Query, inputs: Any) -> Array:
        answer = self._ask(query, self.rows(inputs))[0]
        # Both stop at a NaN, and on one sample they are quicker than np.isfinite.
        if not math.isfinite(answer.item(answer.argmax())) or not math.isfinite(answer.item(answer.argmin())):
            self._check_outputs(inputs)
            raise InputError(f"{self.network.loss_function} turns finite outputs into a NaN or an infinity.")
        return answer

    def _check_outputs(self, inputs: Any) -> None:
        """Raises if the last layer's output is not finite, and names the layer at which that began."""
        stored = self.stored(inputs)
        is_finite = np.isfinite(self.output(stored, -1)).reshape(len(stored), -1).all(axis=1)
        if is_finite.all():
            return
        row = int(is_finite.argmin())
        outputs = inference.predict(self.network, inference.outputs, self.scaling.rows(stored[row : row + 1])).results
        position = next((number for number, each in enumerate(outputs) if not np.isfinite(each).all()), -1)
        raise InputError(
            f"The layer {self.network.bound_layers[position].layer} gives a NaN or an infinity for the sample at row "
            f"{row}, so the model has no answer. Check that layer's equation and weights: "
            "model.outputs(sample) shows every layer."
        )

    def _ask(self, query: inference.Query, rows: Rows, targets: Array | None = None) -> list[Array]:
        answers, largest, _ = inference.predict(self.network, query, rows, targets)
        self.scaling.check(rows, largest, len(self.network.input_shape) > 1)
        return answers

    def save(self, path: str | Path) -> None:
        """Writes one safetensors file, which `load` opens."""
        from glassnet.model.storage import save  # It imports this module.

        save(self, Path(path))
