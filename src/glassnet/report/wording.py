"""Names and counts as text that fits."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.display import counted, figure, shortened
from glassnet.tasks import Measure

LONGEST_NAME = 22
LONGEST_LABEL = 48


def short(value: object, longest: int = LONGEST_NAME) -> str:
    """Long names lose their middle, as names often differ only at one end. SVG cannot hold control characters."""
    name = "".join(" " if unicodedata.category(each) in ("Cc", "Cs", "Cn") else each for each in str(value))
    half = longest // 2
    return name if len(name) <= longest else f"{name[:half]}…{name[1 - half :]}"


def fitted(text: str, width: float, size: float) -> str:
    return short(text, max(4, int(width / (0.58 * size))))


def class_names(classes: Array) -> list[str]:
    return [short(name) for name in shortened([str(label) for label in classes.tolist()], LONGEST_NAME)]


def answer(label: object) -> str:
    """A class's name, or a quantity or a row of them to about four figures."""
    if isinstance(label, list):
        return short(" ".join(map(answer, label)))
    if isinstance(label, float):
        return figure(label)
    return short(label)


def origins(samples: Split, positions: Array) -> tuple[str, list[str]]:
    """What the user's data calls these samples: "file", "row" or an id column's name, and each one's name.

    Samples that came from no file go by their positions, under the heading "".
    """
    if samples.ids is None:
        return "", [str(position) for position in positions]
    heading, names = samples.ids.heading, samples.ids[positions].tolist()
    return heading, [Path(name).name if heading == "file" else str(name) for name in names]


def distinct(labels: Sequence[str]) -> list[str]:
    """Shortened, and numbered as in the page's table if that leaves two alike."""
    names = [short(label, LONGEST_LABEL) for label in labels]
    return names if len(set(names)) == len(names) else [f"{number}. {name}" for number, name in enumerate(names, 1)]


def setting(value: object) -> str:
    """A recipe's value."""
    if isinstance(value, Mapping):
        value = [f"{name} = {each}" for name, each in value.items()]
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value)) or "none"
    return "–" if value is None else str(value)


def widest(texts: Iterable[str], size: float) -> float:
    """A generous guess, in points. The true width depends on the reader's fonts."""
    return size * max((sum(map(_letter_width, text)) for text in texts), default=0)


def _letter_width(letter: str) -> float:
    return 1.0 if letter in "MWmw%@" or unicodedata.east_asian_width(letter) in "WF" else 0.66


def first_of(shown: int, total: int, noun: str) -> str:
    return counted(total, noun) if shown == total else f"the first {shown:,} of {counted(total, noun)}"


def in_points(measure: Measure) -> str:
    """What to say after a change in such a score. R² has no unit."""
    return ", in points" if measure.is_share else ""


def with_minus(number: str) -> str:
    return number.replace("-", "−")
