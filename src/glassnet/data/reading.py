"""Read options: the user's settings for whatever the data files do not settle."""

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from os import PathLike
from typing import Any

from glassnet.data.schema import CATEGORY, DROP, NUMBER
from glassnet.errors import InputError, unknown
from glassnet.tasks import TASKS

MOST_SIDE = 2048


@dataclass(frozen=True)
class Reading:
    """Each is a flag, a recipe key and an argument of `load_dataset`. `docs/data.md` explains them."""

    test: str = ""
    label: str = ""
    task: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)
    image_size: str = ""
    encoding: str = ""
    decimal: str = ""
    sheet: str = ""

    def __post_init__(self) -> None:
        for key in KEYS:
            value = getattr(self, key)
            vars(self)[key] = _kinds(value) if key == "columns" else _text(key, value)
        if self.task not in ("", *TASKS):
            raise unknown("task", self.task, TASKS)
        if self.decimal not in ("", ".", ","):
            raise InputError(f"The decimal mark is '.' or ',', not {self.decimal!r}.")
        try:
            b"".decode(codecs.lookup(self.encoding or "utf-8").name)
        except (LookupError, ValueError) as error:
            raise InputError(f"Unknown encoding {self.encoding!r}. Try cp1252, shift-jis or utf-16.") from error
        _ = self.size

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


KEYS = tuple(each.name for each in fields(Reading))


def _text(key: str, value: Any) -> str:
    if key == "image_size" and isinstance(value, list | tuple):
        return "x".join(map(str, value))
    if not isinstance(value, str | int | PathLike | None):
        raise InputError(f"{key} must be text, not {type(value).__name__}.")
    return "" if value is None else str(value)


def _kinds(columns: Any) -> dict[str, str]:
    if not isinstance(columns, Mapping | None):
        raise InputError(f'columns maps names to kinds, such as {{ zip = "category" }}, not {columns!r}.')
    for kind in (columns or {}).values():
        if kind not in (NUMBER, CATEGORY, DROP):
            raise unknown("kind of column", str(kind), (NUMBER, CATEGORY, DROP))
    return {str(name): kind for name, kind in (columns or {}).items()}
