"""A language model on one prompt: its heads' attention, the logit lens, and its answer with some heads switched off.

Every prompt has another length, and one pass costs less than compiling it would. So the layers run as plain NumPy.
"""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from glassnet.analysis.dataflow import Dataflow
from glassnet.compute import Array, eager
from glassnet.data.encoder import Unscaled
from glassnet.errors import InputError
from glassnet.model.language import LanguageModel
from glassnet.model.model import Model
from glassnet.nn.attention import DotProductAttention
from glassnet.nn.backpropagation import LayerContext, Tape
from glassnet.nn.embedding import Unembedding
from glassnet.nn.generation import suits_a_cache, with_length
from glassnet.nn.layer import BoundLayer, Layer
from glassnet.nn.losses import softmax
from glassnet.nn.network import Network
from glassnet.tasks.classification import Classification

Head = tuple[int, int]  # The number of its attention layer, and its own number there, both from 0.


class Reading(NamedTuple):
    attention: list[Array]  # For each attention layer, (heads, tokens, tokens): what row i gives to column j.
    stream: Array  # The residual stream at each of the reader's `stages`, as (stages, tokens, width).


class _HeadTape(Tape):
    def __init__(self, network: Network, off: Collection[Head]) -> None:
        super().__init__(network)
        self.off = off
        self.attention: list[Array] = []


class _HeadContext(LayerContext):
    """Keeps each head's attention, and makes the heads that are off give 0."""

    tape: _HeadTape

    def forward(self, X: Array) -> Array:
        Y, layer, tape = super().forward(X), self.bound.layer, self.tape
        if not isinstance(layer, DotProductAttention):
            return Y
        is_on = [(len(tape.attention), head) not in tape.off for head in range(layer.heads)]
        positions = np.arange(X.shape[1])
        Q, K, _ = layer.queries_keys_values(X, positions, lambda new: new)
        tape.attention.append(layer.weights(Q, K, positions)[0])
        return Y * np.repeat(is_on, Y.shape[-1] // layer.heads)


class PromptReader:
    """`stages` names the places at which the lens looks: before the first block, and after each `Residual`."""

    def __init__(self, model: LanguageModel) -> None:
        self._network = network = model.network
        trunk = [network.bound_layers[position] for position in Dataflow(network).trunk]
        end = len(trunk) - len(list(takewhile(_is_position_wise, reversed(trunk))))
        self._body, self._readout = trunk[:end], trunk[end:]
        alike = [at for at, bound in enumerate(self._body) if bound.output_shape == trunk[end - 1].output_shape]
        self._places = [at for at in alike if at == end - 1 or trunk[at].children or trunk[at + 1].children]
        self.stages = _stage_names([trunk[at] for at in self._places])

    def read(self, tokens: Array, off: Collection[Head] = ()) -> Reading:
        count, network = len(tokens), self._network
        length = _length_for(network, count)
        X, tape, stream = np.pad(tokens, (0, length - count))[None], _HeadTape(network, off), []
        with eager():
            for place, bound in enumerate(self._body):
                X = _HeadContext(with_length(length, bound) if length < network.input_size else bound, tape).forward(X)
                if place in self._places:
                    stream.append(X[0, :count])
        return Reading([weights[:, :count, :count] for weights in tape.attention], np.array(stream))

    def lens(self, reading: Reading, position: int = -1) -> Array:
        """(stages, vocabulary): the next token's probabilities, had each stage gone straight to the last layers.

        That is the logit lens (nostalgebraist, 2020). Its last row is the model's own answer.
        """
        X, tape = reading.stream[None, :, position], Tape(self._network)
        with eager():
            for bound in self._readout:
                X = LayerContext(with_length(len(self.stages), bound), tape).forward(X)
        return softmax(X[0])


def _is_position_wise(bound: BoundLayer) -> bool:
    is_of_a_kind = bound.layer.kind in ("dense", "normalisation", "activation", "dropout")
    return suits_a_cache(bound) and (is_of_a_kind or isinstance(bound.layer, Unembedding))


def _stage_names(ends: list[BoundLayer]) -> list[str]:
    """Such as "Embedding", "Attention 1" and "MLP 1"."""
    kinds = []
    for bound in ends:
        inside = {each.layer.kind for each, _ in bound.outline()}
        own = "Embedding" if "embedding" in inside else type(bound.layer).__name__
        kinds.append("Attention" if "attention" in inside else "MLP" if bound.children and "dense" in inside else own)
    return [kind if kind == "Embedding" else f"{kind} {kinds[: at + 1].count(kind)}" for at, kind in enumerate(kinds)]


def _length_for(network: Network, count: int) -> int:
    """A network with layers of unknown kinds may work only at the length of its context."""
    if not 0 < count <= network.input_size:
        raise InputError(f"The model reads from 1 to {network.input_size:,} tokens at once, not {count:,}.")
    return count if all(map(suits_a_cache, network.bound_layers)) else network.input_size


@dataclass(frozen=True)
class LastPosition(Layer):
    """Keeps the scores at the prompt's last position, which are those of the token that comes next."""

    position: int

    takes = "sequences"
    equations = "y_{k} = x_{last, k}", "dx_{last, k} = dy_{k}, and 0 elsewhere"

    def output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape[1:]

    def forward(self, X: Array) -> Array:
        return X[:, self.position]

    def backward(self, X: Array, dY: Array) -> Array:
        """Only this one prediction is scored here. Training scores one at every position."""
        return (np.arange(X.shape[1]) == self.position)[:, None] * dY[:, None]


def as_classifier(model: LanguageModel, tokens: Array) -> tuple[Model, Array]:
    """A copy whose classes are the tokens that could follow these, and its one sample. A `Trace` can follow that."""
    length = _length_for(model.network, len(tokens))
    short = model.with_context(length).network
    values = {**short.parameters, **short.statistics}
    network = Network([*short.layers, LastPosition(len(tokens) - 1)], length, short.loss_function, values=values)
    classifier = Model(network, Classification(np.arange(model.encoder.size)), Unscaled())
    return classifier, np.pad(tokens, (0, length - len(tokens)))[None]
