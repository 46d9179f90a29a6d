"""A whole model as ONNX: from the stored units, through the network, to the data's own labels."""

import json
from importlib.metadata import version
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper

from glassnet.data.tabular import FURTHEST, TabularEncoder
from glassnet.errors import InputError
from glassnet.interop.inputs import standardising
from glassnet.interop.onnx_layers import Graph, logits
from glassnet.model.model import Model
from glassnet.model.regression import Regressor
from glassnet.nn.losses import Loss
from glassnet.nn.more_losses import BinaryCrossEntropy, MeanSquaredError

OPSET, IR_VERSION = 13, 7  # Those of ONNX 1.8.
ML_DOMAIN = "ai.onnx.ml"
MOST_PARAMETERS = 500_000_000  # An ONNX file holds under 2 GB.

_PREDICTIONS = {
    Loss.prediction: "Softmax",
    BinaryCrossEntropy.prediction: "Sigmoid",
    MeanSquaredError.prediction: "Identity",
}


def to_onnx(model: Model) -> ModelProto:
    if model.parameters.count > MOST_PARAMETERS:
        raise InputError(f"{model.parameters.count:,} parameters are more than ONNX's limit of {MOST_PARAMETERS:,}.")
    graph, scaling = Graph(), model.scaling
    facts: dict[str, Any]
    if isinstance(scaling, TabularEncoder):
        inputs, rows = _table(graph, scaling)
        numbers = [name for name in scaling.names if name not in scaling.categories]
        facts = {"numbers": numbers, "categories": scaling.categories}
    else:
        inputs = [_port("inputs", TensorProto.FLOAT, *model.sample_shape)]
        rows, facts = graph("Mul", graph("Flatten", "inputs"), 1 / scaling.high), {"scale": scaling.high}
    Z = logits(graph, model.network, rows)
    if isinstance(model, Regressor):
        outputs = _quantity(graph, model, Z)
    else:
        outputs = _classes(graph, model, Z)
        facts["classes"] = model.classes.tolist()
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


def _table(graph: Graph, columns: TabularEncoder) -> tuple[list[Any], str]:
    """Numbers come as float64, so that a large one keeps its digits until its mean is taken off."""
    inputs, parts = [], []
    if columns.means:
        inputs.append(_port("inputs", TensorProto.DOUBLE, len(columns.means)))
        means, factors = standardising(columns)
        X = graph("Cast", graph("Mul", graph("Sub", "inputs", means), factors), to=TensorProto.FLOAT)
        parts.append(graph("Clip", graph("Where", graph("IsNaN", X), 0.0, X), -FURTHEST, FURTHEST))
    if columns.categories:
        inputs.append(_port("categories", TensorProto.STRING, len(columns.categories)))
    for place, words in enumerate(columns.categories.values()):
        column = graph("Gather", "categories", np.array(place, np.int64), axis=1)
        parts.append(_one_hot(graph, column, words))
    return inputs, graph("Concat", *parts, axis=1)


def _one_hot(graph: Graph, column: str, words: tuple[str, ...]) -> str:
    """As in the model, True and TRUE are the category true."""
    others = {spell(word): word for word in words if word in ("true", "false") for spell in (str.title, str.upper)}
    ones = graph("OneHotEncoder", column, domain=ML_DOMAIN, cats_strings=[*words, *others], zeros=1)
    if not others:
        return ones
    return graph("MatMul", ones, np.equal.outer([*words, *others.values()], words).astype(np.float32))


def _classes(graph: Graph, model: Model, Z: str) -> list[Any]:
    loss = model.network.loss_function
    if type(loss).prediction not in _PREDICTIONS:
        raise InputError(f"The loss {loss} has a prediction of its own, so it cannot be exported to ONNX.")
    Y = graph(_PREDICTIONS[type(loss).prediction], Z, output="probabilities")
    classes = model.classes.astype(object) if model.classes.dtype.kind == "U" else model.classes
    graph("Gather", classes, graph("ArgMax", Y, axis=1, keepdims=0), output="labels")
    return [
        _port("probabilities", TensorProto.FLOAT, len(classes)),
        _port("labels", helper.np_dtype_to_tensor_dtype(classes.dtype)),
    ]


def _quantity(graph: Graph, model: Regressor, Z: str) -> list[Any]:
    values = graph("Cast", graph("Reshape", Z, np.array([-1], np.int64)), to=TensorProto.DOUBLE)
    deviation, mean = (np.array(each, np.float64) for each in (model.quantity.deviation, model.quantity.mean))
    graph("Add", graph("Mul", values, deviation), mean, output="values")
    return [_port("values", TensorProto.DOUBLE)]
