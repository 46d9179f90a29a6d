"""How a model does on each test sample under each condition."""

import math
import threading

import numpy as np

from glassnet.compute import Array
from glassnet.data.dataset import Dataset
from glassnet.data.split import Split
from glassnet.model.language import LanguageModel
from glassnet.model.model import Model
from glassnet.perturb.attacks import Attack
from glassnet.perturb.corruptions import Corruption
from glassnet.studies.conditions import Conditions
from glassnet.studies.denoising import denoised

MOST_CACHED_BYTES = 400_000_000
NOISY_ROWS, MOST_DRAWS = 2000, 20
DRAWS_METHOD = f" Under noise, a row of a small test set is scored by its mean over up to {MOST_DRAWS} draws."


class _CorruptionCache(threading.local):
    """Corrupted test images are the same for every model, and cost more to make than to score."""

    def __init__(self) -> None:
        self.key = ""
        self.splits: dict[int, Split] = {}


_cache = _CorruptionCache()


def outcomes(
    model: Model, dataset: Dataset, conditions: Conditions, cache_key: str, denoiser: Model | None = None
) -> Array:
    """(conditions, samples) of scores by the task's `ranking_measure`.

    Calls with one `cache_key` must have the same tests and split.
    """
    if isinstance(model, LanguageModel):  # No test but the clean one suits a text.
        return model.surprisal(str(dataset.test))[None]
    if _cache.key != cache_key:
        _cache.key, _cache.splits = cache_key, {}
    found = []
    for number, stress in enumerate(conditions.values()):
        if stress is not None and model.encoder.has_columns:
            found.append(_over_draws(model, dataset.test, stress))
            continue
        split = _cache.splits.get(number) or (dataset.test if stress is None else model.stressed(dataset.test, stress))
        has_room = (len(_cache.splits) + 1) * split.inputs.nbytes <= MOST_CACHED_BYTES
        if isinstance(stress, Corruption) and has_room:
            _cache.splits[number] = split
        found.append(model.evaluate(denoised(denoiser, split) if denoiser else split).sample_scores)
    return np.array(found)


def _over_draws(model: Model, rows: Split, noise: Corruption | Attack) -> Array:
    """With few rows and few columns, the luck of one draw would outweigh the level of the noise."""
    seeds = range(min(MOST_DRAWS, math.ceil(NOISY_ROWS / len(rows))))
    draws = (model.stressed(rows, noise, seed) for seed in seeds)
    return np.mean([model.evaluate(draw).sample_scores for draw in draws], axis=0)


def clear_cache() -> None:
    _cache.key, _cache.splits = "", {}
