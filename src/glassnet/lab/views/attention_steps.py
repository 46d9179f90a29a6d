"""Attention's steps in Follow the numbers. Position i asks, position j is looked at, and one head is worked out."""

import math
from typing import Any

import numpy as np

from glassnet.compute import Array
from glassnet.lab import pictures
from glassnet.lab.equations import Place, TracedLayer, difference, factor, figure, summed, worked
from glassnet.lab.traced_sample import TracedSample
from glassnet.nn.attention import rotate

Step = dict[str, Any]


class _Head:
    """The head that has this column of the output. Q, K, V and dO are (length, d), and the others (length, length)."""

    def __init__(self, traced: TracedLayer, column: int) -> None:
        layer, X, dY = traced.layer, traced.passage.X[None], traced.passage.dY[None]
        positions, self.d = np.arange(X.shape[1]), dY.shape[-1] // layer.heads
        number, self.column = divmod(column, self.d)
        Q, K, V = layer.queries_keys_values(X, positions, lambda new: new)
        self.A = layer.weights(Q, K, positions)[0, number]
        self.Q, self.K, self.V, self.dO = (each[0, number] for each in (Q, K, V, layer.split_heads(dY)))
        self.S, self.dA = self.Q @ self.K.T / math.sqrt(self.d), self.dO @ self.V.T
        self.means = (self.dA * self.A).sum(axis=1)
        self.dS = self.A * (self.dA - self.means[:, None]) / math.sqrt(self.d)
        self.name = f"head {number + 1} of {layer.heads}"


def _bars(followed: TracedSample, title: str, values: Array, places: Array) -> Step:
    """A bar for each of these positions."""
    names = [f"{at}: {followed.tokens[at]}" if followed.tokens else f"position {at}" for at in range(len(values))]
    return {"title": title, "picture": pictures.bars_at(values, names, places)}


def _strongest(values: Array) -> Array:
    return np.sort(pictures.highest(np.abs(values), min(pictures.MOST_BARS, int(np.count_nonzero(values)) or 1)))


def forward(followed: TracedSample, traced: TracedLayer, place: Place) -> Step:
    i, head = place[0], _Head(traced, place[1])
    A, S, V = head.A[i], head.S[i], head.V[:, head.column]
    j, is_seen, shown = int(A.argmax()), np.arange(len(A)) <= (i if traced.layer.causal else len(A)), _strongest(A)
    product, total = head.Q[i] @ head.K[j], np.exp(S[is_seen] - S[j]).sum()
    turned = " Its queries and keys are first turned by their positions." if traced.layer.rotary else ""
    return {
        "words": f"x holds each position's query q, key k and value v. This number comes from {head.name}, in which "
        f"position {i} attends most to position {j}.{turned}",
        "before": [
            worked("q · k", summed(head.Q[i], head.K[j]), product, f"{i}, {j}"),
            worked("S", [f"= {factor(product)} / √{head.d}"], S[j], f"{i}, {j}"),
            worked("A", [f"= 1 / {figure(total)}\tthe sum of exp(S − the highest S)"], A[j], f"{i}, {j}"),
        ],
        "lines": _remarked(summed(A[is_seen], V[is_seen]), "A × v"),
        "panels": [
            _bars(followed, "S, how well each key matches the query", S, shown),
            _bars(followed, "A, the softmax of S", A, shown),
            _bars(followed, "v, what each position offers", V, shown),
        ],
    }


def backward(followed: TracedSample, traced: TracedLayer, place: Place) -> Step:
    part, column = divmod(place[1], traced.passage.Y.shape[-1])
    at, head, name = place[0], _Head(traced, column), "qkv"[part]
    if name == "v":
        symbols, titles = "dv_{j} = Σ_{i} A_{ij} dy_{i}", ("A, the attention that each position gave it", "dy")
        weights, values, before = head.A[:, at], head.dO, []
    else:
        weights, values = (head.dS[at], head.K) if name == "q" else (head.dS[:, at], head.Q)
        if traced.layer.rotary:  # Turning the sum back is the same as turning each of its terms back.
            values = rotate(values, np.full(len(values), -at))
        other = int(np.abs(weights).argmax())
        symbols = "dq_{i} = Σ_{j} dS_{ij} k_{j}" if name == "q" else "dk_{j} = Σ_{i} dS_{ij} q_{i}"
        titles = "dS, back through the softmax and √d", "k" if name == "q" else "q"
        before = _through_softmax(head, *((at, other) if name == "q" else (other, at)))
    values, shown = values[:, head.column], _strongest(weights)
    role = {"q": "query", "k": "key", "v": "value"}[name]
    return {
        "symbols": symbols,
        "words": f"The thirds of dx are for the queries, keys and values. This number is in the {role} of position "
        f"{at}, in {head.name}.",
        "before": before,
        "lines": _remarked(summed(weights, values), f"{titles[0].partition(',')[0]} × {titles[1]}"),
        "panels": [
            _bars(followed, titles[0], weights, shown),
            _bars(followed, f"{titles[1]}, at each position", values, shown),
        ],
    }


def _through_softmax(head: _Head, i: int, j: int) -> list[Step]:
    change = f"{factor(head.A[i, j])} × ({difference(head.dA[i, j], head.means[i])}) / √{head.d}"
    return [
        worked("dA", _remarked(summed(head.dO[i], head.V[j]), "dy × v"), head.dA[i, j], f"{i}, {j}"),
        worked("dS", [f"= {change}\tA × (dA − Σ A dA) / √d"], head.dS[i, j], f"{i}, {j}"),
    ]


def _remarked(lines: list[str], remark: str) -> list[str]:
    return [f"{lines[0]}\t{remark}", *lines[1:]]
