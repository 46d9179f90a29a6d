"""Attention (Vaswani and others, 2017): each position takes a weighted mean of what the positions offer."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from glassnet.checks import check_count
from glassnet.compute import Array, Shape
from glassnet.errors import InputError
from glassnet.nn.containers import Sequential
from glassnet.nn.dense import Linear
from glassnet.nn.layer import Layer
from glassnet.nn.losses import row_sum, softmax


@dataclass(frozen=True)
class Attention(Sequential):
    """Multi-head self-attention, on sequences (n, length, width).

    A linear layer makes each position's query, key and value. The heads then attend, each with its own share of those
    numbers, and a second linear layer mixes what they found. If it is `causal`, no position sees a later one.
    """

    width: int
    heads: int = 1
    causal: bool = False
    rotary: bool = False
    init: str | float = "xavier"
    output_init: str | float = "xavier"
    layers: tuple[Layer, ...] = field(init=False, repr=False)

    takes = "sequences"

    def __post_init__(self) -> None:
        check_count("Attention's width", self.width)
        attend = DotProductAttention(self.heads, self.causal, self.rotary)
        vars(self)["layers"] = Linear(3 * self.width, self.init), attend, Linear(self.width, self.output_init)


@dataclass(frozen=True)
class DotProductAttention(Layer):
    """softmax(Q Kᵀ / √d) V for each head. It has no parameters.

    Shapes: X (n, length, 3 · width), with the queries, keys and values side by side; Y (n, length, width).
    Q, K and V are (n, heads, length, d), where d = width / heads. S and A are (n, heads, length, length).
    """

    heads: int = 1
    causal: bool = False
    rotary: bool = False

    takes = "sequences"
    kind = "attention"
    equations = "y_{i} = Σ_{j} softmax_{j}(q_{i} · k_{j} / √d) v_{j}", "dv_{j} = Σ_{i} A_{ij} dy_{i}, and on to q and k"

    def __post_init__(self) -> None:
        check_count("heads", self.heads)

    def output_shape(self, input_shape: Shape) -> Shape:
        length, width = input_shape[0], input_shape[1] / 3
        if width % (self.heads * (2 if self.rotary else 1)):
            shares = f"{self.heads} heads" + (", with an even number in each for rotary" if self.rotary else "")
            raise InputError(f"A width of {width:g} cannot be shared equally among {shares}.")
        return length, int(width)

    def forward(self, X: Array, positions: Array, remember: Callable[[Array], Array]) -> Array:
        Q, K, V = self.queries_keys_values(X, positions, remember)
        return self.merge_heads(self.weights(Q, K, positions) @ V)

    def weights(self, Q: Array, K: Array, positions: Array) -> Array:
        """A[i, j] is the share of its attention that position i gives to position j."""
        S = Q @ K.mT / math.sqrt(Q.shape[-1])  # How well each query matches each key.
        if self.causal:
            is_past = np.arange(K.shape[-2], like=S) <= positions[:, None]
            S = np.where(is_past, S, -np.inf)
        return softmax(S)

    def backward(self, X: Array, dY: Array, positions: Array, remember: Callable[[Array], Array]) -> Array:
        Q, K, V = self.queries_keys_values(X, positions, remember)
        A, dO = self.weights(Q, K, positions), self.split_heads(dY)
        dV = A.mT @ dO  # Back through O = A V,
        dA = dO @ V.mT
        dS = A * (dA - row_sum(dA * A)) / math.sqrt(Q.shape[-1])  # through the softmax,
        dQ = dS @ K  # and through S = Q Kᵀ.
        dK = dS.mT @ Q
        if self.rotary:
            dQ, dK = rotate(dQ, -positions), rotate(dK, -positions)
        return np.concatenate([self.merge_heads(dQ), self.merge_heads(dK), self.merge_heads(dV)], axis=-1)

    def queries_keys_values(self, X: Array, positions: Array, remember: Callable[[Array], Array]) -> list[Array]:
        """While text is generated, X has only the newest positions, and `remember` adds the earlier keys and values."""
        width = X.shape[-1] // 3
        Q = self.split_heads(X[..., :width])
        K, V = map(self.split_heads, np.split(remember(X[..., width:]), 2, axis=-1))
        return [rotate(Q, positions), rotate(K, np.arange(K.shape[-2])), V] if self.rotary else [Q, K, V]

    def split_heads(self, A: Array) -> Array:
        """(n, length, width) → (n, heads, length, d)"""
        return A.reshape(*A.shape[:2], self.heads, -1).swapaxes(1, 2)

    def merge_heads(self, A: Array) -> Array:
        """(n, heads, length, d) → (n, length, width)"""
        return A.swapaxes(1, 2).reshape(len(A), A.shape[2], -1)


def rotate(A: Array, positions: Array) -> Array:
    """Rotary positions (Su and others, 2021): turns pairs of numbers by angles that grow with their position.

    A query's product with a key then depends on how far apart they are. The way back is to turn the other way.
    """
    first, second = np.split(A, 2, axis=-1)
    pairs = first.shape[-1]
    angles = positions[:, None] * 10_000.0 ** (-np.arange(pairs) / pairs)  # Each pair turns at its own speed.
    cos, sin = np.cos(angles).astype(A.dtype), np.sin(angles).astype(A.dtype)
    return np.concatenate([first * cos - second * sin, first * sin + second * cos], axis=-1)
