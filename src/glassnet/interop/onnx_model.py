"""A whole model as ONNX: from the stored units, through the network, to the data's own labels."""

import json
from dataclasses import asdict
from importlib.metadata import version
from typing import Any, cast

import numpy as np
from onnx import ModelProto, TensorProto, helper

from glassnet.data.cycles import CYCLES, DAY
from glassnet.data.encoder import Unscaled
from glassnet.data.piecewise import PiecewiseEncoder
from glassnet.data.scaling import Scaling
from glassnet.data.tabular import BIN_HEIGHT, FURTHEST, TabularEncoder
from glassnet.data.tokenizers import Characters, Subwords
from glassnet.errors import InputError
from glassnet.interop.onnx_layers import Graph, logits
from glassnet.model.model import Model
from glassnet.nn.losses import Loss
from glassnet.nn.more_losses import BinaryCrossEntropy, MeanSquaredError
from glassnet.tasks.classification import BinaryClassification, Classification
from glassnet.tasks.multilabel import THRESHOLD, MultiLabel
from glassnet.tasks.reconstruction import Reconstruction
from glassnet.tasks.regression import Regression
from glassnet.tasks.text import NextToken

OPSET, IR_VERSION = 13, 7  # Those of ONNX 1.8.
ML_DOMAIN = "ai.onnx.ml"
MOST_PARAMETERS = 500_000_000  # An ONNX file holds under 2 GB.

Ports = list[Any]
Facts = dict[str, Any]  # For the file's metadata.

_PREDICTIONS = {
    Loss.prediction: "Softmax",
    BinaryCrossEntropy.prediction: "Sigmoid",
    MeanSquaredError.prediction: "Identity",
}


def to_onnx(model: Model) -> ModelProto:
    if model.parameters.count > MOST_PARAMETERS:
        raise InputError(f"{model.parameters.count:,} parameters are more than ONNX's limit of {MOST_PARAMETERS:,}.")
    if type(model.encoder) not in _INPUTS or type(model.task) not in _OUTPUTS:
        raise InputError(f"A model of {model.task}, for {model.encoder}, cannot be exported to ONNX.")
    graph = Graph()
    inputs, rows, facts = _INPUTS[type(model.encoder)](graph, model)
    outputs, output_facts = _OUTPUTS[type(model.task)](graph, model, logits(graph, model.network, rows))
    facts |= output_facts
    opsets = {"": OPSET} | ({ML_DOMAIN: 1} if facts.get("categories") else {})
    written = helper.make_model(
        helper.make_graph(graph.nodes, "glassnet", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*each) for each in opsets.items()],
        ir_version=IR_VERSION,
        producer_name="glassnet",
        producer_version=version("glassnet"),
    )
    helper.set_model_props(written, {name: json.dumps(value, ensure_ascii=False) for name, value in facts.items()})
    return written


def _port(name: str, kind: int, *sample_shape: int) -> Any:
    return helper.make_tensor_value_info(name, kind, ["batch", *sample_shape])


def _scaled(graph: Graph, model: Model) -> tuple[Ports, str, Facts]:
    inputs, high = [_port("inputs", TensorProto.FLOAT, *model.sample_shape)], model.encoder.high
    return inputs, graph("Mul", graph("Flatten", "inputs"), 1 / high), {"scale": high}


def _tokens(graph: Graph, model: Model) -> tuple[Ports, str, Facts]:
    inputs = [_port("inputs", TensorProto.INT64, *model.sample_shape)]
    return inputs, graph("Cast", "inputs", to=TensorProto.FLOAT), asdict(cast(Characters, model.encoder))


def _table(graph: Graph, model: Model) -> tuple[Ports, str, Facts]:
    """Numbers come as float64, so that a large one keeps its digits until its mean is taken off."""
    columns, inputs, parts = cast(TabularEncoder, model.encoder), [], []
    if name := next(iter(columns.texts), None):
        raise InputError(f"The column {name!r} holds text, which ONNX cannot hash. Train with --column {name}=drop.")
    if columns.means:
        inputs.append(_port("inputs", TensorProto.DOUBLE, len(columns.number_places)))
        parts += _number_inputs(graph, columns)
    if columns.categories:
        inputs.append(_port("categories", TensorProto.STRING, len(columns.categories)))
    for place, words in enumerate(columns.categories.values()):
        column = graph("Gather", "categories", np.array(place, np.int64), axis=1)
        parts.append(_one_hot(graph, column, words))
    numbers = [name for name in columns.names if name not in columns.categories]
    facts: Facts = {"numbers": numbers, "categories": columns.categories}
    return inputs, graph("Concat", *parts, axis=1), facts | ({"dates": list(columns.cycles)} if columns.cycles else {})


def _number_inputs(graph: Graph, columns: TabularEncoder) -> list[str]:
    """The standardised numbers, any flags of empty cells, and any bins."""
    numbers = graph("Concat", "inputs", *_cycles(graph, columns), axis=1) if columns.phases else "inputs"
    Z = graph("Mul", graph("Sub", numbers, np.array(columns.means)), columns.factors)
    Z = graph("Cast", Z, to=TensorProto.FLOAT)
    is_empty = graph("IsNaN", Z)
    Z = graph("Clip", graph("Where", is_empty, 0.0, Z), -FURTHEST, FURTHEST)
    parts = [Z]
    if columns.limit:
        squares = graph("Pow", graph("Div", Z, columns.limit), 2.0)
        parts = [graph("Div", Z, graph("Sqrt", graph("Add", squares, 1.0)))]
    if columns.flagged:
        flags = graph("Cast", is_empty, to=TensorProto.FLOAT)
        parts.append(graph("Gather", flags, np.array(columns.flagged, np.int64), axis=1))
    if columns.bin_means:
        owners, starts, slopes = columns.bins
        ramps = graph("Clip", graph("Mul", graph("Sub", graph("Gather", Z, owners, axis=1), starts), slopes), 0.0, 1.0)
        parts.append(graph("Mul", graph("Sub", ramps, np.array(columns.bin_means, np.float32)), BIN_HEIGHT))
    return parts


def _cycles(graph: Graph, columns: TabularEncoder) -> list[str]:
    """The dates' phases, their sines and their cosines, as in `cycles.phase`."""
    places = np.searchsorted(columns.number_places, [place for place, _ in columns.phases]).astype(np.int64)
    units, lengths, starts = np.array([CYCLES[name] for _, name in columns.phases], float).T
    seconds = graph("Round", graph("Mul", graph("Gather", "inputs", places, axis=1), np.array(DAY, float)))
    # Whole units, since Floor has no float64 form in every runtime.
    whole = graph("Round", graph("Div", graph("Sub", seconds, (units - 1) / 2), units))
    remainders = graph("Mod", graph("Add", whole, starts), lengths, fmod=1)  # Before 1970, these are negative.
    phases = graph("Div", graph("Mod", graph("Add", remainders, lengths), lengths, fmod=1), lengths)
    angles = graph("Mul", graph("Cast", phases, to=TensorProto.FLOAT), 2 * np.pi)
    return [phases, *(graph("Cast", graph(wave, angles), to=TensorProto.DOUBLE) for wave in ("Sin", "Cos"))]


def _one_hot(graph: Graph, column: str, words: tuple[str, ...]) -> str:
    """As in the model, True and TRUE are the category true."""
    others = {spell(word): word for word in words if word in ("true", "false") for spell in (str.title, str.upper)}
    ones = graph("OneHotEncoder", column, domain=ML_DOMAIN, cats_strings=[*words, *others], zeros=1)
    if not others:
        return ones
    return graph("MatMul", ones, np.equal.outer([*words, *others.values()], words).astype(np.float32))


def _prediction(graph: Graph, model: Model, Z: str, **output: str) -> str:
    loss = model.network.loss_function
    if type(loss).prediction not in _PREDICTIONS:
        raise InputError(f"The loss {loss} has a prediction of its own, so it cannot be exported to ONNX.")
    return graph(_PREDICTIONS[type(loss).prediction], Z, **output)


def _classes(graph: Graph, model: Model, Z: str) -> tuple[Ports, Facts]:
    if model.task.has_class_logits:
        Y = _prediction(graph, model, Z, output="probabilities")
    else:
        second = _prediction(graph, model, Z)
        Y = graph("Concat", graph("Sub", 1.0, second), second, axis=1, output="probabilities")
    classes = model.classes.astype(object) if model.classes.dtype.kind == "U" else model.classes
    graph("Gather", classes, graph("ArgMax", Y, axis=1, keepdims=0), output="labels")
    ports = [
        _port("probabilities", TensorProto.FLOAT, len(classes)),
        _port("labels", helper.np_dtype_to_tensor_dtype(classes.dtype)),
    ]
    return ports, {"classes": model.classes.tolist()}


def _next_tokens(graph: Graph, model: Model, Z: str) -> tuple[Ports, Facts]:
    shape = model.network.logits_shape
    graph("Reshape", Z, np.array([-1, *shape], np.int64), output="logits")
    return [_port("logits", TensorProto.FLOAT, *shape)], {}


def _yes_or_no(graph: Graph, model: Model, Z: str) -> tuple[Ports, Facts]:
    Y, names = _prediction(graph, model, Z, output="probabilities"), model.task.output_names
    graph("Cast", graph("Greater", Y, THRESHOLD), to=TensorProto.INT64, output="labels")
    ports = [_port("probabilities", TensorProto.FLOAT, len(names)), _port("labels", TensorProto.INT64, len(names))]
    return ports, {"outputs": names}


def _quantities(graph: Graph, model: Model, Z: str) -> tuple[Ports, Facts]:
    task = model.task
    shape = [task.output_size] if task.output_size > 1 else []
    values = graph("Cast", graph("Reshape", Z, np.array([-1, *shape], np.int64)), to=TensorProto.DOUBLE)
    graph("Add", graph("Mul", values, task.output_scales), task.output_offsets, output="values")
    return [_port("values", TensorProto.DOUBLE, *shape)], {"outputs": task.output_names} if shape else {}


def _images(graph: Graph, model: Model, Z: str) -> tuple[Ports, Facts]:
    task = cast(Reconstruction, model.task)
    pixels = graph("Clip", _prediction(graph, model, Z), 0.0, 1.0)
    stored = graph("Add", graph("Mul", pixels, task.white - task.black), task.black)
    graph("Reshape", stored, np.array([-1, *task.shape], np.int64), output="images")
    return [_port("images", TensorProto.FLOAT, *task.shape)], {}


# An encoder or a task that is not here is refused by name.
_INPUTS = {
    Scaling: _scaled,
    Unscaled: _scaled,
    TabularEncoder: _table,
    PiecewiseEncoder: _table,
    Characters: _tokens,
    Subwords: _tokens,
}
_OUTPUTS = {
    Classification: _classes,
    BinaryClassification: _classes,
    MultiLabel: _yes_or_no,
    Regression: _quantities,
    Reconstruction: _images,
    NextToken: _next_tokens,
}
