"""Each built-in layer's and loss's equations in words and symbols, and worked out for one number."""

import ast
import inspect
import textwrap
from typing import Any, NamedTuple

import numpy as np

from glassnet.analysis.tracing import Passage
from glassnet.compute import Array
from glassnet.nn.activations import ReLU, Sigmoid, Tanh
from glassnet.nn.convolution import Conv
from glassnet.nn.dense import Dense
from glassnet.nn.losses import CrossEntropy
from glassnet.nn.more_activations import LeakyReLU
from glassnet.nn.more_losses import BinaryCrossEntropy, MeanSquaredError, SquaredError
from glassnet.nn.normalisation import BatchNorm
from glassnet.nn.pooling import AvgPool, GlobalAvgPool, MaxPool

SHOWN_TERMS = 4


class Equation(NamedTuple):
    """In `symbols`, _{...} is a subscript. `worked` is its right side, with {x}, {y} and {dy} to fill in."""

    symbols: str
    words: str
    worked: str = ""


FORWARD = {
    Dense: Equation(
        "y_{j} = Σ_{i} x_{i} W_{ij} + b_{j}", "Each unit multiplies every input by a weight, and adds them all up."
    ),
    Conv: Equation(
        "y = Σ_{window} x W + b", "Each filter slides over the image, and takes the same weighted sum of every window."
    ),
    ReLU: Equation("y = max(0, x)", "Positive numbers pass, and the rest become 0.", "max(0, {x})"),
    LeakyReLU: Equation("y = x if x > 0, else slope · x", "Positive numbers pass, and the rest are shrunk."),
    Sigmoid: Equation("y = 1 / (1 + exp(−x))", "Each number is squashed to between 0 and 1.", "1 / (1 + exp(−{x}))"),
    Tanh: Equation("y = tanh(x)", "Each number is squashed to between −1 and 1.", "tanh({x})"),
    MaxPool: Equation("y = max_{window} x", "Only the largest number in each window goes on."),
    AvgPool: Equation("y = mean_{window} x", "Each window becomes its mean."),
    GlobalAvgPool: Equation("y = mean_{map} x", "Each map becomes its mean."),
    BatchNorm: Equation("y = γ (x − μ) / σ + β", "Each unit is standardised as in training, then scaled and shifted."),
}
BACKWARD = {
    Dense: Equation("dx_{i} = Σ_{j} dy_{j} W_{ij}", "The gradient flows back through the same weights."),
    Conv: Equation("dx = Σ_{windows} dy W", "Each pixel gathers gradient from every window that it was in."),
    ReLU: Equation(
        "dx = dy if y > 0, else 0", "A unit that was silent passes no gradient back.", "{dy} if {y} > 0, else 0"
    ),
    LeakyReLU: Equation("dx = dy if y > 0, else slope · dy", "A negative unit passes only a little gradient back."),
    Sigmoid: Equation(
        "dx = dy · y (1 − y)", "At most a quarter of the gradient gets through.", "{dy} × {y} × (1 − {y})"
    ),
    Tanh: Equation("dx = dy (1 − y²)", "A unit near −1 or 1 passes almost no gradient back.", "{dy} × (1 − {y}²)"),
    MaxPool: Equation("dx = dy where x was largest, else 0", "All of a window's gradient goes to its winner."),
    AvgPool: Equation("dx = dy / pixels in the window", "A window's gradient is shared equally."),
    GlobalAvgPool: Equation("dx = dy / pixels in the map", "A map's gradient is shared equally."),
    BatchNorm: Equation("dx = dy · γ / σ", "The gradient is scaled as the signal was."),
}
LOSSES = {
    CrossEntropy: ("L = −Σ_{k} t_{k} log p_{k}", "dz_{k} = p_{k} − t_{k}"),
    SquaredError: ("L = ½ Σ_{k} (p_{k} − t_{k})²", "dz_{k} = p_{k} (p_{k} − t_{k} − Σ_{j} (p_{j} − t_{j}) p_{j})"),
    MeanSquaredError: ("L = ½ (z − t)²", "dz = z − t"),
    BinaryCrossEntropy: ("L = −Σ_{k} (t_{k} log p_{k} + (1 − t_{k}) log(1 − p_{k}))", "dz_{k} = p_{k} − t_{k}"),
}
OWN = Equation("", "This is your own layer, with the equation that its code gives.")


def figure(value: float, digits: int = 4) -> str:
    return f"{value + 0.0:.{digits}g}".replace("-", "−")


def factor(value: float) -> str:
    return f"({figure(value)})" if value < 0 else figure(value)


def code(part: object, method: str) -> str:
    """The lines of the library, or of the user's own class, that do this."""
    try:
        function: Any = ast.parse(textwrap.dedent(inspect.getsource(getattr(part, method)))).body[0]
    except (OSError, TypeError, SyntaxError):  # A class typed at a prompt has no source.
        return ""
    lines = function.body[1:] if ast.get_docstring(function) else function.body
    return f"# {type(part).__name__}.{method}\n" + "\n".join(map(ast.unparse, lines))


def summed(left: Array, right: Array) -> list[str]:
    """The lines of a sum of products: its largest terms, and then the rest together."""
    left, right = left.ravel(), right.ravel()
    products = left * right
    largest, rest = np.split(np.argsort(-np.abs(products), kind="stable"), [SHOWN_TERMS])
    lines = [f"{factor(left[place])} × {factor(right[place])}" for place in largest]
    if len(rest):
        lines.append(f"{factor(products[rest].sum())}\t{len(rest):,} smaller terms")
    return _added(lines)


def _added(terms: list[str]) -> list[str]:
    return [f"{'+' if number else '='} {term}" for number, term in enumerate(terms)]


def _padded(layer: Any, X: Array) -> Array:
    above, beside = layer.windows.padding
    return np.pad(X, [(above, above), (beside, beside), (0, 0)])


def window(layer: Any, X: Array, place: tuple[int, ...]) -> Array:
    """The part of the input that one place of a convolution's or a pool's output saw."""
    (height, width), (down, across) = layer.windows.size, layer.windows.stride
    return _padded(layer, X)[place[0] * down :, place[1] * across :][:height, :width]


def seen_by(layer: Conv, passage: Passage, weight: tuple[int, ...]) -> Array:
    """The pixel that one weight of a filter met in each window."""
    (down, across), (height, width, _) = layer.windows.stride, passage.Y.shape
    return _padded(layer, passage.X)[weight[0] :: down, weight[1] :: across, weight[2]][:height, :width]


def forward_lines(layer: Any, passage: Passage, own: dict[str, Array], place: tuple[int, ...]) -> list[str]:
    """How the output at `place` comes about. `own` has the layer's parameters and statistics."""
    kind, unit = type(layer), place[-1]
    if kind in (Dense, Conv):
        X = passage.X if kind is Dense else window(layer, passage.X, place)
        return [*summed(X, own["W"][..., unit]), f"+ {factor(own['b'][unit])}\tthe bias"]
    if kind in (MaxPool, AvgPool):
        cells = window(layer, passage.X, place)[..., unit].ravel()
        return [f"= {'max' if kind is MaxPool else 'mean'}({', '.join(map(figure, cells))})"]
    if kind is BatchNorm:
        x, gamma, mean, beta = map(factor, (passage.X[place], *(own[key][unit] for key in ("gamma", "mean", "beta"))))
        return [f"= {gamma} × ({x} − {mean}) / {figure(np.sqrt(own['variance'][unit] + layer.epsilon))} + {beta}"]
    if kind is LeakyReLU:
        return [f"= {1 if passage.X[place] > 0 else layer.slope} × {factor(passage.X[place])}"]
    return _filled(FORWARD.get(kind, OWN), passage, place)


def backward_lines(layer: Any, passage: Passage, own: dict[str, Array], place: tuple[int, ...]) -> list[str]:
    """How the gradient for the input at `place` comes about."""
    kind = type(layer)
    if kind is Dense:
        return summed(passage.dY, own["W"][place[0]])
    if kind is Conv:
        found = list(_windows_with(layer, passage, place))
        slopes, weights = [passage.dY[at] for at, _ in found], [own["W"][*offset, place[2]] for _, offset in found]
        return summed(np.array(slopes), np.array(weights))
    if kind is MaxPool:
        slopes = [factor(passage.dY[*at, place[2]]) for at, _ in _windows_with(layer, passage, place)]
        return _added([f"{slope} if {factor(passage.X[place])} won its window" for slope in slopes])
    if kind is LeakyReLU:
        return [f"= {1 if passage.Y[place] > 0 else layer.slope} × {factor(passage.dY[place])}"]
    if kind is BatchNorm:
        sigma = np.sqrt(own["variance"][place[-1]] + layer.epsilon)
        return [f"= {factor(passage.dY[place])} × {factor(own['gamma'][place[-1]])} / {figure(sigma)}"]
    return _filled(BACKWARD.get(kind, OWN), passage, place)


def _windows_with(layer: Any, passage: Passage, place: tuple[int, ...]) -> Any:
    """The place in the output of each window that holds this pixel, and the pixel's place in it."""
    windows = layer.windows
    for offset in np.ndindex(windows.size):
        at, remainders = np.divmod(np.add(place[:2], windows.padding) - offset, windows.stride)
        if not remainders.any() and (at >= 0).all() and (at < passage.Y.shape[:2]).all():
            yield tuple(at), offset


def _filled(equation: Equation, passage: Passage, place: tuple[int, ...]) -> list[str]:
    if not equation.worked:
        return []
    x, y, dy = (factor(values[place]) for values in passage[:3])
    return [f"= {equation.worked.format(x=x, y=y, dy=dy)}"]
