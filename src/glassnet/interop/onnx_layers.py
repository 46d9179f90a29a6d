"""Each built-in layer as ONNX nodes. Between layers, images are (n, channels, height, width), as ONNX wants them."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from glassnet.compute import Array, Shape
from glassnet.errors import InputError
from glassnet.nn.activations import ReLU, Sigmoid, Tanh
from glassnet.nn.containers import Residual, Sequential, Shared
from glassnet.nn.convolution import Conv
from glassnet.nn.dense import Dense
from glassnet.nn.dropout import Dropout
from glassnet.nn.layer import BoundLayer
from glassnet.nn.more_activations import ELU, GELU, Exp, Identity, LeakyReLU, SiLU, Softplus
from glassnet.nn.network import Network
from glassnet.nn.normalisation import BatchNorm
from glassnet.nn.pooling import AvgPool, GlobalAvgPool, MaxPool, Pool
from glassnet.nn.reshaping import Flatten


class Graph:
    """`graph("Mul", X, 2.0)` adds a node, and gives its output's name. An array or a float becomes a constant."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, operator: str, *inputs: str | float | Array, output: str = "", **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = output or f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], f"node_{len(self.nodes)}", **attributes))
        return output

    def _constant(self, value: float | Array) -> str:
        name = f"constant_{len(self.constants)}"
        array = value if isinstance(value, np.ndarray) else np.array(value, np.float32)
        self.constants.append(numpy_helper.from_array(array, name))
        return name


def _window(layer: Conv | Pool) -> dict[str, Any]:
    size, stride, padding = (list(map(int, each)) for each in layer.windows)
    return {"kernel_shape": size, "strides": stride, "pads": padding * 2}


def _conv(graph: Graph, layer: Conv, X: str, W: Array, b: Array) -> str:
    return graph("Conv", X, W.transpose(3, 2, 0, 1), b, **_window(layer))


def _batch_norm(graph: Graph, layer: BatchNorm, X: str, gamma: Array, beta: Array, mean: Array, variance: Array) -> str:
    return graph("BatchNormalization", X, gamma, beta, mean, variance, epsilon=float(layer.epsilon))


def _gelu(graph: Graph, layer: GELU, X: str) -> str:
    slope = graph("Add", graph("Mul", graph("Mul", X, X), layer.b), layer.a)
    return graph("Mul", X, graph("Sigmoid", graph("Mul", X, slope)))


def _plain(operator: str) -> Callable[..., str]:
    return lambda graph, layer, X: graph(operator, X)


def _sequential(graph: Graph, layer: Sequential, X: str, layers: Any) -> str:
    return reduce(lambda X, add: add(X), layers, X)


# Each adds a layer's nodes. Like `forward`, it is given the layer's arrays, and its children as functions of X.
# The key is the exact class, since a subclass may compute something else.
LAYERS: dict[type, Callable[..., str]] = {
    Dense: lambda graph, layer, X, W, b: graph("Gemm", X, W, b),
    Conv: _conv,
    BatchNorm: _batch_norm,
    MaxPool: lambda graph, layer, X: graph("MaxPool", X, **_window(layer)),
    AvgPool: lambda graph, layer, X: graph("AveragePool", X, **_window(layer)),
    GlobalAvgPool: lambda graph, layer, X: graph("Flatten", graph("GlobalAveragePool", X)),
    ReLU: _plain("Relu"),
    LeakyReLU: lambda graph, layer, X: graph("LeakyRelu", X, alpha=float(layer.slope)),
    Sigmoid: _plain("Sigmoid"),
    Tanh: _plain("Tanh"),
    ELU: _plain("Elu"),
    Softplus: _plain("Softplus"),
    SiLU: lambda graph, layer, X: graph("Mul", X, graph("Sigmoid", X)),
    GELU: _gelu,
    Exp: _plain("Exp"),
    Sequential: _sequential,
    Shared: _sequential,
    Residual: lambda graph, layer, X, body: graph("Add", X, body(X)),
    **dict.fromkeys((Identity, Dropout, Flatten), lambda graph, layer, X: X),
}


def _reshaped(graph: Graph, X: str, old: Shape, new: Shape) -> str:
    """glassnet flattens an image with its channels last."""
    if old == new:
        return X
    X = graph("Transpose", X, perm=[0, 2, 3, 1]) if len(old) == 3 else X
    X = graph("Reshape", X, np.array([-1, *new], np.int64))
    return graph("Transpose", X, perm=[0, 3, 1, 2]) if len(new) == 3 else X


def logits(graph: Graph, network: Network, rows: str) -> str:
    """Adds the network, from flat rows of its inputs to flat rows of its outputs."""
    X = _reshaped(graph, rows, (network.input_size,), network.root.given_shape)
    Z = _add_layer(graph, network, network.root, X)
    return _reshaped(graph, Z, network.root.output_shape, (network.output_size,))


def _add_layer(graph: Graph, network: Network, bound: BoundLayer, X: str) -> str:
    layer = bound.layer
    if type(layer) not in LAYERS:
        position = network.bound_layers.index(bound) + 1
        raise InputError(f"Layer {position}, {layer}, is not built in, so it cannot be exported to ONNX.")
    arrays = {own: array.astype(np.float32) for own, array in bound.own_arrays(network).items()}
    children = bound.map_children(lambda child: partial(_add_layer, graph, network, child))
    taken = bound.output_shape if layer.kind == "reshape" else bound.input_shape
    return LAYERS[type(layer)](graph, layer, _reshaped(graph, X, bound.given_shape, taken), **arrays, **children)
