"""What the reader learns from: MNIST's training split, drawn digits, and shapes that are not one digit."""

from collections.abc import Callable

import numpy as np

from glassnet.compute import Array
from glassnet.data.dataset import Dataset, Split
from glassnet.handwriting.classifier import NOT_A_DIGIT
from glassnet.handwriting.normalise import cropped, like_mnist, resized
from glassnet.handwriting.training import strokes
from glassnet.seeds import stream

SIZE = 48  # A digit's height in pixels, before it is normalised.
Rng = np.random.Generator


def _pen(rng: Rng) -> float:
    return rng.uniform(0.03, 0.1) if rng.random() < 0.75 else rng.uniform(0.1, 0.19)


def _written(digit: int, mnist: Split, rng: Rng, pen: float | None = None) -> Array:
    """Drawn with that pen, or else from MNIST."""
    if pen:
        return cropped(strokes.inked(strokes.curves(str(digit), rng), SIZE, pen))
    number, side = rng.choice(np.flatnonzero(mnist.labels == digit)), SIZE * 28 // 20
    return cropped(np.clip(2.5 * resized(mnist.inputs[number] / 255, side, side) - rng.uniform(0.6, 1.2), 0, 1))


def _worn(ink: Array, rng: Rng) -> Array:
    """As ink comes from a photo: uneven, or with a gap where ruling crossed it, or a stub of that ruling."""
    ink, (height, width), kind = ink.copy(), ink.shape, rng.random()
    row, column = rng.integers(height), rng.integers(width)
    if kind < 0.25:
        ink *= np.clip(resized(rng.normal(0.9, 0.35, (7, 5)), height, width), 0.1, 1)
    elif kind < 0.32:
        ink[row : row + rng.integers(2, 5)] = 0
    elif kind < 0.4 and width > height / 2:
        ink[row, max(0, column - 8) : column + 8] = 1
    elif kind < 0.48 and width > height / 2:  # A sliver of its neighbour, or a side cut off with the neighbour.
        edge = np.s_[:3] if rng.random() < 0.5 else np.s_[-3:]
        ink[row : row + 5, edge] = 1
    elif kind < 0.62:  # Small in the picture, or out of focus.
        shrink = rng.uniform(2, 3.5)
        ink = resized(resized(ink, int(height / shrink) + 1, int(width / shrink) + 1), height, width)
        ink = np.clip(2.5 * ink / ink.max() - 0.75, 0, 1)
    return ink


def _neighbours(mnist: Split, rng: Rng) -> Array:
    """Two or three digits that touch or nearly do. The last may be cut short."""
    pen, canvas, x = _pen(rng) if rng.random() < 0.5 else None, np.zeros((3 * SIZE, 8 * SIZE), np.float32), SIZE
    for number in range(2 if rng.random() < 0.85 else 3):
        ink = _written(int(rng.integers(10)), mnist, rng, pen)
        top, (height, width) = SIZE // 2 + int(rng.integers(-6, 7)), ink.shape
        if number:  # Slide it to the left until it meets the others.
            nearest = x - min(width, SIZE // 3)
            while x > nearest and not (canvas[top : top + height, x : x + width] * ink > 0.3).any():
                x -= 1
            x += int(rng.integers(-2, 2) if rng.random() < 0.7 else rng.integers(2, 14))
        place = canvas[top : top + height, x : x + width]
        np.maximum(place, ink, out=place)
        x += width
    if width > SIZE // 2 and rng.random() < 0.25:
        canvas[:, x - int(width * rng.uniform(0.2, 0.45)) :] = 0
    return canvas


def _half(mnist: Split, rng: Rng) -> Array:
    """The left of a digit, where that is no digit itself."""
    ink = _written(int(rng.choice([0, 0, 4, 8])), mnist, rng, _pen(rng))
    return ink[:, : max(1, int(ink.shape[1] * rng.uniform(0.48, 0.6)))]


def _symbol(_: Split, rng: Rng) -> Array:
    return strokes.inked(strokes.curves("other", rng), SIZE, _pen(rng))


def _scribble(_: Split, rng: Rng) -> Array:
    return strokes.inked(strokes.scribble(rng), SIZE, _pen(rng))


def _blot(_: Split, rng: Rng) -> Array:
    grain, width = int(rng.integers(3, 12)), int(SIZE * rng.uniform(0.6, 1.6))
    down, across = np.ogrid[-1 : 1 : SIZE * 1j, -1 : 1 : width * 1j]
    roughness = resized(rng.normal(0, rng.uniform(0.05, 0.8), (grain, grain)), SIZE, width)
    return (down**2 + across**2 + roughness < 0.7).astype(np.float32)


_NOT_DIGITS: list[Callable[[Split, Rng], Array]] = [*[_neighbours] * 12, *[_symbol] * 5, _half, _scribble, _blot]


def _with_generated(mnist: Split, purpose: str, seed: int) -> Split:
    """For every six digits of MNIST: five drawn ones, one of MNIST's made thin and worn, and three other shapes."""
    rng, sixth = stream(seed, purpose), len(mnist) // 6
    digits = rng.integers(10, size=6 * sixth)
    images = [
        like_mnist(_worn(_written(digit, mnist, rng, _pen(rng) if number % 6 else None), rng))
        for number, digit in enumerate(digits)
    ]
    images += [like_mnist(_NOT_DIGITS[number % len(_NOT_DIGITS)](mnist, rng)) for number in range(3 * sixth)]
    labels = np.concatenate([mnist.labels, digits, np.full(3 * sixth, NOT_A_DIGIT)])
    return Split(np.concatenate([mnist.inputs, images]), labels)


def reader_dataset(mnist: Dataset, seed: int = 0) -> Dataset:
    return Dataset(_with_generated(mnist.train, "drawn", seed), _with_generated(mnist.test, "drawn to test", seed))
