"""Numbers about a language model: simple baselines for its loss, its attention, and a map of its embeddings."""

import math

import numpy as np

from glassnet.analysis.layer_map import flat_map
from glassnet.analysis.prompts import PromptReader
from glassnet.compute import Array
from glassnet.model.language import LanguageModel
from glassnet.nn.embedding import Embedding


def counting_losses(train: Array, test: Array, size: int) -> tuple[float, float, float]:
    """The test loss of guessing evenly among `size` tokens, of counting each token, and of counting pairs.

    No count may be 0, or one surprise would make the loss infinite. So each token is counted once more than it came,
    and pairs give way to single tokens as often as training met a new pair (Witten and Bell, 1991).
    """
    train, test = train.astype(np.int64), test.astype(np.int64)
    singles = (np.bincount(train, minlength=size) + 1) / (len(train) + size)
    pairs, counts = np.unique(train[:-1] * size + train[1:], return_counts=True)
    totals = np.bincount(train[:-1], minlength=size)  # How often each token was followed by another,
    kinds = np.maximum(np.bincount(pairs // size, minlength=size), 1)  # and by how many different ones.

    before = np.concatenate([train[-1:], test[:-1]])
    asked = before * size + test
    places = np.searchsorted(pairs, asked) % len(pairs)
    seen = np.where(pairs[places] == asked, counts[places], 0)
    by_pairs = (seen + kinds[before] * singles[test]) / (totals[before] + kinds[before])
    return math.log(size), float(-np.log(singles[test]).mean()), float(-np.log(by_pairs).mean())


def attention_weights(model: LanguageModel, tokens: Array) -> list[Array]:
    """For each attention layer, (heads, tokens, tokens): the share of its attention that row i gives to column j."""
    return PromptReader(model).read(tokens).attention


def embedding_map(model: LanguageModel, tokens: Array) -> Array | None:
    """(tokens, 2) places within ±1. Tokens whose vectors point the same way lie together."""
    bound = next((each for each in model.network.bound_layers if isinstance(each.layer, Embedding)), None)
    if bound is None:
        return None
    vectors = model.parameters[bound.parameters["W"]][tokens]
    vectors -= vectors.mean(axis=0)
    return flat_map(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12))
