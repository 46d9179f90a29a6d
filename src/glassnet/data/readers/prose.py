"""Plain text, for a language model to learn, and how to tell it from a table."""

import csv
import re
from collections import Counter
from pathlib import Path

from glassnet.data.samples import Request, Samples
from glassnet.data.schema import Schema
from glassnet.data.tables.numbers import is_number
from glassnet.data.text import code_points
from glassnet.tasks.text import NextToken

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".dat", ".data")
_TABLE_OPTIONS = {"label", "columns", "group", "missing", "header_row", "image_size", "decimal", "sheet"}
_JUDGED_BYTES, _JUDGED_LINES = 1_000_000, 200


def is_prose(path: Path, content: bytes, request: Request) -> bool:
    """Whether this UTF-8 is to be read as running text. A model or --task decides, and otherwise the file itself."""
    if request.schema:
        return request.schema.is_text
    if request.options.task:
        return request.options.task == NextToken.name
    if is_named_as_table(path) or request.options.keys().keys() & _TABLE_OPTIONS or request.read_version == 2:
        return False
    lines = [line.strip() for line in content[:_JUDGED_BYTES].decode(errors="ignore").split("\n")]
    lines = [line[:2000] for line in lines if line][:_JUDGED_LINES]
    return bool(lines) and not _looks_like_a_table(lines[len(lines) // 3 :])  # Titles may stand above a table.


def is_named_as_table(path: Path) -> bool:
    return Path(path.name.lower().removesuffix(".gz")).suffix in TABLE_SUFFIXES


def samples_of(content: bytes, request: Request) -> Samples:
    points = code_points(content.decode().replace("\r\n", "\n"))
    return Samples(points[:, None], points, Schema(encoding=request.options.encoding, is_text=True))


def _looks_like_a_table(lines: list[str]) -> bool:
    """Whether it is meant as one, even if it is faulty."""
    cells = [cell for line in lines for cell in re.split(r"[\s,;|]+", line)]
    if 3 * sum(map(is_number, cells)) >= len(cells):
        return True
    if len(set(lines)) < 3:
        return False
    # In prose, a space follows a comma or a semicolon.
    if any(
        4 * sum(bool(re.search(mark, line)) for line in lines) >= 3 * len(lines) for mark in ("\t", r"\|", r"[,;]\S")
    ):
        return True
    are_sentences = 2 * sum(bool(re.search(r"[^\d][.!?,;:。！？][\"'”」]?$", line)) for line in lines) > len(lines)
    return any(_has_columns(lines, separator, are_sentences) for separator in ",; ")


def _has_columns(lines: list[str], separator: str, are_sentences: bool) -> bool:
    """Whether nearly all lines have the same number of cells. So may verse, which however has no numbers."""
    rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]
    width, alike = Counter(map(len, rows)).most_common(1)[0]
    has_numbers = 2 * sum(any(map(is_number, row)) for row in rows) > len(rows)
    return width > 1 and alike >= 0.9 * len(rows) and (has_numbers or not are_sentences)
