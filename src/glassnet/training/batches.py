"""Which samples each step sees. That depends only on the seed and the step, so a run can begin again at any step."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from glassnet.compute import Array, Batch, Rows, Shape
from glassnet.data.encoder import Encoder
from glassnet.data.scaling import BoundedRows, bounds_of
from glassnet.perturb.augmentation import Augmenter
from glassnet.perturb.compatibility import corrupt
from glassnet.perturb.corruptions import Corruption
from glassnet.seeds import stream

Corruptions = Callable[[], Sequence[Corruption]]  # Those in force for the next batch.


def steps_per_epoch(samples: int, batch_size: int) -> int:
    return -(-samples // batch_size)


def batches(
    source: Rows,
    targets: Array,
    size: int,
    sampling: str,
    seed: int,
    start: int,
    stop: int,
    weights: Array | None = None,
) -> Iterator[Batch]:
    """Shuffling shows every sample once an epoch, ending in a smaller batch if need be. Replacement draws each anew."""
    per_epoch = steps_per_epoch(len(source), size)
    for epoch in range(start // per_epoch, math.ceil(stop / per_epoch)):
        rng = stream(seed, "batches", epoch)
        if sampling == "shuffle":
            order = rng.permutation(len(source))
        else:
            order = rng.integers(len(source), size=per_epoch * size)
        ordered_targets = np.take(targets, order, axis=0)
        for number in range(max(0, start - epoch * per_epoch), min(per_epoch, stop - epoch * per_epoch)):
            chosen = slice(number * size, (number + 1) * size)
            indices = order[chosen]
            yield Batch(source, indices, ordered_targets[chosen], None if weights is None else weights[indices])


def augmented(drawn: Iterable[Batch], augmenter: Augmenter, start: int) -> Iterator[Batch]:
    for step, batch in enumerate(drawn, start):
        images = augmenter.draw(batch.source, batch.indices, step)
        yield Batch(images, range(len(images)), batch.targets, batch.weights)


def corrupted(drawn: Iterable[Batch], corruptions: Corruptions, shape: Shape, seed: int, start: int) -> Iterator[Batch]:
    """Corrupts each batch of images afresh."""
    for step, (source, indices, targets, weights, _) in enumerate(drawn, start):
        if not corruptions():
            yield Batch(source, indices, targets, weights)
            continue
        images = source.values[indices].reshape(-1, *shape)
        bounds = bounds_of(source)
        black, white = (bound / source.scale for bound in bounds)
        for corruption in corruptions():
            images = corruption(images, round(white, 6), seed, f"batch {step}", round(black, 6))
        yield Batch(BoundedRows(images, source.scale, bounds), range(len(images)), targets, weights)


def corrupted_cells(
    drawn: Iterable[Batch], corruptions: Corruptions, table: Any, encoder: Encoder, seed: int, start: int
) -> Iterator[Batch]:
    """`corrupted` for a table, whose cells are damaged before they become inputs."""
    for step, (source, indices, targets, weights, _) in enumerate(drawn, start):
        if not corruptions():
            yield Batch(source, indices, targets, weights)
            continue
        rows = table[indices]
        for corruption in corruptions():
            rows = corrupt(corruption, rows, encoder, seed, f"batch {step}", donors=table)
        yield Batch(encoder.rows(rows), range(len(rows)), targets, weights)
