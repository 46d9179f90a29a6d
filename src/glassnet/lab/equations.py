"""A layer's own equations, with its description and its code, worked out for one number."""

import ast
import dataclasses
import inspect
import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any, Literal, NamedTuple

import numpy as np

from glassnet import display
from glassnet.analysis.tracing import LayerValues
from glassnet.compute import Array
from glassnet.nn.containers import Residual
from glassnet.nn.embedding import Embedding, Positions, Unembedding
from glassnet.nn.ensemble import Ensemble
from glassnet.nn.layer import equation_of
from glassnet.nn.more_activations import GELU
from glassnet.nn.normalisation import BatchNorm, LayerNorm, RMSNorm
from glassnet.nn.pooling import AvgPool, GlobalAvgPool, MaxPool, Upsample
from glassnet.nn.user_code import is_built_in
from glassnet.nn.vision import ExactGELU

SHOWN_TERMS = 4
DIGITS, MOST_DIGITS = 4, 16

Method = Literal["forward", "backward"]
Place = tuple[int, ...]


class TracedLayer(NamedTuple):
    """A layer with all the numbers of one sample's pass through it."""

    layer: Any
    passage: LayerValues
    arrays: dict[str, Array]  # Its parameters and statistics, by its own names for them.
    branches: Sequence[LayerValues]  # A container's: one for each child, from its first layer to its last.


def figure(value: float, digits: int = DIGITS) -> str:
    return display.figure(value, digits).replace("-", "−")


def factor(value: float, digits: int = DIGITS) -> str:
    return f"({figure(value, digits)})" if value < 0 else figure(value, digits)


def digits_for(terms: Any) -> int:
    """Terms that nearly cancel need more digits, or the page would say that 1 − 1 is 0.000002."""
    largest, total = np.abs(terms).max(initial=0), abs(np.sum(terms))
    if not 0 < total < largest < math.inf:
        return DIGITS
    return min(DIGITS + int(math.log10(largest) - math.log10(total)), MOST_DIGITS)


def difference(left: float, right: float) -> str:
    digits = digits_for([left, -right])
    return f"{figure(left, digits)} − {factor(right, digits)}"


def described(layer: Any, method: Method) -> dict[str, str]:
    """What a layer says of itself: its equation, the first sentence of a docstring, and its code."""
    text = (type(layer) if method == "forward" else getattr(layer, method)).__doc__ or ""
    is_written = not text.startswith(f"{type(layer).__name__}(")  # A dataclass with no docstring gets its signature.
    words = re.split(r"(?<=\.)\s", text.strip())[0] if is_written else ""
    words = re.sub(r", as in `.*`", "", words).replace("`", "")  # An example would pass for this layer's settings.
    symbols = equation_of(layer, method)
    if isinstance(layer, Residual) and layer.shortcut and symbols:
        symbols = "y = shortcut(x) + f(x)" if method == "forward" else "dx = the dx of the shortcut + the dx of f"
    return {"symbols": symbols, "words": words, "code": code(layer, method)}


def code(part: object, method: Method) -> str:
    """The lines of the library, or of the user's own class, that do this."""
    try:
        function: Any = ast.parse(textwrap.dedent(inspect.getsource(getattr(part, method)))).body[0]
    except (OSError, TypeError, SyntaxError):  # A class typed at a prompt has no source.
        return ""
    lines = function.body[1:] if ast.get_docstring(function) else function.body
    return f"# {type(part).__name__}.{method}\n" + "\n".join(map(ast.unparse, lines))


def summed(left: Array, right: Array, bias: float | None = None) -> list[str]:
    """The lines of a sum of products: its largest terms, and then the rest together."""
    left, right = left.ravel(), right.ravel()
    products = left * right
    digits = digits_for(np.r_[products, bias or 0])
    largest, rest = np.split(np.argsort(-np.abs(products), kind="stable"), [SHOWN_TERMS])
    lines = [f"{factor(left[place], digits)} × {factor(right[place], digits)}" for place in largest]
    if len(rest):
        lines.append(f"{factor(products[rest].sum(), digits)}\t{display.counted(len(rest), 'smaller term')}")
    if bias is not None:
        lines.append(f"{factor(bias, digits)}\tthe bias")
    return _added(lines or ["0"])


def _sum_of(values: Any, count: int = 1) -> list[str]:
    """The lines of a plain sum, or with a `count` of a mean: its largest terms, and then the rest together."""
    values = np.ravel(values)
    digits = digits_for(values)
    largest, rest = np.split(np.argsort(-np.abs(values), kind="stable"), [SHOWN_TERMS])
    text = " + ".join(factor(value, digits) for value in values[np.sort(largest)]) or "0"
    if len(rest):
        text += f" + {factor(values[rest].sum(), digits)}"
    remark = f"\tthe last is the sum of the {len(rest):,} smallest" if len(rest) > 1 else ""
    return [f"= ({text}) / {count}{remark}" if count > 1 else f"= {text}{remark}"]


def _added(terms: list[str]) -> list[str]:
    return [f"{'+' if number else '='} {term}" for number, term in enumerate(terms)]


def _padded(layer: Any, X: Array) -> Array:
    above, beside = layer.windows.padding
    return np.pad(
        X, [(above, above), (beside, beside), (0, 0)], constant_values=-np.inf if isinstance(layer, MaxPool) else 0
    )


def window(layer: Any, X: Array, place: Place) -> Array:
    """The part of the input that one place of a convolution's or a pool's output saw."""
    (height, width), (down, across) = layer.windows.size, layer.windows.stride
    return _padded(layer, X)[place[0] * down :, place[1] * across :][:height, :width]


def _seen_by(layer: Any, passage: LayerValues, weight: Place) -> Array:
    """The pixel that one weight of a filter met in each window."""
    (down, across), (height, width, _) = layer.windows.stride, passage.Y.shape
    return _padded(layer, passage.X)[weight[0] :: down, weight[1] :: across, weight[2]][:height, :width]


def forward_lines(traced: TracedLayer, place: Place) -> list[str]:
    """The working for the output at `place`."""
    layer, passage, arrays, branches = traced
    unit = place[-1]
    if not is_built_in(layer):
        return _substituted(traced, "forward", place)
    if layer.kind in ("dense", "convolution"):
        X = passage.X[place[:-1]] if layer.kind == "dense" else window(layer, passage.X, place)
        return summed(X, arrays["W"][..., unit], arrays["b"][unit] if "b" in arrays else None)
    if isinstance(layer, Embedding):
        return [f"= {figure(arrays['W'][int(passage.X[place[0]]), unit])}\tfrom row {passage.X[place[0]]:.0f} of W"]
    if isinstance(layer, Unembedding):
        return summed(passage.X[place[:-1]], arrays["W"][unit])
    if isinstance(layer, Positions):
        return _sum_of([passage.X[place], arrays["P"][place]])
    if isinstance(layer, MaxPool):
        cells = window(layer, passage.X, place)[..., unit]
        return [f"= max({', '.join(map(figure, cells[cells > -np.inf]))})"]
    if isinstance(layer, AvgPool | GlobalAvgPool):
        cells = (window(layer, passage.X, place) if isinstance(layer, AvgPool) else passage.X)[..., unit]
        return _sum_of(cells, cells.size)
    if isinstance(layer, Upsample):
        return _sum_of(passage.X[*np.floor_divide(place[:2], layer.pool.windows.size), unit])
    if len(branches) > 1 and isinstance(layer, Residual | Ensemble):
        outputs = [branch.Y.reshape(passage.Y.shape)[place] for branch in branches]
        return _sum_of(outputs, len(outputs) if isinstance(layer, Ensemble) else 1)
    return _substituted(traced, "forward", place)


def backward_lines(traced: TracedLayer, place: Place) -> list[str]:
    """The working for the gradient of the input at `place`."""
    layer, passage, arrays, branches = traced
    unit = place[-1]
    if not is_built_in(layer):
        return _substituted(traced, "backward", place)
    if layer.kind == "dense":
        return summed(passage.dY[place[:-1]], arrays["W"][unit])
    if isinstance(layer, Unembedding):
        return summed(passage.dY[place[:-1]], arrays["W"][:, unit])
    if layer.kind == "convolution":
        found = list(_windows_with(layer, passage, place))
        slopes, weights = [passage.dY[at] for at, _ in found], [arrays["W"][*offset, unit] for _, offset in found]
        return summed(np.array(slopes), np.array(weights))
    if isinstance(layer, GlobalAvgPool):
        return [f"= {factor(passage.dY[unit])} / {passage.X[..., unit].size}"]
    if isinstance(layer, MaxPool | AvgPool):
        arriving = [passage.dY[*at, unit] for at, _ in _windows_with(layer, passage, place)]
        if not arriving:
            return ["= 0\tit lies in no window"]
        if isinstance(layer, AvgPool):
            return _sum_of(arriving, layer.cell_count)
        return _added([f"{factor(dy)} if {factor(passage.X[place])} won its window" for dy in arriving])
    if isinstance(layer, Upsample):
        return _sum_of(window(layer.pool, passage.dY, place)[..., unit])
    if len(branches) > 1 and isinstance(layer, Residual | Ensemble):
        return _sum_of([branch.dX.reshape(passage.dX.shape)[place] for branch in branches])
    return _substituted(traced, "backward", place)


def statistics_lines(traced: TracedLayer, method: Method, place: Place) -> list[dict[str, Any]]:
    """The workings of what a layer that normalises each row finds first, from the whole row."""
    layer, passage, arrays, _ = traced
    if not (is_built_in(layer) and isinstance(layer, RMSNorm)):
        return []
    X, dX_hat = passage.X[place[:-1]], arrays["gamma"] * passage.dY[place[:-1]]
    X_hat, (sigma,) = layer.normalised(X)
    is_centred = isinstance(layer, LayerNorm)
    if method == "backward":
        means = {"mean(γ · dy)": dX_hat} if is_centred else {}
        means["mean(γ · dy · x̂)"] = dX_hat * X_hat
        return [worked(name, _sum_of(values, len(X)), values.mean()) for name, values in means.items()]
    squares = f"{figure(np.square(layer.centred(X)).sum())} / {len(X)}"
    spread = [f"= √({squares} + {figure(layer.epsilon)})\tthe mean of {'(x − μ)' if is_centred else 'x'}², and ε"]
    return [worked("μ", _sum_of(X, len(X)), X.mean())] * is_centred + [worked("σ", spread, sigma)]


def worked(symbol: str, lines: list[str], value: float, subscript: str = "") -> dict[str, Any]:
    return {"unknown": [symbol, subscript], "lines": [*lines, f"= {figure(value)}"]}


def gradient_lines(traced: TracedLayer, weight: Place, gradient: float) -> list[str]:
    """The working for one weight's gradient. Weights that are used more than once add up their uses' gradients."""
    layer, passage, _, _ = traced
    if not is_built_in(layer):
        return []
    X = passage.X[..., weight[0]] if layer.kind == "dense" else _seen_by(layer, passage, weight)
    dY = passage.dY[..., weight[-1]]
    lines, rest = summed(X, dY), gradient - (X * dY).sum()
    if abs(rest) > 1e-9 * (abs(gradient) + np.abs(X * dY).sum()):
        lines.append(f"+ {factor(rest)}\tfrom its other uses")
    return lines


def _windows_with(layer: Any, passage: LayerValues, place: Place) -> Iterator[tuple[Place, Place]]:
    """The place in the output of each window that holds this pixel, and the pixel's place in it."""
    windows = layer.windows
    for offset in np.ndindex(windows.size):
        at, remainders = np.divmod(np.add(place[:2], windows.padding) - offset, windows.stride)
        if not remainders.any() and (at >= 0).all() and (at < passage.Y.shape[:2]).all():
            yield tuple(at), offset


def _substituted(traced: TracedLayer, method: Method, place: Place) -> list[str]:
    """The right side of an element-wise equation, with numbers in place of its symbols."""
    right = equation_of(traced.layer, method).partition(" = ")[2]
    if not right or "_{" in right or traced.passage.X.shape != traced.passage.Y.shape:
        return []
    values = _symbols(traced, place)
    pattern = "|".join(map(re.escape, sorted(values, key=len, reverse=True)))
    pattern = rf"(?<![^\W²])({pattern})(?![^\W²])"
    # Any two of its numbers may be subtracted, as may one of them and 1.
    sizes = [1, *(abs(values[name]) for name in re.findall(pattern, right))] if re.search("[+−]", right) else []
    digits = max((digits_for([one, -other]) for one, other in combinations(sizes, 2)), default=DIGITS)
    filled = re.sub(pattern, lambda match: factor(values[match[1]], digits), right)
    return [f"= {filled.replace('·', '×')}"] if filled != right else []


def _symbols(traced: TracedLayer, place: Place) -> dict[str, Any]:
    """The values at one place of x, y and dy, and of the layer's settings and arrays."""
    layer, passage, arrays, branches = traced
    settings = dataclasses.fields(layer) if dataclasses.is_dataclass(layer) else ()
    named = {each.name: getattr(layer, each.name) for each in settings}
    named = {name: np.asarray(value) for name, value in named.items() if isinstance(value, int | float)}
    named |= arrays | {"x": passage.X, "y": passage.Y, "dy": passage.dY}
    if "gamma" in arrays:
        named |= {"γ": arrays["gamma"], "β": arrays.get("beta", np.zeros(()))}
    if isinstance(layer, BatchNorm):
        named |= {"μ": arrays["mean"], "σ": np.sqrt(arrays["variance"] + layer.epsilon)}
    if isinstance(layer, RMSNorm):
        named |= _row_symbols(layer, passage.X[place[:-1]], arrays["gamma"] * passage.dY[place[:-1]])
    if isinstance(layer, GELU | ExactGELU):
        x, step = passage.X[place], 1e-5
        below, gate, above = layer.gate(x + np.array([-step, 0, step]))
        named |= {"Φ(x)": gate, "Φ′(x)": (above - below) / (2 * step)}
    if len(branches) == 1:
        named |= {"f(x)": branches[0].Y, "the dx of f": branches[0].dX}
    shape = passage.X.shape
    return {
        name: np.broadcast_to(value, shape)[place]
        for name, value in named.items()
        if value.shape == shape[len(shape) - value.ndim :]
    }


def _row_symbols(layer: RMSNorm, X: Array, dX_hat: Array) -> dict[str, Any]:
    X_hat, (sigma,) = layer.normalised(X)
    means = {"μ": X.mean(), "mean(γ · dy)": dX_hat.mean(), "mean(γ · dy · x̂)": (dX_hat * X_hat).mean()}
    return means | {"σ": sigma, "x̂": X_hat}
