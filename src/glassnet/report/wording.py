"""Class names and counts as text that fits."""

import unicodedata
from collections.abc import Iterable

from glassnet.compute import Array, Shape

LONGEST_NAME = 22


def class_names(classes: Array) -> list[str]:
    """Long names lose their middle, as names often differ only at one end. SVG cannot hold control characters."""
    names = []
    for label in classes.tolist():
        name = "".join(" " if unicodedata.category(each) in ("Cc", "Cs", "Cn") else each for each in str(label))
        half = LONGEST_NAME // 2
        names.append(name if len(name) <= LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}")
    return names


def widest(texts: Iterable[str], size: float) -> float:
    """A generous guess, in points. The true width depends on the reader's fonts."""
    return size * max((sum(map(_letter_width, text)) for text in texts), default=0)


def _letter_width(letter: str) -> float:
    return 1.0 if letter in "MWmw%@" or unicodedata.east_asian_width(letter) in "WF" else 0.66


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_of(shown: int, total: int, noun: str) -> str:
    return counted(total, noun) if shown == total else f"the first {shown:,} of {counted(total, noun)}"


def dimensions(shape: Shape) -> str:
    return "×".join(map(str, shape))
