"""Writes random lines of numbers, dates and sums, each in a hand of its own, and knows which ink is which character."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from glassnet.compute import Array
from glassnet.data.dataset import Split
from glassnet.handwriting.classifier import SMALL_SIGNS
from glassnet.handwriting.components import Component
from glassnet.handwriting.normalise import BOX, SIDE, cropped, pen_width, resized
from glassnet.handwriting.reading import SIGNS
from glassnet.handwriting.training import strokes

SIZE = 48  # A digit's height in pixels as it is drawn. It is then reduced to its hand's height.
Rng = np.random.Generator


class Mark(NamedTuple):
    name: str  # One of the network's classes.
    component: Component  # All of its ink, connected or not.


def _number(rng: Rng, longest: int) -> list[str]:
    """Now and then a digit is some other shape. 1s are common, as they are the hardest to tell from signs."""
    names = [*"0123456789", "1", "other"]
    shares = [*[0.089] * 10, 0.07, 0.04]
    return [names[each] for each in rng.choice(len(names), rng.integers(1, longest + 1), p=shares)]


def _term(rng: Rng) -> list[str]:
    """A number that may have decimals or a % sign."""
    if rng.random() < 0.05:
        return [".", *_number(rng, 3)]
    decimals = [".,"[rng.integers(2)], *_number(rng, 2)] if rng.random() < 0.25 else []
    names = [*_number(rng, 2), *decimals]
    return [*names, "%"] if rng.random() < 0.15 else names


def _sum(rng: Rng) -> list[str]:
    names = [*_term(rng), "+-×÷/:"[rng.choice(6, p=[0.25, 0.17, 0.25, 0.25, 0.04, 0.04])], *_term(rng)]
    if rng.random() < 0.55:
        opening, closing = "()" if rng.random() < 0.82 else "[]"
        names = [opening, *names, closing]
        outside = [*_number(rng, 1), "+-×÷"[rng.integers(4)]]
        outside = outside[: rng.integers(8)]  # Now and then the sign is left out, or the digit too.
        names = [*outside, *names] if rng.random() < 0.4 else [*names, *reversed(outside)]
    if rng.random() < 0.6:
        answer = _number(rng, 2)
        names += ["=", *answer] if rng.random() < 0.85 else ["="]
    return names


def random_text(rng: Rng) -> list[str]:
    """The classes of a line's characters."""
    kind = rng.random()
    if kind < 0.28:
        return _number(rng, 1 if kind < 0.07 else 8)
    if kind < 0.47:
        sign = [["-"], ["-"], ["-"], ["+"], [], []][rng.integers(6)]
        return [*sign, *_term(rng)]
    if kind < 0.74:  # A date, a time or a mark.
        separator = "/////::.-"[rng.integers(9)]
        last = [separator, *_number(rng, 4)] if rng.random() < 0.5 else []
        return [*_number(rng, 2), separator, *_number(rng, 3), *last]
    return _sum(rng)


def _slant_of(ink: Array) -> float:
    """How far it leans to the right for each pixel of height."""
    rows, columns = np.nonzero(ink > 0.5)
    rows = rows - rows.mean()
    return float(-(rows @ columns) / (rows @ rows + 1))


def _leaning(ink: Array, slant: float, turn: float) -> Array:
    """Sheared by `slant`, then turned clockwise by `turn` radians."""
    sine, cosine = math.sin(turn), math.cos(turn)
    forward = np.array([[cosine, -sine], [sine, cosine]]) @ [[1, -slant], [0, 1]]
    sides = np.array(ink.shape[::-1])
    size = np.ceil(np.abs(forward) @ sides) + 4
    back = np.linalg.inv(forward)  # Pillow asks where each new pixel comes from.
    matrix = np.column_stack([back, (sides - back @ size) / 2]).ravel().tolist()
    image = Image.fromarray(ink.astype(np.float32))
    return np.asarray(
        image.transform((int(size[0]), int(size[1])), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
    )


def _worn(ink: Array, rng: Rng) -> Array:
    """As ink comes from a photo: uneven, or with a gap where ruling crossed it, or a stub of that ruling."""
    ink = ink.copy()
    height, width = ink.shape
    kind = rng.random()
    row, column = rng.integers(height), rng.integers(width)
    if height < SIZE / 2:
        return ink
    if kind < 0.15:
        ink *= np.clip(resized(rng.normal(0.95, 0.3, (7, 5)), height, width), 0.1, 1)
    elif kind < 0.2:
        ink[row : row + rng.integers(2, 5)] = 0
    elif kind < 0.25 and width > height / 2:
        ink[row : row + 2, max(0, column - 8) : column + 8] = 1
    return ink


def _blot(rng: Rng) -> Array:
    grain, width = int(rng.integers(3, 12)), int(SIZE * rng.uniform(0.6, 1.6))
    down, across = np.ogrid[-1 : 1 : SIZE * 1j, -1 : 1 : width * 1j]
    roughness = resized(rng.normal(0, rng.uniform(0.05, 0.8), (grain, grain)), SIZE, width)
    shape = down**2 + across**2 + roughness
    return (shape < max(0.7, shape.min() + 0.3)).astype(np.float32)


@dataclass
class Hand:
    """One writer, pen and camera. Lengths are in digit heights."""

    rng: Rng
    mnist: list[Array]  # The images of each digit.

    def __post_init__(self) -> None:
        rng = self.rng
        self.height = round(math.exp(rng.triangular(math.log(14), math.log(SIZE), math.log(SIZE))))  # In pixels.
        self.from_mnist = rng.choice([0, 0.5, 1], p=[0.42, 0.08, 0.5])  # The share of the digits. The rest are drawn.
        self.keeps_slant = rng.random() < 0.55  # Or else each of MNIST's digits leans as its own writer had it.
        self.pen = rng.uniform(0.03, 0.1) if rng.random() < 0.7 else rng.uniform(0.1, 0.18)
        if self.from_mnist:
            self.pen = rng.uniform(0.06, 0.15)
        self.slant = rng.normal(0.06, 0.13) if rng.random() < 0.87 else rng.uniform(0.25, 0.6)
        if self.from_mnist and not self.keeps_slant:
            self.slant = rng.normal(0.03, 0.06)
        self.width = math.exp(rng.normal(0, 0.12))  # Stretches the drawn digits.
        self.unevenness = rng.uniform(0.03, 0.11)
        self.gap = rng.choice([0.0, 0.12, 0.25, 0.45, 0.8], p=[0.1, 0.27, 0.35, 0.21, 0.07])
        self.slope = rng.normal(0, 0.04) if rng.random() < 0.85 else rng.uniform(-0.35, 0.35)
        self.turn = math.atan(self.slope) * (rng.random() < 0.7)  # The page is turned, or only the line climbs.
        self.blur = rng.uniform(0.01, 0.03) if rng.random() < 0.3 else 0

    def _from_mnist(self, digit: int, size: float) -> Array:
        image = self.mnist[digit][self.rng.integers(len(self.mnist[digit]))]
        side = round(size * SIZE * SIDE / BOX)
        ink = resized(image / image.max(), side, side)
        return cropped(np.clip(2.5 * ink - self.rng.uniform(0.6, 1.2), 0, 1))

    def _drawn(self, curves: list[Array], size: float, pen: float) -> Array:
        return strokes.inked([size * each for each in curves], SIZE, pen)

    def _digit(self, digit: int, size: float) -> tuple[Array, float]:
        """Its ink, and the slant that is yet to be given to it."""
        if self.rng.random() >= self.from_mnist:
            curves = [each * (self.width, 1) for each in strokes.curves(str(digit), self.rng)]
            return self._drawn(curves, size - self.pen / 2, self.pen), self.slant
        ink = self._from_mnist(digit, size)
        return ink, (self.slant - _slant_of(ink) + self.rng.normal(0.03, 0.07) if self.keeps_slant else 0)

    def _sign(self, name: str, size: float) -> tuple[Array, float]:
        rng = self.rng
        if name == "/" and rng.random() < 0.35 * self.from_mnist:  # So that MNIST's kind of stroke is not always a 1.
            ink = self._from_mnist(1, size)
            if ink.sum() / pen_width(ink) < 1.1 * len(ink):  # It has no serif.
                return ink, self.slant - _slant_of(ink) + rng.uniform(0.2, 0.6)
        curves = strokes.curves(name, rng, 0.5 if name in "/()[]" else 1)  # A long stroke is made in one sweep.
        pen = self.pen * rng.uniform(0.55 if self.from_mnist else 0.8, 1.4 if name in ".,:" else 1.15)
        extent = np.ptp(np.concatenate(curves), axis=0)
        length = extent[1] if name in "/%()[]" else extent.max()
        if name in "=÷%:×":  # A broad pen must leave its strokes apart.
            pen = min(pen, size * (0.3 if name in ":×" else 0.17))
        slant = self.slant if name in "/%()[]" else 0.6 * self.slant
        return self._drawn(curves, 100 * max(size - pen / 2, 0.01) / length, pen), slant

    def _other(self, size: float) -> Array:
        kind = self.rng.random()
        if kind < 0.2:
            return _blot(self.rng)
        curves = strokes.scribble(self.rng) if kind < 0.35 else strokes.curves("other", self.rng)
        return self._drawn(curves, size * self.rng.uniform(0.6, 1.1), self.pen)

    def _photographed(self, ink: Array, slant: float) -> Array:
        """Slanted, turned, reduced, blurred, and thresholded as `find_ink` does it."""
        ink = _leaning(ink, slant, self.turn + self.rng.normal(0, 0.03))
        ink = resized(ink, *(max(1, round(side * self.height / SIZE)) for side in ink.shape))
        if self.blur:
            ink = ndimage.gaussian_filter(np.pad(ink, 1), self.blur * self.height, mode="constant")
        share = ink / ink.max()
        return Component.trimmed(np.minimum(2.5 * share - 0.75, 1) * (share > 0.4), 0, 0).ink

    def _character(self, name: str) -> tuple[Array, float]:
        """Its ink, and its centre's depth below the line's middle."""
        rng = self.rng
        size, depth = math.exp(rng.normal(0, self.unevenness)), rng.normal(0, 0.7 * self.unevenness)
        if name in SIGNS:
            size, depth = (rng.triangular(*strokes.styles()["places"][name][key]) for key in ("size", "depth"))
            if name == ".":
                size += self.pen / 2 + rng.uniform(0, 0.15) * (rng.random() < 0.15)  # A few are bold, or are rings.
            ink, slant = self._sign(name, size)
        elif name == "other":
            ink, slant = self._other(size), self.slant
        else:
            if name != "1" and rng.random() < 0.05:  # Small zeros and long tails are common.
                size, depth = (0.7 * size, rng.uniform(-0.1, 0.18)) if name in "02" else (1.25 * size, depth + 0.1)
            ink, slant = self._digit(int(name), size)
        return self._photographed(_worn(ink, rng), slant), depth

    def _placed(self, ink: Array, left: float, depth: float) -> Component:
        middle = self.slope * (left + ink.shape[1] / 2) + depth * self.height
        return Component(ink, round(middle - len(ink) / 2), round(left))

    def write(self, names: list[str]) -> list[Mark]:
        """The characters, and then some specks. The line's middle passes through (0, 0)."""
        rng = self.rng
        marks: list[Mark] = []
        right = 0  # Where the ink ends so far.
        room_for_signs = rng.exponential(0.15) * (rng.random() < 0.75)
        for place, name in enumerate(names):
            ink, depth = self._character(name)
            if place == 0 and name == "-" and rng.random() < 0.4:  # It is often written level with the digits' tops.
                depth = rng.uniform(-0.52, -0.2)
            neighbours = names[max(0, place - 1) : place + 1]
            is_after_minus = place == 1 and names[0] == "-"
            if place > 0 and rng.random() < (0.35 if is_after_minus else _chance_of_touching(neighbours)):
                gap, most_slide = rng.uniform(-0.04, 0), 0.4 * self.height
            else:
                gap = self.gap * rng.uniform(0.6, 1.4) + rng.normal(0, 0.04)
                gap += room_for_signs * any(each in SIGNS for each in neighbours)
                if rng.random() < (0.25 if is_after_minus else 0.02):
                    gap += rng.uniform(0.3, 2.5)
                is_tucked_in = gap < 0.3 and (self.gap == 0 or rng.random() < 0.3)
                most_slide = min(0.35 * self.height, ink.shape[1]) if is_tucked_in else 0
            component = self._placed(ink, right + gap * self.height, depth)
            if marks and most_slide:  # Slides it left until the gap is between the strokes, not between their boxes.
                slide = _room_between(marks[-1].component, component) - gap * self.height
                component = self._placed(ink, component.left - min(slide, most_slide), depth)
            marks.append(Mark(name, component))
            right = max(right, component.right)
        return marks + [Mark("speck", each) for each in self._specks(right)]

    def _specks(self, right: int) -> Iterator[Component]:
        """What is found beside a line, and is no part of its text."""
        rng, width = self.rng, right / self.height
        for _ in range(rng.poisson(0.7)):
            kind = rng.random()
            left, depth = rng.uniform(-2, width + 1.5), rng.uniform(-1, 1)
            above_or_below = rng.choice([-1, 1]) * rng.uniform(0.55, 1.2)
            if kind < 0.35:  # Dust.
                ink = self._drawn(strokes.curves(".", rng), rng.uniform(0.01, 0.05), rng.uniform(0.02, 0.04))
            elif kind < 0.55:  # A dot where no point would be.
                ink = self._drawn(strokes.curves(".", rng), rng.uniform(0.01, 0.12), self.pen)
                if -0.1 <= depth <= 0.75 and -0.6 < left < width:
                    depth = -depth - 0.3
            elif kind < 0.68:  # A point, comma or dash after the last character.
                ink, depth = self._character(".,-."[rng.integers(4)])
                yield self._placed(ink, right + rng.uniform(0.05, 1.5) * self.height, depth)
                continue
            elif kind < 0.88:  # An underline, or what is left of the ruling.
                pen = rng.uniform(0.02, self.pen if left > -0.3 else 0.4 * self.pen + 0.01)  # Or it may be a minus.
                ink = self._drawn(strokes.curves("-", rng), rng.uniform(0.15, 2), pen)
                depth = above_or_below
            else:  # A loose stroke of the line above or below.
                ink = self._drawn(strokes.curves("/,(×"[rng.integers(4)], rng), rng.uniform(0.15, 0.5), self.pen)
                depth = 1.5 * above_or_below
            yield self._placed(self._photographed(ink, 0), left * self.height, depth)


def _chance_of_touching(neighbours: list[str]) -> float:
    """It is higher than in life, so that the network sees enough signs that touch a digit."""
    if any(name in SMALL_SIGNS for name in neighbours):
        return 0.25
    return 0.09 if any(name in SIGNS for name in neighbours) else 0


def _room_between(first: Component, second: Component) -> float:
    """How far the second could slide to the left before it met the first."""
    top, bottom = max(first.top, second.top), min(first.bottom, second.bottom)
    before, after = (each.is_ink[top - each.top : max(top, bottom) - each.top] for each in (first, second))
    rooms = before[:, ::-1].argmax(axis=1) + after.argmax(axis=1) + (second.left - first.right)
    return float(rooms[before.any(axis=1) & after.any(axis=1)].min(initial=first.width))


def random_lines(mnist: Split, count: int, rng: Rng) -> Iterator[tuple[list[Mark], int]]:
    """Each line's marks, and the height of its digits in pixels."""
    images = [mnist.inputs[mnist.labels == digit] for digit in range(10)]
    for _ in range(count):
        hand = Hand(rng, images)
        yield hand.write(random_text(rng)), hand.height
