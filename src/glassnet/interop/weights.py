"""A model to and from plain arrays."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from glassnet.compute import Array
from glassnet.data.dataset import Dataset
from glassnet.data.labels import CLASSIFICATION
from glassnet.data.loading import load_dataset
from glassnet.data.magic_bytes import describe_wrong_file
from glassnet.data.readers.arrays import read_npy
from glassnet.data.reading import ReadOptions
from glassnet.data.tabular import TabularEncoder
from glassnet.errors import InputError
from glassnet.interop.dense import Pairs, activation_of, dense_layers, is_activation, named, paired, rescaled
from glassnet.interop.inputs import Inputs, inputs_of
from glassnet.model.model import Model
from glassnet.model.pretrained.source import read_weights
from glassnet.model.registry import parse
from glassnet.nn.layer import Layer
from glassnet.nn.network import Network
from glassnet.tasks import TASKS, Task
from glassnet.tasks.classification import Classification


def to_weights(model: Model) -> dict[str, Array]:
    """Copies of W1, b1, W2, b2 and so on, for `X @ W + b`. The last layer gives the logits, or a regression's values.

    X is flat images divided by `model.encoder.high`, or a table's numbers as they are.
    """
    activation_of(model.network)
    pairs = paired(model.parameters)
    (W, b), task = pairs[-1], model.task
    pairs[-1] = W * task.output_scales, b * task.output_scales + task.output_offsets
    if not isinstance(model.encoder, TabularEncoder):
        return {name: array.astype(model.network.dtype) for name, array in named(pairs).items()}
    encoder = model.encoder
    for kind, columns in (("text", encoder.texts), ("categories", encoder.categories), ("dates", encoder.cycles)):
        if name := next(iter(columns), None):
            cure = f"Train with --column {name}=drop." if encoder.texts else "Export to ONNX."
            raise InputError(f"The column {name!r} holds {kind}, but plain arrays take numbers. {cure}")
    if encoder.limit:
        raise InputError("Plain arrays cannot hold a piecewise encoding. Export to ONNX, or set piecewise=false.")
    return named(rescaled(pairs, encoder.factors, -np.array(encoder.means) * encoder.factors))


def from_weights(
    weights: Mapping[str, Any] | str | Path,
    data: Any = None,
    *,
    activation: str | Layer,
    scale: Any,
    mean: Any = 0,
    classes: Any = None,
    task: str = "",
) -> Model:
    """A model from arrays named W1, b1, W2, b2 and so on, in a dict, or an .npz or .safetensors file.

    They may also be a PyTorch `Sequential`'s dense layers under their own names: 0.weight, 0.bias and so on.

    The network was trained on (x − mean) / scale, where x is the data as stored: `scale=255` for MNIST from 0 to 1.
    Both may have a number for each input. `data`, a `Dataset` or its name or path, gives the classes and the images'
    shape or the table's columns. `classes` lists the outputs' labels, if they are not the data's in order.
    """
    pairs = paired(_read(Path(weights)) if isinstance(weights, str | PathLike) else weights)
    layer = parse("sigmoid" if activation == "logistic" else activation, Layer)
    if not is_activation(layer):
        raise InputError(f"{layer} is not an activation. Name one such as relu, sigmoid or tanh.")
    task = ReadOptions(task=task).task
    dataset = None if data is None else as_dataset(data, task)
    inputs = inputs_of(len(pairs[0][0]), dataset, scale, mean)
    kind = TASKS[task or (dataset.task if dataset else CLASSIFICATION)]
    if not kind.has_classes:
        if dataset and dataset.train.labels[0].size != len(pairs[-1][1]):
            raise InputError(f"The weights give {len(pairs[-1][1]):,} outputs, but the data has {dataset.fitted_task}.")
        return unscaled_model(kind, pairs, layer, inputs)
    if classes is None and dataset is None and len(pairs[-1][1]) == 1:
        raise InputError("One output may be a yes or no, or a quantity. Give its two classes, or task='regression'.")
    if classes is None:
        classes = dataset.classes if dataset else np.arange(len(pairs[-1][1]))
    return classifier(pairs, layer, inputs, classes)


def as_dataset(data: Any, task: str) -> Dataset:
    return data if isinstance(data, Dataset) else load_dataset(data, task=task)


def classifier(pairs: Pairs, activation: Layer, inputs: Inputs, classes: Any) -> Model:
    """One output is the second class's logit. As σ(z) = softmax(−z/2, z/2), it becomes two."""
    classes = np.array(np.asarray(classes).tolist())  # pandas gives text as objects.
    if classes.ndim != 1 or len(set(classes.tolist())) != len(classes) or len(classes) < 2:
        raise InputError(f"The classes must be a list of two or more different labels, not {classes.tolist()!r:.80}.")
    W, b = pairs[-1]
    if len(b) == 1 and len(classes) == 2:
        pairs = [*pairs[:-1], (W * [-0.5, 0.5], b * [-0.5, 0.5])]
    elif len(b) != len(classes):
        raise InputError(f"The weights give {len(b):,} outputs, but there are {len(classes):,} classes.")
    task = Classification(classes, names=inputs.schema.labels)
    return Model(_network(pairs, activation, inputs), task, inputs.encoder, schema=inputs.schema)


def unscaled_model(kind: type[Task], pairs: Pairs, activation: Layer, inputs: Inputs, *last: Layer) -> Model:
    """For a task whose targets were the labels as they are."""
    network = _network(pairs, activation, inputs, *last).with_loss(kind.default_loss)
    task = kind.unscaled(network.output_size, inputs.schema.labels)
    return Model(network, task, inputs.encoder, schema=inputs.schema)


def _network(pairs: Pairs, activation: Layer, inputs: Inputs, *last: Layer) -> Network:
    network = Network([*dense_layers([len(b) for _, b in pairs], activation), *last], inputs.shape)
    network.parameters.update(named(rescaled(pairs, inputs.factor, inputs.shift)))
    return network


def _read(path: Path) -> dict[str, Array]:
    if not path.is_file():
        raise InputError(f"There is no file of weights at {path}.")
    if path.suffix.lower() == ".safetensors":
        return read_weights(path)
    try:
        with ZipFile(path) as archive:
            members = archive.namelist()
    except BadZipFile as error:
        with path.open("rb") as file:
            found = describe_wrong_file(file.read(400)) or "damaged, or not an .npz file"
        raise InputError(f"{path} is {found}.") from error
    if not all(member.endswith(".npy") for member in members):
        raise InputError(
            f"{path} is not an .npz file, and pickles, such as PyTorch's own files, are never loaded. Save the arrays "
            "with np.savez(FILE, W1=..., b1=...), or from PyTorch with np.savez(FILE, **model.state_dict())."
        )
    return {member.removesuffix(".npy"): read_npy(path, member) for member in members}
