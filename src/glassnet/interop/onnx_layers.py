"""Each built-in layer as ONNX nodes. Between layers, images are (n, channels, height, width), as ONNX wants them."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from glassnet.compute import Array, Shape
from glassnet.errors import InputError
from glassnet.nn.activations import ReLU, Sigmoid, Tanh
from glassnet.nn.attention import Attention, DotProductAttention, rotate
from glassnet.nn.containers import Repeat, Residual, Sequential, Shared
from glassnet.nn.convolution import Conv
from glassnet.nn.dense import Dense, Linear
from glassnet.nn.dropout import Dropout
from glassnet.nn.embedding import Embedding, Positions, Unembedding
from glassnet.nn.ensemble import Ensemble
from glassnet.nn.frozen import Frozen
from glassnet.nn.layer import BoundLayer, arguments_of
from glassnet.nn.more_activations import ELU, GELU, Exp, Identity, LeakyReLU, SiLU, Softplus, SoftStep
from glassnet.nn.network import Network
from glassnet.nn.normalisation import BatchNorm, LayerNorm, RMSNorm
from glassnet.nn.pooling import AvgPool, GlobalAvgPool, MaxPool, Pool, Upsample
from glassnet.nn.reshaping import Flatten, Reshape
from glassnet.nn.vision import ClassToken, ExactGELU, Scale, TokenPool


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


def _conv(graph: Graph, layer: Conv, X: str, W: Array, b: Array | None = None) -> str:
    return graph("Conv", X, W.transpose(3, 2, 0, 1), *([] if b is None else [b]), **_window(layer))


def _batch_norm(graph: Graph, layer: BatchNorm, X: str, gamma: Array, beta: Array, mean: Array, variance: Array) -> str:
    return graph("BatchNormalization", X, gamma, beta, mean, variance, epsilon=float(layer.epsilon))


def _row_norm(graph: Graph, layer: RMSNorm, X: str, gamma: Array, beta: Array | None = None) -> str:
    if isinstance(layer, LayerNorm):
        X = graph("Sub", X, graph("ReduceMean", X, axes=[-1]))
    mean_square = graph("ReduceMean", graph("Mul", X, X), axes=[-1])
    Y = graph("Mul", graph("Div", X, graph("Sqrt", graph("Add", mean_square, float(layer.epsilon)))), gamma)
    return Y if beta is None else graph("Add", Y, beta)


def _upsample(graph: Graph, layer: Upsample, X: str) -> str:
    scales = np.array([1, 1, *layer.pool.windows.size], np.float32)
    return graph("Resize", X, "", scales, coordinate_transformation_mode="asymmetric", nearest_mode="floor")


def _attention(graph: Graph, layer: DotProductAttention, X: str, shape: Shape) -> str:
    length, width = shape[0], shape[1] // 3
    size, positions = width // layer.heads, np.arange(length)
    heads = graph("Reshape", X, np.array([-1, length, 3, layer.heads, size], np.int64))
    heads = graph("Transpose", heads, perm=[2, 0, 3, 1, 4])
    Q, K, V = (graph("Gather", heads, np.array(part, np.int64)) for part in range(3))
    if layer.rotary:  # Turning is linear, so it is what it does to a half of ones, times that half.
        ones = np.ones((length, size // 2), np.float32)
        cos, sin = np.split(rotate(np.hstack([ones, 0 * ones]), positions), 2, axis=1)
        swap = np.roll(np.arange(size, dtype=np.int64), size // 2)
        Q, K = (
            graph(
                "Add",
                graph("Mul", each, np.hstack([cos, cos])),
                graph("Mul", graph("Gather", each, swap, axis=3), np.hstack([-sin, sin])),
            )
            for each in (Q, K)
        )
    S = graph("Mul", graph("MatMul", Q, graph("Transpose", K, perm=[0, 1, 3, 2])), size**-0.5)
    if layer.causal:
        numbers = positions.astype(np.int64)
        S = graph("Where", graph("LessOrEqual", numbers, numbers[:, None]), S, -np.inf)
    found = graph("Transpose", graph("MatMul", graph("Softmax", S), V), perm=[0, 2, 1, 3])
    return graph("Reshape", found, np.array([-1, length, width], np.int64))


def _gelu(graph: Graph, layer: GELU, X: str) -> str:
    slope = graph("Add", graph("Mul", graph("Mul", X, X), layer.b), layer.a)
    return graph("Mul", X, graph("Sigmoid", graph("Mul", X, slope)))


def _exact_gelu(graph: Graph, layer: ExactGELU, X: str) -> str:
    gate = graph("Add", graph("Erf", graph("Div", X, 2**0.5)), 1.0)
    return graph("Mul", graph("Mul", X, gate), 0.5)


def _scale(graph: Graph, layer: Scale, X: str, shape: Shape, gamma: Array, beta: Array | None = None) -> str:
    axes = (-1, 1, 1) if len(shape) == 3 else (-1,)
    Y = graph("Mul", X, gamma.reshape(axes))
    return Y if beta is None else graph("Add", Y, beta.reshape(axes))


def _class_token(graph: Graph, layer: ClassToken, X: str, token: Array) -> str:
    first = graph("Gather", X, np.zeros(1, np.int64), axis=1)
    return graph("Concat", graph("Expand", token, graph("Shape", first)), X, axis=1)


def _token_pool(graph: Graph, layer: TokenPool, X: str, shape: Shape) -> str:
    first = graph("Gather", X, np.array(0, np.int64), axis=1)
    others = graph("Gather", X, np.arange(1, shape[0], dtype=np.int64), axis=1)
    operators = ["ReduceMean"] * layer.mean + ["ReduceMax", "ReduceMin"] * layer.extremes
    return graph("Concat", first, *(graph(each, others, axes=[1], keepdims=0) for each in operators), axis=1)


def _soft_step(graph: Graph, layer: SoftStep, X: str) -> str:
    return graph("Sigmoid", graph("Mul", graph("Sub", X, float(layer.at)), float(layer.steepness)))


def _plain(operator: str) -> Callable[..., str]:
    return lambda graph, layer, X: graph(operator, X)


def _sequential(graph: Graph, layer: Sequential, X: str, layers: Any) -> str:
    return reduce(lambda X, add: add(X), layers, X)


# Each adds a layer's nodes. Like `forward`, it is given the layer's arrays, and its children as functions of X.
# The key is the exact class, since a subclass may compute something else.
LAYERS: dict[type, Callable[..., str]] = {
    Dense: lambda graph, layer, X, W, b: graph("Gemm", X, W, b),
    Conv: _conv,
    Linear: lambda graph, layer, X, W, b: graph("Add", graph("MatMul", X, W), b),
    BatchNorm: _batch_norm,
    LayerNorm: _row_norm,
    RMSNorm: _row_norm,
    Embedding: lambda graph, layer, X, W: graph("Gather", W, graph("Cast", X, to=TensorProto.INT64)),
    Unembedding: lambda graph, layer, X, W: graph("MatMul", X, W.T),
    Positions: lambda graph, layer, X, P: graph("Add", X, P),
    DotProductAttention: _attention,
    Scale: _scale,
    ClassToken: _class_token,
    TokenPool: _token_pool,
    Upsample: _upsample,
    MaxPool: lambda graph, layer, X: graph("MaxPool", X, **_window(layer)),
    AvgPool: lambda graph, layer, X: graph("AveragePool", X, count_include_pad=1, **_window(layer)),
    GlobalAvgPool: lambda graph, layer, X: graph("Flatten", graph("GlobalAveragePool", X)),
    ReLU: _plain("Relu"),
    LeakyReLU: lambda graph, layer, X: graph("LeakyRelu", X, alpha=float(layer.slope)),
    Sigmoid: _plain("Sigmoid"),
    Tanh: _plain("Tanh"),
    ELU: _plain("Elu"),
    Softplus: _plain("Softplus"),
    SiLU: lambda graph, layer, X: graph("Mul", X, graph("Sigmoid", X)),
    GELU: _gelu,
    ExactGELU: _exact_gelu,
    SoftStep: _soft_step,
    Exp: _plain("Exp"),
    Residual: lambda graph, layer, X, body, shortcut=None: graph("Add", shortcut(X) if shortcut else X, body(X)),
    Ensemble: lambda graph, layer, X, members: graph("Mean", *(member(X) for member in members)),
    **dict.fromkeys((Sequential, Shared, Frozen, Repeat, Attention), _sequential),
    **dict.fromkeys((Identity, Dropout, Flatten, Reshape), lambda graph, layer, X: X),
}

# The samples that these layers take in ONNX have their axes in another order than usual: by the number of axes.
_TRANSPOSED: dict[tuple[type, int], list[int]] = {
    (BatchNorm, 2): [0, 2, 1],
    **{(kind, 3): [0, 2, 3, 1] for kind in (Linear, LayerNorm, RMSNorm)},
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
    X, add = _reshaped(graph, X, bound.given_shape, taken), LAYERS[type(layer)]
    shape = {"shape": taken} if "shape" in arguments_of(add) else {}
    if order := _TRANSPOSED.get((type(layer), len(taken))):
        Y = add(graph, layer, graph("Transpose", X, perm=order), **arrays)
        return graph("Transpose", Y, perm=np.argsort(order).tolist())
    return add(graph, layer, X, **arrays, **children, **shape)
