"""The two ends of a language model: from tokens to vectors, and back. A batch of sequences is (n, length, width)."""

from dataclasses import dataclass

import numpy as np

from glassnet.checks import check_count
from glassnet.compute import Array, Shape, scatter_add
from glassnet.errors import InputError
from glassnet.nn.images import rows
from glassnet.nn.initialisation import check_init, initial_weights
from glassnet.nn.layer import Layer


@dataclass(frozen=True)
class Embedding(Layer):
    """Looks up a learnt vector for each token. That is a dense layer on one-hot rows, without all the zeros.

    Shapes: X (n, length), whole numbers below `tokens`; W (tokens, width); Y (n, length, width).
    """

    tokens: int = 0  # A recipe may leave this out: it is then the size of the text's vocabulary.
    width: int = 64
    init: str | float = 0.02

    takes = "tokens"
    kind = "embedding"
    equations = "y_{j} = W_{xj}", "dx = 0"

    def __post_init__(self) -> None:
        check_count("An embedding's tokens", self.tokens, least=0)
        check_count("An embedding's width", self.width)
        check_init(self.init)

    def output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape, self.width)

    def initial_parameters(self, input_shape: Shape, rng: np.random.Generator) -> dict[str, Array]:
        return {"W": _table(self.tokens, self.width, self.init, rng)}

    def forward(self, X: Array, W: Array) -> Array:
        return W[X]

    def backward(self, dY: Array) -> Array:
        """A token cannot be changed a little, so it has no gradient."""
        return np.zeros_like(dY[..., 0])

    def gradients(self, X: Array, dY: Array) -> dict[str, Array]:
        """A token's row gathers the gradient from every place where the token stood."""
        return {"W": scatter_add(self.tokens, X, dY)}


@dataclass(frozen=True)
class Unembedding(Layer):
    """A logit for each token: how well its vector matches the input. In a `Shared`, it uses an `Embedding`'s vectors.

    Shapes: X (n, length, width), W (tokens, width), Y (n, length, tokens).
    """

    tokens: int = 0  # As for `Embedding`.
    init: str | float = 0.02

    takes = "sequences"
    kind = "embedding"
    equations = "y_{j} = Σ_{i} x_{i} W_{ji}", "dx_{i} = Σ_{j} dy_{j} W_{ji}"

    def __post_init__(self) -> None:
        check_count("An unembedding's tokens", self.tokens, least=0)
        check_init(self.init)

    def output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:-1], self.tokens)

    def initial_parameters(self, input_shape: Shape, rng: np.random.Generator) -> dict[str, Array]:
        return {"W": _table(self.tokens, input_shape[-1], self.init, rng)}

    def forward(self, X: Array, W: Array) -> Array:
        return X @ W.T

    def backward(self, dY: Array, W: Array) -> Array:
        return dY @ W

    def gradients(self, X: Array, dY: Array) -> dict[str, Array]:
        return {"W": rows(dY).T @ rows(X)}


@dataclass(frozen=True)
class Positions(Layer):
    """Adds a learnt vector for each position, since attention alone cannot tell the order of its inputs.

    Shapes: X and Y (n, length, width), P (length, width).
    """

    init: str | float = 0.02

    takes = "sequences"
    kind = "embedding"
    equations = "y = x + P_{position}", "dx = dy"

    def __post_init__(self) -> None:
        check_init(self.init)

    def initial_parameters(self, input_shape: Shape, rng: np.random.Generator) -> dict[str, Array]:
        return {"P": _table(input_shape[0], input_shape[1], self.init, rng)}

    def forward(self, X: Array, P: Array, positions: Array) -> Array:
        return X + P[positions]

    def backward(self, dY: Array) -> Array:
        return dY

    def gradients(self, dY: Array) -> dict[str, Array]:
        return {"P": dY.sum(axis=0)}


def _table(count: int, width: int, init: str | float, rng: np.random.Generator) -> Array:
    if not count:
        raise InputError("Give its number of tokens. Only a recipe for text takes that from the data.")
    return initial_weights((width, count), init, rng).T
