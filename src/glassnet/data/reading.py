"""Read options: the user's settings for whatever the data files do not settle."""

import codecs
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from numbers import Real
from os import PathLike
from typing import Any

from glassnet.data.schema import CATEGORY, DATE, DROP, NUMBER, READ_VERSION, TEXT
from glassnet.errors import InputError, unknown
from glassnet.tasks import TASKS

MOST_SIDE = 2048
NO_TEST = "none"
SPLITS = ("random", "time")
KINDS = (NUMBER, CATEGORY, DATE, f"{DATE}-dmy", f"{DATE}-mdy", f"{DATE}-ymd", TEXT, DROP)
AS_IT_IS = {"group": "none", "split": "random", "missing": "none"}  # Look for no groups, time order or gap markers.


@dataclass(frozen=True)
class ReadOptions:
    """Each is a flag, a recipe key and an argument of `load_dataset`. `docs/data.md` explains them."""

    test: str = ""
    label: str | tuple[str, ...] = ""
    task: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)
    group: str = ""
    split: str = ""
    missing: tuple[str, ...] = ()
    header_row: str = ""
    image_size: str = ""
    encoding: str = ""
    decimal: str = ""
    sheet: str = ""
    read_version: str = ""  # Not a flag. Opening an older run sets it.

    def __post_init__(self) -> None:
        for key in KEYS:
            value = getattr(self, key)
            vars(self)[key] = _PARSERS.get(key, partial(_text, key))(value)
        if self.split not in ("", *SPLITS):
            raise unknown("split", self.split, SPLITS)
        if not re.fullmatch("[0-9]{0,6}", self.header_row):
            raise InputError(f"--header-row is a row's number from 1, or 0 for no header, not {self.header_row!r}.")
        if self.read_version not in ("", "2", str(READ_VERSION)):
            raise InputError(f"read_version is 2 or {READ_VERSION}, not {self.read_version!r}.")
        if self.task not in ("", *TASKS):
            raise unknown("task", self.task, TASKS)
        if self.decimal not in ("", ".", ","):
            raise InputError(f"The decimal mark is '.' or ',', not {self.decimal!r}.")
        try:
            b"".decode(codecs.lookup(self.encoding or "utf-8").name)
        except (LookupError, ValueError) as error:
            raise InputError(f"Unknown encoding {self.encoding!r}. Try cp1252, shift-jis or utf-16.") from error
        _ = self.size

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "ReadOptions":
        """From a user's keyword arguments, which may be misspelt."""
        if strangers := [key for key in settings if key not in KEYS]:
            raise unknown("setting", strangers[0], KEYS)
        return cls(**settings)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.label if isinstance(self.label, tuple) else (self.label,) if self.label else ()

    @property
    def size(self) -> tuple[int, int] | None:
        """(height, width)"""
        if not self.image_size:
            return None
        sides = re.fullmatch(r"(\d{1,9})(?:\s*[x×,]\s*(\d{1,9}))?", self.image_size.strip().lower())
        if not sides or not all(1 < int(side) <= MOST_SIDE for side in sides.groups(sides[1])):
            raise InputError(
                f"--image-size is one side or HEIGHTxWIDTH, from 2 to {MOST_SIDE:,}, not {self.image_size!r}."
            )
        return int(sides[1]), int(sides[2] or sides[1])

    def keys(self) -> dict[str, Any]:
        return {key: value for key in KEYS if (value := getattr(self, key))}


KEYS = tuple(each.name for each in fields(ReadOptions))


def _text(key: str, value: Any) -> str:
    if key == "image_size" and isinstance(value, list | tuple):
        return "x".join(map(str, value))
    if not isinstance(value, str | int | PathLike | None):
        raise InputError(f"{key} must be text, not {type(value).__name__}.")
    return "" if value is None else str(value)


def _label(label: Any) -> str | tuple[str, ...]:
    names = tuple(_text("label", each) for each in (label if isinstance(label, list | tuple) else [label]))
    return names if len(names) > 1 else "".join(names)


def _values(missing: Any) -> tuple[str, ...]:
    values = missing if isinstance(missing, list | tuple) else [] if missing is None else [missing]
    if not all(isinstance(value, str | Real) for value in values):
        raise InputError(f'missing is a value or a list of them, such as [-9999, "n/k"], not {missing!r}.')
    return tuple(str(value).strip() for value in values)


def _kinds(columns: Any) -> dict[str, str]:
    if not isinstance(columns, Mapping | None):
        raise InputError(f'columns maps names to kinds, such as {{ zip = "category" }}, not {columns!r}.')
    for kind in (columns or {}).values():
        if kind not in KINDS:
            raise unknown("kind of column", str(kind), KINDS)
    return {str(name): kind for name, kind in (columns or {}).items()}


_PARSERS: dict[str, Callable[[Any], Any]] = {"label": _label, "columns": _kinds, "missing": _values}
