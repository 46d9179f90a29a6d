"""Grouped and time-ordered splits: rows that must stay on one side of every split."""

from dataclasses import dataclass, replace

import numpy as np

from glassnet.compute import Array


@dataclass(frozen=True, eq=False)
class Groups:
    """Rows with equal `keys` stay together. If `in_time`, a larger key is later, and the latest rows are held out."""

    keys: Array
    in_time: bool = False

    def __getitem__(self, rows: slice | Array) -> "Groups":
        return replace(self, keys=self.keys[rows])

    def followed_by(self, later: "Groups | None", count: int) -> "Groups":
        """With `count` more rows. If nothing is known of those, each is a group of its own, after these."""
        keys = later.keys if later else self.keys.max() + 1 + np.arange(count)
        return replace(self, keys=np.concatenate([self.keys, keys]))

    def held_out(self, share: float, classes: Array, rng: np.random.Generator) -> Array:
        """Which rows to hold out: whole groups, with about this share of the rows. `classes` numbers each row's class.

        In a random split, the classes are in proportion, and each keeps a group among the other rows.
        """
        numbers, sizes = self._in_order(classes, rng)
        if self.in_time:
            earlier = np.cumsum(sizes)[:-1]
            return numbers > (np.abs(earlier - (1 - share) * len(numbers)).argmin() if len(earlier) else 0)
        first_groups = np.full(classes.max() + 1, len(sizes))
        np.minimum.at(first_groups, classes, numbers)
        is_free = ~np.isin(np.arange(len(sizes)), first_groups)
        is_held, owed = np.zeros(len(sizes), bool), 0.0
        for number, size in enumerate(sizes.tolist()):
            owed += share * size
            if is_free[number] and owed >= size / 2:
                is_held[number] = True
                owed -= size
        if is_free.any() and not is_held.any():  # Every group is larger than the share.
            is_held[np.flatnonzero(is_free)[sizes[is_free].argmin()]] = True
        return is_held[numbers]

    def folds(self, count: int, classes: Array, rng: np.random.Generator) -> Array:
        """Each row's fold, from 0. In time, a fold is one stretch of it. With too few groups, some folds are empty."""
        numbers, sizes = self._in_order(classes, rng)
        if self.in_time and len(sizes) > count:
            places = np.arange(len(sizes))
            wanted = (np.cumsum(sizes) - sizes // 2 - 1) * count // len(numbers)
            # A very large group must not make a fold be skipped, at either end or in between.
            folds = np.maximum(wanted, count - len(sizes) + places)
            return (places + np.minimum.accumulate(np.minimum(folds - places, 0)))[numbers]
        return numbers % count

    def _in_order(self, classes: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Each row's group, and the groups' sizes. They are numbered in time, or else class by class at random."""
        _, firsts, numbers, sizes = np.unique(self.keys, return_index=True, return_inverse=True, return_counts=True)
        if self.in_time:
            return numbers, sizes
        shuffled = rng.permutation(len(sizes))
        order = shuffled[np.argsort(classes[firsts[shuffled]], kind="stable")]
        return np.argsort(order)[numbers], sizes[order]
