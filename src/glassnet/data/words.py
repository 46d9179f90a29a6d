"""Labels, categories and columns' names as text."""

import unicodedata
from collections.abc import Iterable


def is_missing(value: object) -> bool:
    return str(value) in ("None", "nan", "<NA>", "NaT")


def tidy(text: str) -> str:
    """Text that looks the same is the same: macOS writes é as two characters."""
    return unicodedata.normalize("NFC", text.strip())


def near_twins(words: Iterable[str]) -> tuple[str, str] | None:
    """Two words that differ only in case, width or a full stop. Short ones, such as a and A, are meant to."""
    seen: dict[str, str] = {}
    for word in words:
        twin = seen.setdefault(unicodedata.normalize("NFKC", word).casefold().rstrip("."), word)
        if len(word) > 2 and tidy(twin) != tidy(word):
            return twin, word
    return None
