"""What was read in a picture."""

from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median, median_low
from typing import Any, NamedTuple

from PIL import Image

from glassnet.compute import Array

SIGNS = ".,-/:+×÷=%()[]"


class Box(NamedTuple):
    """In the pixels of the upright picture, as Pillow's `crop` takes them."""

    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True, eq=False)
class Character:
    """A digit or a sign."""

    text: str
    box: Box
    confidence: float
    doubtful: bool
    pixels: Array = field(repr=False)  # The 28×28 bytes that were read.
    probabilities: dict[str, float] = field(repr=False)


@dataclass(frozen=True, eq=False)
class TextLine:
    characters: list[Character]

    @property
    def text(self) -> str:
        return self._spelt(marks_doubt=False)

    @property
    def doubtful(self) -> bool:
        return any(each.doubtful for each in self.characters)

    def __str__(self) -> str:
        return self._spelt(marks_doubt=True)

    def _spelt(self, marks_doubt: bool) -> str:
        """A space stands for a gap that is wider than a digit is high, and far wider than the line's narrow gaps."""
        gaps = [after.box.left - before.box.right for before, after in pairwise(self.characters)]
        digits = [each for each in self.characters if each.text not in SIGNS] or self.characters
        height = median(each.box.bottom - each.box.top for each in digits)
        wide = max(height, 3 * median_low(gaps)) if gaps else 0
        text = ""
        for gap, character in zip([0, *gaps], self.characters, strict=True):
            if gap > wide:
                text += " "
            text += f"[{character.text}?]" if marks_doubt and character.doubtful else character.text
        return text


@dataclass(frozen=True, eq=False, repr=False)
class Reading:
    """Printing it gives the text, with each doubtful character as [7?]."""

    lines: list[TextLine]
    picture: Image.Image  # Upright, and at the size that was worked on.
    size: tuple[int, int]  # The whole picture's width and height, which the boxes refer to.
    darkness: Array  # How far each pixel of `picture` differs from the paper, in bytes.
    ink: Array  # What was read of that, from 0 to 1.

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    @property
    def characters(self) -> list[Character]:
        return [each for line in self.lines for each in line.characters]

    @property
    def boxes(self) -> list[Box]:
        return [each.box for each in self.characters]

    @property
    def confidences(self) -> list[float]:
        return [each.confidence for each in self.characters]

    @property
    def doubtful(self) -> bool:
        return any(line.doubtful for line in self.lines)

    def __str__(self) -> str:
        return "\n".join(map(str, self.lines)) or "(no digit)"

    def __repr__(self) -> str:
        return f"Reading({str(self)!r})"

    def as_dict(self) -> dict[str, Any]:
        keys = ("text", "box", "confidence", "doubtful")
        lines = [
            {
                "text": line.text,
                "doubtful": line.doubtful,
                "characters": [{key: getattr(each, key) for key in keys} for each in line.characters],
            }
            for line in self.lines
        ]
        return {"text": self.text, "doubtful": self.doubtful, "lines": lines}
