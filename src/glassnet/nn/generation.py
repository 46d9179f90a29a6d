"""Runs a language model on a text that grows a token at a time.

In a causal network, a position's keys and values do not change when later tokens arrive. So they are kept in a
key-value cache, and each new token costs the work of one position, not of the whole text.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from glassnet.checks import as_numbers
from glassnet.compute import Array, Layout, NamedArrays, jit
from glassnet.errors import InputError
from glassnet.nn import inference, user_code
from glassnet.nn.backpropagation import LayerContext, Tape
from glassnet.nn.inputs import check_tokens
from glassnet.nn.layer import BoundLayer
from glassnet.nn.network import Network

SMALLEST_CACHE = 128  # Positions. It doubles when it is full, since each token reads all of it.
TOKENS_AT_ONCE = 32, 8  # Of a prompt. Each needs a program of its own.


class Decoder:
    """`feed` adds tokens to the text, and gives the logits of the token that follows.

    When the text outgrows the network's context, the older half of the context is forgotten. After the network's
    parameters change, make a new decoder.
    """

    def __init__(self, network: Network) -> None:
        if network.takes != "tokens" or len(network.logits_shape) != 2:
            raise InputError("Generating needs a network that takes tokens, and gives logits at each position.")
        self._is_cached = all(map(suits_a_cache, network.bound_layers))
        inference.check_parameters(network)
        self.network, self.context = network, network.input_size
        self.tokens: list[int] = []  # Those in the context.
        self._cache = self._new_cache(SMALLEST_CACHE)

    def feed(self, tokens: Sequence[int]) -> Array:
        new = np.ravel(tokens)[-self.context :].tolist()
        if not new:
            raise InputError("Give at least one token.")
        if not all(type(token) is int and 0 <= token < self.network.token_count for token in new):
            check_tokens(as_numbers([new], "tokens"), self.network.token_count)
            new = [int(token) for token in new]
        if not self._is_cached:
            self.tokens = (self.tokens + new)[-self.context :]
            padded = self.tokens + [0] * (self.context - len(self.tokens))
            return self.network.outputs(padded)[-1][0, len(self.tokens) - 1]
        if len(self.tokens) + len(new) > self.context:
            self.tokens, new = [], (self.tokens + new)[-max(len(new), self.context // 2) :]
        self._make_room(len(self.tokens) + len(new))
        while new:
            count = next((count for count in TOKENS_AT_ONCE if count < len(new)), 1)
            logits = _extend(self.network, self._cache, np.array([new[:count]], np.float32), len(self.tokens))
            self.tokens += new[:count]
            new = new[count:]
        return logits[0]

    def _new_cache(self, length: int) -> NamedArrays:
        self._room = min(length, self.context)
        layers = [bound for bound in self.network.bound_layers if bound.layer.kind == "attention"]
        shapes = {str(number): (self._room, 2 * bound.units) for number, bound in enumerate(layers)}
        return NamedArrays(Layout(shapes, self.network.dtype))

    def _make_room(self, length: int) -> None:
        if length > self._room:
            old, self._cache = self._cache, self._new_cache(1 << (length - 1).bit_length())
            for name, values in old.items():
                self._cache[name][: len(values)] = values


def suits_a_cache(bound: BoundLayer) -> bool:
    """Whether it surely sees other positions only by causal attention. If not, each token takes a whole pass."""
    is_known = user_code.is_built_in(bound.layer) and bound.layer.kind != "reshape"
    return is_known and len(bound.output_shape) == 2 and getattr(bound.layer, "causal", True)


class _CachedTape(Tape):
    def __init__(self, network: Network, cache: Any, positions: Array) -> None:
        super().__init__(network)
        self.cache, self.positions, self.names = cache, positions, iter(list(cache))

    def sequence_arguments(self, bound: BoundLayer) -> dict[str, Any]:
        return {"positions": self.positions, "remember": self.remember}

    def remember(self, new: Array) -> Array:
        """Writes the new positions' keys and values into their rows of the cache, and gives all its rows."""
        old = self.cache[name := next(self.names)]
        places = (np.arange(len(old))[:, None] == self.positions).astype(old.dtype)  # (cache's rows, new positions)
        self.cache[name] = updated = np.where(places.max(axis=-1, keepdims=True), places @ new[0], old)
        return updated[None]


def with_length(length: int, bound: BoundLayer) -> BoundLayer:
    """The same layer, with the same parameters, for sequences of another length."""
    shapes = {name: (length, *getattr(bound, name)[1:]) for name in ("given_shape", "input_shape", "output_shape")}
    return replace(bound, **shapes, children=bound.map_children(partial(with_length, length)))  # type: ignore[arg-type]


@partial(jit, trains=True, skips_zeros=False)  # As in training, threads may share a sum.
def _extend(network: Network, cache: Any, tokens: Array, start: int) -> list[Array]:
    """Adds tokens, (1, count), at the positions from `start`. Only a single token gets its logits, which are costly."""
    count = tokens.shape[1]
    tape = _CachedTape(network, cache, start + np.arange(count))
    logits = LayerContext(with_length(count, network.root), tape).forward(tokens)
    return [logits[0, 0]] if count == 1 else []
