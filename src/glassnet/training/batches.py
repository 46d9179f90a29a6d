"""Each step's batch: its samples, their weights, and any augmentation, corruption or attack.

A batch depends only on the seed and the step, so a run can begin again at any step.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from glassnet.checks import check_number
from glassnet.compute import Array, Batch, Rows, Shape
from glassnet.data.encoder import Encoder
from glassnet.data.scaling import BoundedRows, bounds_of
from glassnet.errors import InputError, unknown
from glassnet.nn.network import Network
from glassnet.nn.schedules import ramp
from glassnet.perturb.attacker import Attacker
from glassnet.perturb.attacks import PGD
from glassnet.perturb.augmentation import Augmenter
from glassnet.perturb.compatibility import corrupt
from glassnet.perturb.corruptions import Corruption
from glassnet.seeds import stream
from glassnet.tasks.classification import class_numbers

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
    members: Sequence[Array] = (),
) -> Iterator[Batch]:
    """Shuffling shows every sample once an epoch, ending in a smaller batch if need be. Replacement draws each anew.

    `members` lists the samples of each member of an ensemble. A batch then has `size` of each one's, in turn.
    """
    per_epoch = steps_per_epoch(max(map(len, members), default=len(source)), size)
    whole = size * max(1, len(members))
    for epoch in range(start // per_epoch, math.ceil(stop / per_epoch)):
        rng = stream(seed, "batches", epoch)
        if members:  # Their parts must be equal, so the last batch is filled from the start of the epoch.
            drawn = (rng.choice(own, len(own), replace=sampling != "shuffle") for own in members)
            order = np.hstack([np.resize(each, (per_epoch, size)) for each in drawn]).ravel()
        elif sampling == "shuffle":
            order = rng.permutation(len(source))
        else:
            order = rng.integers(len(source), size=per_epoch * size)
        # One gather is quickest, but it would copy every window of a text, which overlap.
        ordered_targets = np.take(targets, order, axis=0) if targets.ndim == 1 else None
        for number in range(max(0, start - epoch * per_epoch), min(per_epoch, stop - epoch * per_epoch)):
            chosen = slice(number * whole, (number + 1) * whole)
            indices = order[chosen]
            wanted = targets[indices] if ordered_targets is None else ordered_targets[chosen]
            yield Batch(source, indices, wanted, None if weights is None else weights[indices])


def augmented(drawn: Iterable[Batch], augmenter: Augmenter, start: int, moves_targets: bool = False) -> Iterator[Batch]:
    """With `moves_targets`, the targets are images too, and each gets the same changes as its input."""
    for step, batch in enumerate(drawn, start):
        if moves_targets and batch.targets is not None:
            black, white = bounds_of(batch.source)  # On the inputs' scale, an emptied corner is the same grey in both.
            moved = augmenter.draw(Rows(black + (white - black) * batch.targets), range(len(batch.targets)), step)
            batch = batch._replace(targets=(moved.values - black) / (white - black))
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


def attacked(
    drawn: Iterable[Batch], network: Network, final: PGD, seed: int, start: int, total: int
) -> Iterator[Batch]:
    """Adversarial training: each batch is first attacked, with the network as it is at that step."""
    first_key = int(stream(seed, "adversary").integers(2**47))
    attacker_for = cache(partial(Attacker, network, final.norm, False))
    for step, batch in enumerate(drawn, start):
        attack = PGD(final.epsilon * ramp((step + 1) / total), final.steps)
        attacker = attacker_for(len(batch.indices))
        attacker.load(batch.source, batch.indices, batch.targets, attack.epsilon)
        attack.search(attacker, first_key + step)
        images = Rows(attacker.images["adversarial"])
        yield batch._replace(source=images, indices=range(len(images)))


def check_class_weights(setting: Any) -> None:
    if isinstance(setting, Mapping):
        for weight in setting.values():
            check_number("Each of class_weights", weight)
    elif not (isinstance(setting, str) and setting in ("none", "balanced")):
        raise InputError(f'class_weights is "none", "balanced" or a table such as {{ rare = 5 }}, not {setting!r}.')


def sample_weights(setting: str | Mapping[str, float], classes: Array, labels: Array) -> Array | None:
    """With "balanced", each class weighs the same in all. A class that a table of weights leaves out has 1."""
    if setting == "none":
        return None
    if not len(classes):
        raise InputError("This task has no classes to weigh. Leave out class_weights.")
    true = class_numbers(labels, classes)
    if isinstance(setting, str):
        return len(true) / len(classes) / np.bincount(true)[true]
    names = [str(name) for name in classes.tolist()]
    if strangers := [name for name in setting if name not in names]:
        raise unknown("class in class_weights", strangers[0], names)
    return np.array([setting.get(name, 1.0) for name in names], float)[true]
