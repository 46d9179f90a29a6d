"""The two ways in which a job ends early."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names it, and the cure."""


class DivergedError(ArithmeticError):
    """Training has run away to numbers that are not finite."""


def unknown(kind: str, name: str, known: Iterable[str], usual: Mapping[str, str] | None = None) -> InputError:
    """The error for a name that is not among the known ones, with the nearest of those or of their `usual` names."""
    known = list(known)
    spellings = {each.lower(): each for each in known} | dict(usual or {})
    nearest = get_close_matches(name.lower(), spellings, n=1, cutoff=0.4)
    hint = f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Known: {', '.join(known)}.")
