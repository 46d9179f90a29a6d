"""The readers' interface: a `Request` goes in, and `Samples` come out."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from glassnet.compute import Array, Shape
from glassnet.data.groups import Groups
from glassnet.data.reading import ReadOptions
from glassnet.data.schema import READ_VERSION, Schema
from glassnet.tasks import TASKS

MOST_BYTES = 16 << 30  # Of samples, in memory.
MOST_COLUMNS = 200_000

SizeChoice = Callable[[bool], Shape]  # From whether images are photographs, their (height, width), or () for the usual.

PHOTO_SIDE = 120  # Pixels. Colour images of about this size and more are taken for photographs.


def are_photos(shape: Shape) -> bool:
    return len(shape) == 3 and shape[2] == 3 and math.sqrt(shape[0] * shape[1]) >= PHOTO_SIDE


@dataclass
class Request:
    """With a `schema` and a `shape`, the samples are for a model that has learnt from others, and must match those."""

    options: ReadOptions
    schema: Schema | None = None
    shape: Shape = ()
    needs_labels: bool = True
    notes: list[str] = field(default_factory=list)
    other_reading: str = ""  # Set by a reader that had to guess what the file is, for any later error to offer.
    size_for: SizeChoice | None = None

    def choose_size(self, has_photos: Callable[[], bool]) -> None:
        """For training images of no given size. The size joins the options, so the data can be read again alike."""
        if self.size_for and not (self.schema or self.options.size) and (size := self.size_for(has_photos())):
            self.options = replace(self.options, image_size=f"{size[0]}x{size[1]}")

    @property
    def read_version(self) -> int:
        """Version 2 has no dates, text, ticks or checks for leaks, and scales each image file to 8 bits by itself."""
        return self.schema.read_version if self.schema else int(self.options.read_version or READ_VERSION)

    @property
    def crop(self) -> float:
        return self.schema.crop if self.schema else 0.0

    @property
    def reconstructs(self) -> bool:
        """Whether the task takes each image for its own label."""
        return bool(self.options.task) and TASKS[self.options.task].labels_are_inputs


@dataclass(frozen=True, eq=False)
class Ids:
    """What the user calls each sample. `heading` is "file", "row" or the name of an id column."""

    heading: str
    names: Any  # A sequence, for all the samples that were read.
    places: Array | None = None  # Of the samples that were chosen from those, so that choosing copies no names.

    @classmethod
    def numbered(cls, count: int, heading: str = "row") -> "Ids":
        return cls(heading, range(1, count + 1))

    def __getitem__(self, chosen: slice | Array) -> "Ids":
        places = np.arange(len(self.names)) if self.places is None else self.places
        return replace(self, places=places[chosen])

    def tolist(self) -> list[Any]:
        names = list(self.names)
        return names if self.places is None else [names[place] for place in self.places.tolist()]


class Samples(NamedTuple):
    inputs: Any  # An array or a Table.
    labels: Array | None = None
    schema: Schema = Schema()
    ids: Ids | None = None  # Without any, the samples go by their numbers.
    groups: Groups | None = None


def with_own_labels(samples: Samples) -> Samples:
    return samples._replace(labels=samples.inputs)


UNLABELLED = Samples(None)  # What a reader gives, unread, when labels are needed and there are none.
Part = Callable[[Request], Samples]
# A function that reads each of a path's splits: "train", "test" or "validation". Unsplit data is under "train".
Parts = dict[str, Part]
