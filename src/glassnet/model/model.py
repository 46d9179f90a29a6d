"""A trained network that takes data in its stored units, and answers in the data's own labels."""

import math
import warnings
from dataclasses import dataclass, field, replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from glassnet import display
from glassnet.compute import Array, NamedArrays, Rows, Shape
from glassnet.data.encoder import Encoder
from glassnet.data.loading import are_pictures, samples_like, split_like
from glassnet.data.mapped import MappedImages
from glassnet.data.pixels import Perturbed
from glassnet.data.reading import ReadOptions
from glassnet.data.scaling import Scaling
from glassnet.data.schema import CATEGORY, TEXT, Schema
from glassnet.data.split import Split
from glassnet.data.table import Table
from glassnet.errors import InputError
from glassnet.model import features, storage
from glassnet.model.codes import code_position, decoder
from glassnet.model.history import History
from glassnet.nn import inference
from glassnet.nn.inputs import as_samples, check_tokens
from glassnet.nn.network import Network
from glassnet.perturb.attacks import Attack, adversarial_images
from glassnet.perturb.compatibility import check_compatible, corrupt
from glassnet.perturb.corruptions import Corruption
from glassnet.tasks import Task
from glassnet.tasks.classification import Classification
from glassnet.tasks.regression import Regression


def is_file_or_frame(data: Any) -> bool:
    return isinstance(data, str | PathLike) or hasattr(data, "columns")


@dataclass(eq=False, repr=False)
class Model:
    """A network with its task and its input encoder. For classification, `task` may be just the list of classes.

    `inputs` are one sample or many: arrays, flat or in their own shape; a data frame or dicts; a split; a file's path;
    or for images, Pillow's images or a list of paths. Results always have a row for each sample.
    """

    network: Network
    task: Task
    encoder: Encoder = field(default_factory=Scaling)
    start: dict[str, Array] = field(default_factory=dict)  # The first layer's parameters before training.
    history: History = field(default_factory=History)
    schema: Schema = field(default_factory=Schema)
    sample_shape: Shape = field(init=False)  # As stored.

    def __post_init__(self) -> None:
        network = self.network
        if not isinstance(self.task, Task):
            self.task = Classification(np.asarray(self.task).reshape(-1))
        if network.output_size != self.task.output_size:  # The loss may want other outputs, as one for two classes.
            self.task = self.task.for_loss(network.loss_function)
        if not len(self.history) and self.history.measure != self.task.measure.key:
            self.history = History(self.task.measure.key)
        self.sample_shape = self.encoder.sample_shape(network.input_shape)
        self._check_widths()

    def _check_widths(self) -> None:
        network, inputs = self.network, math.prod(self.encoder.input_shape(self.sample_shape))
        if network.output_size != self.task.output_size:
            raise InputError(
                f"The last layer, {network.layers[-1]}, gives {network.output_size} outputs, but the model needs "
                f"{self.task.output_size}, for {self.task}. End the layers with Dense(), which takes its width from "
                "the data."
            )
        if inputs != network.input_size:
            raise InputError(f"The network takes {network.input_size} inputs, but the table gives {inputs}.")

    def __repr__(self) -> str:
        return f"Model of {self.task}, for {self.encoder}\n{self.network!r}"

    def _repr_html_(self) -> str:
        return display.card(repr(self).splitlines()[0], self.network._repr_html_())

    @property
    def classes(self) -> Array:
        """Empty, unless the task is classification."""
        return self.task.class_labels

    @property
    def scaling(self) -> Encoder:
        """Another name for `encoder`."""
        return self.encoder

    @property
    def parameters(self) -> NamedArrays:
        return self.network.parameters

    @property
    def whole(self) -> "Model":
        """With the layers of any backbone that serves as its encoder put before its own, as one network."""
        if not isinstance(self.encoder, features.Features):
            return self
        return replace(self, network=self.encoder.before(self.network), encoder=self.encoder.pixels, start={})

    def head(self) -> "Model":
        """A copy of the layers after any frozen backbone, with that as its encoder. It gives the same answers.

        It keeps each sample's features, and so is quick to ask again about the same samples.
        """
        if not features.has_backbone(self.network):
            return self
        encoder, network = features.split(self.network, self.encoder)
        return replace(self, network=network, encoder=encoder, start={})

    def probabilities(self, inputs: Any) -> Array:
        """A column for each of `classes`, or for each yes/no label."""
        if not self.task.has_probabilities:
            raise InputError(f"A {self.task.name} model gives no probabilities. Use predict.")
        return self.task.probabilities(self._finite_answer(inference.probabilities, inputs)[0])

    def predict(self, inputs: Any) -> Array:
        """Each sample's most likely class, its quantity, or a row of its quantities or yes/no labels."""
        return self.task.answers(self._finite_answer(self.task.answer_query, inputs))

    def predict_with_confidence(self, inputs: Any) -> tuple[Array, Array | None]:
        """`predict`, and each answer's probability if the task has any. Memory does not grow with the classes."""
        found = self._finite_answer(self.task.answer_query, inputs)
        return self.task.answers(found), self.task.confidences(found)

    def encode(self, inputs: Any) -> Array:
        """An autoencoder's code for each image: the output of its narrowest hidden layer."""
        self._require_autoencoder("encode")
        return self.output(inputs, code_position(self.network))

    def decode(self, codes: Any) -> Array:
        """The image for each code, in the stored units. `decode(encode(images))` is `predict(images)`."""
        self._require_autoencoder("decode")
        half = decoder(self.network)
        rows = Rows(as_samples(codes, half.input_shape))
        return self.task.answers(inference.predict(half, self.task.answer_query, rows).results)

    def _require_autoencoder(self, method: str) -> None:
        if not self.task.labels_are_inputs:
            raise InputError(f"Only an autoencoder can {method}, and this is a model of {self.task}. See `output`.")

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

        A file or a data frame may hold its own labels. It gives the task's `Metrics`, such as an `Evaluation`.
        """
        if labels is not None:
            inputs = self.stored(samples)
            samples = Split(inputs, np.reshape(labels, (1, -1)) if len(inputs) == 1 else np.atleast_1d(labels))
        elif is_file_or_frame(samples):
            samples = self.read_split(samples, ReadOptions(), [])
        elif self.task.labels_are_inputs and not isinstance(samples, Split):
            samples = Split(images := self.stored(samples), images)
        elif not isinstance(samples, Split):
            raise InputError("Give evaluate a split, such as dataset.test, or inputs and their labels.")
        if self.task.labels_are_inputs:
            samples = samples.for_task(self.task)
        split = samples if under is None else self.stressed(samples, under)
        result = self.score(*self.examples(split))
        if not math.isfinite(result.loss):
            self._check_outputs(split.inputs)
        return result

    def read_split(self, data: Any, options: ReadOptions, notes: list[str]) -> Split:
        """The labelled samples in a file or a frame, read as the training data was."""
        if not self.task.labels_are_inputs:
            return split_like(data, self.schema, self.sample_shape, options, notes)
        images = samples_like(data, self.schema, self.sample_shape, options, notes).inputs
        return Split(images, images)

    def stressed(self, samples: Split, under: Corruption | Attack, seed: int = 0, transfer: bool = False) -> Split:
        """A corrupted copy, which is the same for every model, or one attacked against this model. In stored units.

        Set `transfer` if the attacked samples are meant for another model.
        """
        if not isinstance(under, Corruption | Attack):
            raise InputError(f"under is a corruption or an attack, such as Noise(10) or PGD(0.1), not {under!r:.60}.")
        check_compatible(under, self.encoder, self.sample_shape, self.task)
        if self.task.labels_are_inputs:  # Before the damage, so that the labels are the clean images.
            samples = samples.for_task(self.task)
        inputs = self.stored(samples.inputs)
        if self.encoder.has_columns:
            return Split(corrupt(under, inputs, self.encoder, seed, "test"), samples.labels)  # type: ignore[arg-type]
        self.output(inputs[:100], -1)  # Noise would hide a wrong scale or background.
        if isinstance(under, Attack):
            true = self.targets(samples.labels)
            images = adversarial_images(self.network, under, self.rows(inputs), true, seed, transfer)
            images *= self.encoder.high
            images = images.view(Perturbed)
        else:
            images = corrupt(under, inputs.reshape(-1, *self.sample_shape), self.encoder, seed, "test")
        return Split(images.reshape(samples.inputs.shape), samples.labels)

    def targets(self, labels: Array) -> Array:
        """The labels as the network learns them."""
        return self.task.targets(labels)

    def examples(self, split: Split, for_training: bool = False) -> tuple[Rows, Array]:
        """The network's inputs, and their targets."""
        return self.rows(split.inputs), self.targets(split.labels)

    def answer_text(self, answer: Any, digits: int = 4) -> str:
        """One sample's label or answer. A quantity has the unit that its column had, such as kg or %."""
        if self.task.has_probabilities or self.task.labels_are_inputs:
            return self.task.answer_text(answer, digits)
        values = zip(np.ravel(answer).tolist(), self.task.output_names, strict=True)
        return "; ".join(display.quantity(value, self.schema.units.get(name, ""), digits) for value, name in values)

    def text_sample(self) -> str:
        """Some text that it writes, to show how far training has come. Only a language model has any."""
        return ""

    def score(self, rows: Rows, true: Array) -> Any:
        """`evaluate` for `rows` and their `targets`. It returns a loss that is not finite, for training to report."""
        losses, found = self._ask(self.task.metrics_query, rows, true)
        return self.task.metrics(true, found, float(losses.mean(dtype=np.float64)))

    def stored(self, inputs: Any) -> Any:
        """Whatever a caller passes, as flat rows in the stored units, or as a `Table`."""
        if type(inputs) is np.ndarray and not self.schema.kinds:  # The usual call, for which microseconds count.
            return as_samples(inputs, self.sample_shape)
        if isinstance(inputs, Split):
            inputs = inputs.inputs
        if self._needs_reading(inputs):
            inputs = samples_like(inputs, self.schema, self.sample_shape).inputs
            for doubt in self.encoder.unseen(inputs):
                warnings.warn(doubt, stacklevel=4)
        if isinstance(inputs, Table) and self.encoder.has_columns:
            return inputs
        if isinstance(inputs, MappedImages):
            return inputs.reshape(-1, as_samples(inputs[:1], self.sample_shape).shape[1])
        rows = as_samples(inputs, self.sample_shape)
        return rows.view(Perturbed) if isinstance(inputs, Perturbed) else rows

    def _needs_reading(self, inputs: Any) -> bool:
        """Whether these are a file, pictures, or a table's cells that must be matched to the model's columns."""
        if isinstance(inputs, str | PathLike) or (len(self.sample_shape) > 1 and are_pictures(inputs)):
            return True
        if not self.schema.kinds or isinstance(inputs, Table | MappedImages):
            return False
        if hasattr(inputs, "columns") or hasattr(inputs, "items") or np.asarray(inputs).dtype.kind not in "buif":
            return True
        if not self.encoder.has_columns:
            return False
        return bool(self.schema.named(CATEGORY, TEXT)) or np.shape(inputs)[-1:] != self.sample_shape

    def rows(self, inputs: Any) -> Rows:
        stored = self.stored(inputs)
        if self.schema.is_on_black and len(self.sample_shape) > 1 and type(stored) is not Perturbed:
            self.encoder.check_background(stored, self.sample_shape)
        if self.network.takes == "tokens":
            check_tokens(stored, self.network.token_count)
        return self.encoder.rows(stored)

    def _finite_answer(self, query: inference.Query, inputs: Any) -> list[Array]:
        found = self._ask(query, self.rows(inputs))
        last = found[-1]
        if not (math.isfinite(last.item()) if last.size == 1 else _is_finite(last)):
            self._check_outputs(inputs)
            raise InputError(f"{self.network.loss_function} turns finite outputs into a NaN or an infinity.")
        return found

    def _check_outputs(self, inputs: Any) -> None:
        """Raises if the last layer's output is not finite, and names the layer at which that began."""
        stored = self.stored(inputs)
        is_finite = np.isfinite(self.output(stored, -1)).reshape(len(stored), -1).all(axis=1)
        if is_finite.all():
            return
        row = int(is_finite.argmin())
        outputs = inference.predict(self.network, inference.outputs, self.encoder.rows(stored[row : row + 1])).results
        position = next((number for number, each in enumerate(outputs) if not np.isfinite(each).all()), -1)
        raise InputError(
            f"The layer {self.network.bound_layers[position].layer} gives a NaN or an infinity for the sample at row "
            f"{row}, so the model has no answer. Check that layer's equation and weights: "
            "model.outputs(sample) shows every layer."
        )

    def _ask(self, query: inference.Query, rows: Rows, targets: Array | None = None) -> list[Array]:
        answers, largest, _ = inference.predict(self.network, query, rows, targets)
        self.encoder.check(rows, largest, len(self.network.input_shape) > 1)
        return answers

    def save(self, path: str | Path) -> None:
        """Writes one safetensors file, which `load` opens."""
        whole = self.whole
        storage.write(Path(path), storage.Contents(whole.network, self.task, whole.encoder, self.schema, whole.start))


def _is_finite(values: Array) -> bool:
    """argmax and argmin stop at a NaN, and on a few numbers they are quicker than np.isfinite."""
    return math.isfinite(values.item(values.argmax())) and math.isfinite(values.item(values.argmin()))


class Regressor(Model):
    """A model of quantities, for a network that you trained by hand: its answers are the outputs as they are."""

    def __init__(self, network: Network, task: Task | None = None, **parts: Any) -> None:
        task = task or Regression.unscaled(network.output_size)
        super().__init__(network, task.for_loss(network.loss_function), **parts)
