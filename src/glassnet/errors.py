"""The two ways in which a job ends early, and the wording of messages.

Write a message for the command, with its flags: "Replace it with --overwrite." In Python, an error then names the
keyword instead: "Replace it with overwrite=True." Pass any other message, such as a warning, through `worded`.
A flag in quotes or in a path is left alone, so quote any text of the user's.
"""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from typing import NamedTuple


class Keyword(NamedTuple):
    """A flag's form in Python."""

    alone: str  # Where the message gives no value.
    words: str = ""  # A pattern for the values that could be mistaken for the next word of the sentence.
    brackets: str = "{}"


KEYWORDS = {
    "--activation": Keyword("activation=", "relu|leaky-relu|sigmoid|tanh|gelu"),
    "--backbone": Keyword("backbone=", "none"),
    "--batch-size": Keyword("batch_size"),
    "--class-weights": Keyword("class_weights=", "balanced|none"),
    "--column": Keyword("columns=", brackets="{{{}}}"),
    "--data": Keyword("data="),
    "--decimal": Keyword("decimal=", "[.,]"),
    "--encoding": Keyword("encoding=", r"cp\d+|utf-\d+|shift-jis"),
    "--epochs": Keyword("epochs"),
    "--group": Keyword("group=", "none"),
    "--header-row": Keyword("header_row="),
    "--hidden": Keyword("hidden=", brackets="[{}]"),
    "--image-size": Keyword("image_size", r"\d+x\d+"),
    "--jobs": Keyword("jobs="),
    "--positive": Keyword("positive="),
    "--threshold": Keyword("threshold="),
    "--label": Keyword("label=", "first|last"),
    "--lr": Keyword("lr"),
    "--missing": Keyword("missing=", "none"),
    "--optimizer": Keyword("optimizer=", "sgd|momentum|nesterov|adamw?"),
    "--out": Keyword("out="),
    "--overwrite": Keyword("overwrite=True"),
    "--plugin": Keyword("plugins=", brackets="[{}]"),
    "--port": Keyword("port="),
    "--recipe": Keyword("recipe="),
    "--repeats": Keyword("repeats="),
    "--resume": Keyword("resume=True"),
    "--scheduler": Keyword("scheduler="),
    "--set": Keyword("a recipe key"),
    "--sheet": Keyword("sheet="),
    "--split": Keyword("split=", "random|time"),
    "--steps": Keyword("steps"),
    "--task": Keyword("task=", "classification|regression|multilabel|reconstruct|text"),
    "--test": Keyword("test=", "none"),
    "--threads": Keyword("threads="),
}

_END = r"(?=[.,:;)]*(?:\s|$))"
_NUMBER = r"-?\d+(?:[.,]\d+)*(?:e[-+]?\d+)?"
_VALUES = (
    _NUMBER,
    r'"[^"]*"',
    r"\w+=[\w.-]*\w",  # KEY=VALUE
    r"\w+\.[a-z]+",  # A file's name.
    r"[A-Z]+",  # A placeholder.
    r"\S+(?= is )",  # The user's own value, as in "--label kind is no column's name".
)
_VERBATIM = (
    r"""(?<!\w)(?P<quote>['"`]).*?(?P=quote)(?!\w)""",  # Quoted text.
    r"[/\\](?:(?![.,:;]\s).)*",  # A path may have spaces, so it is taken to run to the end of its clause.
    r": glassnet .*",  # A whole command, to type as it is.
)
_is_command = False


def _flag_pattern(flag: str, keyword: Keyword) -> str:
    values = "|".join(filter(None, (keyword.words, *_VALUES)))
    value = "" if keyword.alone.endswith("=True") else f"(?: (?:{values}))?"
    return rf"(?<![^\s(]){flag}{value}{_END}"


def _literal(value: str) -> str:
    return value if re.fullmatch(_NUMBER, value) else f'"{value}"'


def _in_python(found: re.Match[str]) -> str:
    if not found["flag"]:
        return found[0]
    flag, _, value = found["flag"].partition(" ")
    keyword, value = KEYWORDS[flag], value.strip('"')
    if not value:
        return keyword.alone
    key, _, setting = value.rpartition("=")
    if flag == "--set":
        return f"{key}={_literal(setting)}"
    literal = f'"{key}": "{setting}"' if flag == "--column" and key else _literal(value)
    return f"{keyword.alone.rstrip('=')}={keyword.brackets.format(literal)}"


def worded(message: str) -> str:
    """The message for whoever is asking: with its flags in the command, and with keywords in Python."""
    if _is_command or "--" not in message:
        return message
    flags = "|".join(_flag_pattern(*each) for each in KEYWORDS.items())
    return re.sub("|".join((*_VERBATIM, f"(?P<flag>{flags})")), _in_python, message)


@contextmanager
def naming_flags() -> Iterator[None]:
    """Within this, messages keep their flags, on every thread."""
    global _is_command
    before, _is_command = _is_command, True
    try:
        yield
    finally:
        _is_command = before


class _WordedError(Exception):
    """Holds its message with flags, and words it only when shown, as a worker cannot know who will read it."""

    def __init__(self, message: object = "") -> None:
        message, handled = str(message), sys.exception()
        if isinstance(handled, _WordedError):  # The message may quote that error, already worded.
            message = message.replace(str(handled), handled.args[0])
        super().__init__(message)

    def __str__(self) -> str:
        return worded(self.args[0])

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"


class InputError(_WordedError, ValueError):
    """Something that the user gave cannot be used. The message names it, and the cure."""


class DivergedError(_WordedError, ArithmeticError):
    """Training has run away to numbers that are not finite."""


def _near_misses(name: str, known: Iterable[str]) -> list[str]:
    """What `name` may be a misspelling or the start of. A short word with another first letter is another word."""
    known = list(known)
    same_initial = [each for each in known if each[:1] == name[:1]]
    return (
        get_close_matches(name, known, cutoff=0.85)
        or get_close_matches(name, same_initial, cutoff=0.75)
        or [each for each in known if len(name) >= 3 and each.startswith(name)]
    )


def unknown(kind: str, name: str, known: Iterable[str], usual: Mapping[str, str] | None = None) -> InputError:
    """The error for a name that is not among the known ones, with any near miss of those or of their `usual` names."""
    known = list(known)
    spellings = {each.lower(): each for each in known} | dict(usual or {})
    nearest = _near_misses(name.lower(), spellings)
    hint = f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""
    listing = ", ".join(repr(each) if "--" in each else each for each in known)
    return InputError(f"Unknown {kind} {name!r}.{hint} Known: {listing}.")
