"""The parts of a model as one safetensors file."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from glassnet.compute import Array
from glassnet.data.dataset import ENCODERS
from glassnet.data.encoder import Encoder
from glassnet.data.schema import INPUT_KINDS, Schema
from glassnet.errors import InputError
from glassnet.model import tensors
from glassnet.model.registry import Plugins, Prefixed, describe, parse
from glassnet.nn.layer import Layer
from glassnet.nn.losses import Loss
from glassnet.nn.network import Network
from glassnet.tasks import TASKS, Task

Kind = TypeVar("Kind")

FILE_NAME = "model.safetensors"
_START = "start."


class Contents(NamedTuple):
    network: Network
    task: Task
    encoder: Encoder
    schema: Schema
    start: dict[str, Array]


def write(path: Path, contents: Contents) -> None:
    network = contents.network
    description = {
        "layers": [describe(layer) for layer in network.layers],
        "loss": describe(network.loss_function),
        "input_shape": network.input_shape,
        "dtype": network.dtype.name,
        "task": [contents.task.name, _fields(contents.task)],
        "encoder": [contents.encoder.name, _fields(contents.encoder)],
        "schema": asdict(contents.schema),
    }
    start = {_START + name: array for name, array in contents.start.items()}
    tensors.write(path, "model", {**network.parameters, **network.statistics, **start}, description)


@contextmanager
def opened(path: Path, plugins: Plugins) -> Iterator[Contents]:
    """A model file's contents, or a run folder's. An error in putting them together names the file."""
    if path.is_dir() and not (path / FILE_NAME).exists():
        raise InputError(f"{path} holds no {FILE_NAME}. If its training was stopped, finish it with --resume.")
    path = path / FILE_NAME if path.is_dir() else path
    arrays, description = tensors.read(path, "model")
    try:
        yield _contents(arrays, description, Prefixed(plugins))
    except InputError as error:
        raise InputError(f"Cannot open {path}. {error}") from error
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"{path} is damaged: its description does not fit its arrays ({error!r}).") from error


def _contents(arrays: dict[str, Array], description: dict[str, Any], plugins: Plugins) -> Contents:
    layers = [parse(text, Layer, plugins) for text in description["layers"]]
    loss = parse(description["loss"], Loss, plugins)
    network = Network(layers, description["input_shape"], loss, dtype=description["dtype"], values=arrays)
    (task_name, task_fields), (encoder_name, encoder_fields) = description["task"], description["encoder"]
    encoder, schema = _restored(ENCODERS[encoder_name], encoder_fields), _restored(Schema, description["schema"])
    if encoder.has_columns and schema.kinds and schema.named(*INPUT_KINDS) != encoder.column_names(network.input_size):
        raise ValueError("The columns are not those that were standardised")
    start = {name.removeprefix(_START): array for name, array in arrays.items() if name.startswith(_START)}
    return Contents(network, _restored(TASKS[task_name], task_fields), encoder, schema, start)


def _fields(part: Any) -> dict[str, Any]:
    values = {field.name: getattr(part, field.name) for field in fields(part)}
    return {name: value.tolist() if isinstance(value, np.ndarray) else value for name, value in values.items()}


def _restored(kind: type[Kind], saved: dict[str, Any]) -> Kind:
    """A dataclass from saved JSON, with each field's type checked."""
    hints = get_type_hints(kind)
    return kind(**{name: _as(hints[name], value) for name, value in saved.items()})


def _as(hint: Any, value: Any) -> Any:
    if hint == Array:
        if (array := np.array(value)).ndim != 1 or array.dtype.kind not in "buifU":
            raise TypeError(f"{value!r:.40} is no list of numbers or of text")
        return array
    if get_origin(hint) is tuple and isinstance(value, list):
        return tuple(_as(get_args(hint)[0], each) for each in value)
    if get_origin(hint) is dict and isinstance(value, dict):
        return {name: _as(get_args(hint)[1], each) for name, each in value.items()}
    if hint is float and type(value) in (int, float) and math.isfinite(value):
        return float(value)
    if hint is not float and type(value) is hint:
        return value
    raise TypeError(f"{value!r:.40} is no {hint.__name__}")
