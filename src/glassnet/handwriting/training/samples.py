"""What the reader learns from: MNIST's training split, and the shapes that its segmentation meets in random lines."""

from collections.abc import Iterator

import numpy as np

from glassnet.compute import Array
from glassnet.data.dataset import Dataset, Split
from glassnet.handwriting.classifier import CLASSES
from glassnet.handwriting.components import Component, connected_components, joined
from glassnet.handwriting.inputs import alone, in_line
from glassnet.handwriting.lines import Line, find_lines
from glassnet.handwriting.reading import SIGNS
from glassnet.handwriting.segmentation import Part, can_be_cut, parts_of, spans_of
from glassnet.handwriting.training.writer import Mark, Rng, random_lines
from glassnet.seeds import stream

LINES_PER_DIGIT = 0.5  # For each image of MNIST.
# The first stages see shapes without their line. So these shares of the samples are repeated in that form.
WITHOUT_LINE = dict.fromkeys("0123456789", 0.4) | dict.fromkeys("-+×÷=%", 0.15) | {"other": 0.9}


class Truth:
    """Which ink belongs to which mark."""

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
        name, share, purity = self.names[main], masses[main] / self.totals[main], masses[main] / masses.sum()
        if name == "speck":
            return name if purity > 0.95 else None
        must_be_whole = name in SIGNS and not is_cut  # Without one small dot, it would be another sign.
        if share < (0.96 if must_be_whole else 0.7) or len(self.characters_in(masses, 0.45)) > 1:
            return "other"
        is_alone = np.count_nonzero(masses > 0.2 * self.totals) == 1
        return name if share > 0.86 and purity > 0.85 and is_alone else None


def _line_of(truth: Truth, height: int, rng: Rng) -> Line | None:
    """The line as the reader would find it, with any errors in its height and slope."""
    whole, lowest = truth.whole, rng.uniform(0.45, 0.65) * height
    found = connected_components(whole.ink)
    components = [Component(each.ink, each.top + whole.top, each.left + whole.left) for each in found]
    bodies, fragments = (
        [each for each in components if (each.height > lowest) == is_body] for is_body in (True, False)
    )
    lines = find_lines(bodies, fragments, []) if bodies else []
    return max(lines, key=lambda line: len(line.bodies), default=None)


def _parts(line: Line, truth: Truth, rng: Rng) -> list[Part]:
    """Characters that touch are cut, and so are a few that do not."""
    components = line.bodies + line.fragments
    wide = [each for each in components if can_be_cut(each, line)]
    odd = [each for each in wide if len(truth.characters_in(truth.masses(each), 0.3)) > 1 or rng.random() < 0.04]
    return parts_of(components, odd)


def _shapes(line: Line, truth: Truth, rng: Rng) -> Iterator[tuple[Component, str, bool]]:
    """One span of parts for each mark and a few wrong spans. Each has its class, and whether its shape shows that."""
    parts = _parts(line, truth, rng)
    before = np.cumsum([0 * truth.totals, *(truth.masses(part.component) for part in parts)], axis=0)
    spans, seen = list(spans_of(parts, line)), set()
    for start, stop in (spans[each] for each in rng.permutation(len(spans))):
        masses = before[stop] - before[start]
        is_cut = any(part.component is not part.origin for part in parts[start:stop])
        name, main = truth.class_of(masses, is_cut), int(masses.argmax())
        if name == truth.names[main]:
            is_wanted, is_plain = main not in seen, True
            seen.add(main)
        else:  # Most spans are wrong ones. Alone, a piece of a character may look like another.
            is_wanted = rng.random() < (0.05 if is_cut else 0.9 if stop == start + 1 else 0.35)
            is_plain = sum(truth.names[each].isdigit() for each in truth.characters_in(masses, 0.6)) > 1
        if name and is_wanted:
            yield joined([part.component for part in parts[start:stop]]), name, is_plain
    for origin in dict.fromkeys(part.origin for part in parts if part.component is not part.origin):
        if name := truth.class_of(truth.masses(origin), is_cut=False):  # The reader first sees it uncut.
            yield origin, name, False


def _with_lines(mnist: Split, count: int, rng: Rng) -> Split:
    inputs, labels = [alone(mnist.inputs)], mnist.labels.tolist()
    for marks, height in random_lines(mnist, count, rng):
        truth = Truth(marks)
        if (line := _line_of(truth, height, rng)) and (shapes := list(_shapes(line, truth, rng))):
            components, names, are_plain = zip(*shapes, strict=True)
            images, classes = in_line(components, line), np.array([CLASSES.index(name) for name in names])
            again = np.array(are_plain) & (rng.random(len(names)) < [WITHOUT_LINE.get(name, 0) for name in names])
            inputs += [images, alone(images[again, ..., 0])]
            labels += [*classes, *classes[again]]
    return Split(np.concatenate(inputs), np.array(labels))


def reader_dataset(mnist: Dataset, seed: int = 0) -> Dataset:
    """Its test split is MNIST's own."""
    train = _with_lines(mnist.train, round(LINES_PER_DIGIT * len(mnist.train)), stream(seed, "drawn"))
    return Dataset(train, Split(alone(mnist.test.inputs), mnist.test.labels))
