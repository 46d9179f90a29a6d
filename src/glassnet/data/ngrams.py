"""Free text as hashed n-grams: each word, pair of words and run of letters is known by its hash."""

import math
import re
import unicodedata
import zlib
from array import array
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

HALF = 1 << 19  # Hashes below this are of words and their pairs, and the rest of letters.
FEWEST_TEXTS = 3  # Nothing can be learnt of an n-gram that is in fewer.
LENGTH = 2.0  # Of the vector of each half. A long text then weighs no more than a short one.
_WORD = re.compile(r"\w+|[^\w\s]")


def commonest_hashes(texts: Iterable[str], most: int) -> tuple[int, ...]:
    """Those that get an input. Were all to share the inputs, the many rare n-grams would drown the telling ones."""
    counts = np.bincount(hashed_ngrams(texts).indices, minlength=2 * HALF)
    common = np.flatnonzero(counts >= min(FEWEST_TEXTS, max(1, counts.max())))
    common = common[np.argsort(-counts[common], kind="stable")]
    of_words = common[common < HALF][: most * 3 // 4]
    return tuple(sorted([*of_words.tolist(), *common[common >= HALF][: most // 4].tolist()])) or (0,)


def hashed_ngrams(texts: Iterable[str]) -> Any:
    """A SciPy CSR matrix, with a row for each text and a column for each hash.

    Runs of three letters let a misspelt or inflected word count, and serve scripts that have no spaces.
    """
    from scipy.sparse import csr_array

    def place(ngram: str) -> int:
        return zlib.crc32(ngram.encode(errors="replace")) % HALF

    @cache
    def letter_places(word: str) -> list[int]:
        return [HALF + place(f" {word} "[start : start + 3]) for start in range(len(word))]

    columns, values, ends = array("i"), array("f"), [0]
    for text in texts:
        words = _WORD.findall(unicodedata.normalize("NFKC", text).casefold())
        of_words = {place(ngram) for ngram in (*words, *map(" ".join, pairwise(words)))}
        of_letters = {each for word in words for each in letter_places(word)}
        for places in filter(None, (of_words, of_letters)):
            columns.extend(sorted(places))
            values.extend([LENGTH / math.sqrt(len(places))] * len(places))
        ends.append(len(columns))
    return csr_array((np.asarray(values), np.asarray(columns), ends), (len(ends) - 1, 2 * HALF))
