"""Predictions for any number of samples, a batch at a time, in working memory that does not grow with them."""

import math
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from glassnet.checks import check_finite
from glassnet.compute import Array, Program, Rows, thread_count
from glassnet.errors import InputError
from glassnet.nn.running import questions
from glassnet.nn.running.questions import Question
from glassnet.nn.running.workspace import Batch, Workspace

if TYPE_CHECKING:
    from glassnet.nn.network import Network

CACHED_NUMBERS = 200_000  # A thread takes as many samples at a time as keep all their layers' outputs in its cache,
USUAL_SAMPLES = (48, 192)  # within these bounds, which make reading the weights worth while,
MOST_NUMBERS = 4_000_000  # and never more than this.
TILE_ROWS = 24  # A multiple of every tile's height.
KEPT_SWEEPERS = 32


def chunk_size(network: "Network") -> int:
    numbers = sum(map(math.prod, network.shapes))
    samples = int(np.clip(CACHED_NUMBERS // numbers // TILE_ROWS * TILE_ROWS, *USUAL_SAMPLES))
    if network.parameters.count > CACHED_NUMBERS and not network.image_numbers:
        samples = USUAL_SAMPLES[1]  # The weights do not fit in the cache, so they are what costs.
    return max(1, min(samples, MOST_NUMBERS // numbers))


@lru_cache(maxsize=1024)
def _batch_size(total: int, most: int) -> int:
    """Equal batches, rounded up to one of a few sizes for each power of two, as each size needs its own workspace."""
    size = math.ceil(total / math.ceil(total / most))
    leading_bits = 3 if total <= most else 4
    unit = 1 << max(0, size.bit_length() - leading_bits)
    return min(most, math.ceil(size / unit) * unit)


class _Sweeper:
    def __init__(self, network: "Network", question: Question, size: int, first: Batch, is_whole: bool) -> None:
        first = first._replace(indices=range(size))
        self.workspace = workspace = Workspace(network, first, training=False, sweeping=True)
        self.answers = workspace.answers(question(workspace))
        # A single batch can be over in microseconds, so its checks go in the same call.
        self.checks = checks = workspace.program if is_whole else Program(network.dtype)
        peaks, self.found = workspace.loader.peaks, checks.buffer((1, 2))
        largest = checks.wrap(peaks).reshape(1, -1).max(axis=-1, keepdims=True)
        checks.store([self.found[:, :1]], [largest])
        # A NaN weight shows in the outputs, unless a product that skips zeros has passed over it.
        suspects = (
            network.parameters.vector if workspace.program.skips_zeros else workspace.program.array(workspace.Z)[0]
        )
        checks.store([self.found[:, 1:]], [questions.zero_if_finite(checks, suspects)])
        checks.store([peaks], [0])


def sweep(
    network: "Network", question: Question, source: Rows, targets: Array | None = None
) -> tuple[list[Array], float]:
    """The answers, each with a row for each row of the source, and the size of the largest input after scaling."""
    total, threads = len(source), thread_count()
    if not total:
        raise InputError("There are no samples.")
    size = _batch_size(total, threads * network.chunk_size)
    batch, is_whole = Batch(source, range(total), targets), size >= total
    key = (question, size, source.values.dtype, is_whole, threads)
    sweeper = questions.kept(network, key, KEPT_SWEEPERS, _Sweeper, question, size, batch, is_whole)
    workspace = sweeper.workspace
    if is_whole:
        workspace.run(batch)
        results = [answer[:total].copy() for answer in sweeper.answers]
    else:
        workspace.loader.peaks[:] = 0  # An earlier sweep may have been interrupted.
        results = [np.empty((total, *answer.shape[1:]), answer.dtype) for answer in sweeper.answers]
        for start in range(0, total, size):
            stop = min(start + size, total)
            workspace.run(Batch(source, range(start, stop), None if targets is None else targets[start:stop]))
            for result, answer in zip(results, sweeper.answers, strict=True):
                result[start:stop] = answer[: stop - start]
        sweeper.checks.run()
    workspace.loader.release()
    ((largest, zero),) = sweeper.found.tolist()
    if zero != 0:
        questions.check_parameters(network)
    if not largest < math.inf:
        check_finite(source.values, "inputs")
    return results, largest
