"""A model as one file."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.checks import check_number
from glassnet.data.labels import Quantity
from glassnet.data.scaling import Scaling
from glassnet.data.schema import INPUT_KINDS, Schema
from glassnet.data.tabular import TabularEncoder
from glassnet.errors import InputError
from glassnet.model import tensors
from glassnet.model.model import Model
from glassnet.model.registry import Plugins, describe, parse
from glassnet.model.regression import Regressor
from glassnet.model.typed import restored
from glassnet.nn.layer import Layer
from glassnet.nn.losses import Loss
from glassnet.nn.network import Network

FILE_NAME = "model.safetensors"
_START = "start."


def save(model: Model, path: Path) -> None:
    network = model.network
    description = {
        "layers": [describe(layer) for layer in network.layers],
        "loss": describe(network.loss_function),
        "input_shape": network.input_shape,
        "dtype": network.dtype.name,
        "classes": model.classes.tolist(),
        "scaling": asdict(model.scaling),
        "schema": asdict(model.schema),
        "quantity": asdict(model.quantity) if isinstance(model, Regressor) else None,
    }
    arrays = {
        **network.parameters,
        **network.statistics,
        **{_START + name: array for name, array in model.start.items()},
    }
    tensors.write(path, "model", arrays, description)


def load(path: str | Path, plugins: Plugins = ()) -> Model:
    """Opens a model file, or a run folder's. `plugins` are the classes of any layers of your own, or their files."""
    path = Path(path)
    if path.is_dir() and not (path / FILE_NAME).exists():
        raise InputError(f"{path} holds no {FILE_NAME}. If its training was stopped, finish it with --resume.")
    path = path / FILE_NAME if path.is_dir() else path
    arrays, description = tensors.read(path, "model")
    try:
        layers = [parse(text, Layer, plugins) for text in description["layers"]]
        loss = parse(description["loss"], Loss, plugins)
        network = Network(layers, description["input_shape"], loss, dtype=description["dtype"], values=arrays)
        start = {name.removeprefix(_START): array for name, array in arrays.items() if name.startswith(_START)}
        return _model(network, start, description)
    except InputError as error:
        raise InputError(f"Cannot open {path}. {error}") from error
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"{path} is damaged: its description does not fit its arrays ({error!r}).") from error


def _model(network: Network, start: dict[str, Any], description: dict[str, Any]) -> Model:
    saved = description["scaling"]
    scaling: TabularEncoder | Scaling
    if "names" in saved:
        scaling = restored(TabularEncoder, saved)
    else:
        check_number("The scale", saved["high"], zero=False)
        scaling = restored(Scaling, saved)
    schema = restored(Schema, description.get("schema", {}))  # Format 1 has neither this nor a quantity.
    if isinstance(scaling, TabularEncoder) and schema.kinds and tuple(schema.named(*INPUT_KINDS)) != scaling.names:
        raise ValueError("The columns are not those that were standardised")
    if quantity := description.get("quantity"):
        return Regressor(network, scaling=scaling, start=start, schema=schema, quantity=restored(Quantity, quantity))
    classes = np.array(description["classes"])
    if classes.dtype.kind not in "buifU":
        raise TypeError("The classes are not all numbers or text")
    return Model(network, classes, scaling, start, schema=schema)
