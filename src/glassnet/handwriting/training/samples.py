"""What the reader learns from: MNIST's training split, and the shapes that its segmentation meets in random lines."""

from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np

from glassnet.compute import Array
from glassnet.data.dataset import Dataset, Split
from glassnet.handwriting.classifier import CLASSES, PAIRS
from glassnet.handwriting.components import Component, connected_components, joined
from glassnet.handwriting.inputs import alone, in_line
from glassnet.handwriting.lines import Line, find_lines
from glassnet.handwriting.reading import SIGNS
from glassnet.handwriting.segmentation import Part, can_be_cut, parts_of, spans_of
from glassnet.handwriting.training.writer import Mark, Rng, random_lines
from glassnet.seeds import stream

LINES_PER_DIGIT = 0.8  # Random lines for each image of MNIST.
# The first stages see shapes without their line. So these shares of the samples are repeated in that form.
WITHOUT_LINE = dict.fromkeys("0123456789", 0.4) | dict.fromkeys("-+×÷=%", 0.15) | {"other": 0.6}


class Sample(NamedTuple):
    shape: Component
    name: str  # Its class.
    name_without_line: str | None  # Its class when it is seen alone. None if its shape does not show that.


class Truth:
    """The ground truth of a line: which ink belongs to which mark."""

    def __init__(self, marks: list[Mark]) -> None:
        self.names = [mark.name for mark in marks]
        self.whole = joined([mark.component for mark in marks])
        self.owners = np.zeros(self.whole.ink.shape, int)
        for number, (_, component) in reversed(list(enumerate(marks))):
            self._under(component)[component.is_ink] = number
        self.totals = self.masses(self.whole) + 1e-6

    def _under(self, component: Component) -> Array:
        top, left = component.top - self.whole.top, component.left - self.whole.left
        return self.owners[top : top + component.height, left : left + component.width]

    def masses(self, component: Component) -> Array:
        """How much of each mark's ink is in it."""
        return np.bincount(self._under(component).ravel(), component.ink.ravel(), len(self.names))

    def characters_in(self, masses: Array, least_share: float) -> list[int]:
        found = np.flatnonzero(masses > least_share * self.totals).tolist()
        return [each for each in found if self.names[each] != "speck"]

    def class_of(self, masses: Array, is_cut: bool) -> str | None:
        """The class of a shape with these masses. None if it is nearly one character, but not quite."""
        main = int(masses.argmax())
        name = self.names[main]
        share = masses[main] / self.totals[main]  # How much of that mark is in the shape.
        purity = masses[main] / masses.sum()  # How much of the shape is that mark.
        if name == "speck":
            return name if purity > 0.95 else None
        if pair := self._pair_in(masses):
            return pair
        must_be_whole = name in SIGNS and not is_cut  # Without one small dot, it would be another sign.
        if share < (0.96 if must_be_whole else 0.7) or len(self.characters_in(masses, 0.45)) > 1:
            return "other"
        is_alone = np.count_nonzero(masses > 0.2 * self.totals) == 1
        return name if share > 0.86 and purity > 0.85 and is_alone else None

    def _pair_in(self, masses: Array) -> str | None:
        """The class of a shape that is a whole digit and a whole small sign, with nothing else."""
        present = self.characters_in(masses, 0.2)
        if len(present) != 2 or present != self.characters_in(masses, 0.8):
            return None
        pair = "".join("digit" if self.names[each].isdigit() else self.names[each] for each in present)
        return pair if pair in PAIRS else None

    def class_without_line(self, masses: Array, name: str) -> str | None:
        """What a shape of the class `name` should be called if it is seen alone."""
        main = self.names[int(masses.argmax())]
        if name == main or (name in PAIRS and main.isdigit()):
            return main
        digit_count = sum(self.names[each].isdigit() for each in self.characters_in(masses, 0.6))
        return name if digit_count > 1 else None  # A piece of one character may look just like another.


def _line_of(truth: Truth, height: int, rng: Rng) -> Line | None:
    """The line as the reader would find it, with any errors in its height and slope."""
    whole = truth.whole
    lowest_body = rng.uniform(0.45, 0.65) * height
    found = connected_components(whole.ink)
    components = [Component(each.ink, each.top + whole.top, each.left + whole.left) for each in found]
    bodies = [each for each in components if each.height > lowest_body]
    fragments = [each for each in components if each.height <= lowest_body]
    lines = find_lines(bodies, fragments, []) if bodies else []
    return max(lines, key=lambda line: len(line.bodies), default=None)


def _parts(line: Line, truth: Truth, rng: Rng) -> list[Part]:
    """Characters that touch are cut, and so are a few that do not."""
    components = line.bodies + line.fragments
    wide = [each for each in components if can_be_cut(each, line)]
    to_cut = [each for each in wide if len(truth.characters_in(truth.masses(each), 0.3)) > 1 or rng.random() < 0.04]
    return parts_of(components, to_cut)


def _samples(line: Line, truth: Truth, rng: Rng) -> Iterator[Sample]:
    """One span of parts for each mark, and some of the wrong spans."""
    parts = _parts(line, truth, rng)
    running_totals = np.cumsum([0 * truth.totals, *(truth.masses(part.component) for part in parts)], axis=0)
    spans, seen = list(spans_of(parts, line)), set()
    for start, stop in (spans[each] for each in rng.permutation(len(spans))):
        masses = running_totals[stop] - running_totals[start]
        is_cut = any(part.is_slice for part in parts[start:stop])
        name, main = truth.class_of(masses, is_cut), int(masses.argmax())
        if name is None:
            continue
        if name == truth.names[main]:
            is_wanted = main not in seen
            seen.add(main)
        elif stop == start + 1 and not is_cut:
            is_wanted = True
        else:  # These are most of the spans.
            is_wanted = rng.random() < (0.05 if is_cut and name not in PAIRS else 0.3)
        if is_wanted:
            shape = joined([part.component for part in parts[start:stop]])
            yield Sample(shape, name, truth.class_without_line(masses, name))
    for origin in dict.fromkeys(part.origin for part in parts if part.is_slice):  # The reader first sees these uncut.
        masses = truth.masses(origin)
        if name := truth.class_of(masses, is_cut=False):
            yield Sample(origin, name, truth.class_without_line(masses, name))


def _with_lines(mnist: Split, count: int, rng: Rng) -> Split:
    inputs, labels = [alone(mnist.inputs)], mnist.labels.tolist()
    for marks, height in random_lines(mnist, count, rng):
        truth = Truth(marks)
        line = _line_of(truth, height, rng)
        if not line or not (samples := list(_samples(line, truth, rng))):
            continue
        shapes, names, names_without_line = zip(*samples, strict=True)
        images = in_line(shapes, line)
        is_repeated = rng.random(len(samples)) < [WITHOUT_LINE.get(name, 0) for name in names_without_line]
        inputs += [images, alone(images[is_repeated, ..., 0])]
        labels += map(CLASSES.index, [*names, *compress(names_without_line, is_repeated)])
    return Split(np.concatenate(inputs), np.array(labels))


def reader_dataset(mnist: Dataset, seed: int = 0) -> Dataset:
    """Its test split is MNIST's own."""
    train = _with_lines(mnist.train, round(LINES_PER_DIGIT * len(mnist.train)), stream(seed, "drawn"))
    return Dataset(train, Split(alone(mnist.test.inputs), mnist.test.labels))
