"""A text as a split, whose samples are its characters in order."""

import numpy as np

from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.errors import InputError

PASSAGES = 16  # In an excerpt.


def code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def as_string(points: Array) -> str:
    return points.tobytes().decode("utf-32-le", "surrogatepass")


class Text(Split):
    """`labels` are the code points, and `inputs` the same as a column. `str(text)` is the text itself.

    Whatever is taken from it comes in unbroken stretches, as a character means little without those before it.
    """

    def __init__(self, text: str | Array) -> None:
        points = code_points(text) if isinstance(text, str) else text
        if not len(points):
            raise InputError("The text is empty.")
        self.inputs, self.labels = points[:, None], points
        self.groups = self.tags = self.ids = None

    def __getitem__(self, chosen: slice | Array) -> "Text":
        return Text(self.labels[chosen])

    def __str__(self) -> str:
        return as_string(self.labels)

    def __repr__(self) -> str:
        return f"Text({len(self):,} characters)"

    def followed_by(self, later: Split) -> "Text":
        return Text(np.concatenate([self.labels, later.labels]))

    def some(self, count: int, seed: int = 0) -> "Text":
        """An excerpt of `count` characters, made of passages that are evenly spread over the text."""
        if count >= len(self):
            return self
        passages = np.arange(count) * PASSAGES // count
        return self[np.arange(count) + passages * (len(self) - count) // PASSAGES]

    def hold_out(self, share: float, seed: int = 0, has_classes: bool = False) -> tuple["Text", "Text"]:
        """The start, and the last `share` of the text."""
        cut = int(len(self) * (1 - share))
        if not 0 < cut < len(self) or len(self) * share < 1:
            raise InputError(f"The text is too short to hold out {share:.0%} of it: its length is {len(self):,}.")
        return self[:cut], self[cut:]

    def folds(self, count: int, seed: int = 0) -> Array:
        if count > len(self):
            raise InputError(f"A text of {len(self):,} characters is too short for {count:,} folds.")
        return np.arange(len(self)) * count // len(self)
