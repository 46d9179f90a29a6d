"""Where a table begins, under any titles, and whether it has a header. Its first rows decide."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice, pairwise
from typing import NamedTuple

from glassnet.data.labels import FEW, tidy
from glassnet.data.samples import Request
from glassnet.data.schema import INPUT_KINDS
from glassnet.data.table import numbered
from glassnet.data.tables.grid import check_different, check_size, column_names
from glassnet.data.tables.label import is_label_name
from glassnet.data.tables.numbers import is_number, is_text
from glassnet.display import counted
from glassnet.errors import InputError

HEAD_ROWS = 120
_MOST_TITLES = 30

Row = list[str]


class Layout(NamedTuple):
    start: int  # The first row of data.
    names: list[str]  # With no header, or an empty cell in it, "column 3" and so on.
    has_header: bool

    @property
    def width(self) -> int:
        return len(self.names)


def head_of(rows: Iterable[Row], titles: int = 0) -> list[Row]:
    """Enough of the first rows to judge a table by, below so many `titles`. Fewer will do if they are long."""
    rows = iter(rows)
    head = list(islice(rows, titles))
    for row in islice(rows, HEAD_ROWS):
        head.append(row)
        if len(head) > titles + _MOST_TITLES + 10_000 // (1 + len(row)):
            break
    return head


def title_count(request: Request) -> int:
    """The number of rows above the one that --header-row names."""
    return max(0, int(request.options.header_row or 0) - 1)


def most_titles(request: Request) -> int:
    """A later file may have as many as the training data had."""
    return title_count(request) or int(request.schema.header_row or 0 if request.schema else 0)


def find_layout(head: list[Row], name: str, request: Request) -> Layout:
    rows = {place: [cell.strip() for cell in row] for place, row in enumerate(head) if "".join(row).strip()}
    if not rows:
        raise InputError(f"{name} has no rows.")
    below = [row for place, row in rows.items() if place >= title_count(request)] or list(rows.values())
    later = below[len(below) // 2 :]
    width = Counter(map(len, reversed(later))).most_common(1)[0][0]
    check_size(name, width, 1)
    used = sum(any(column) for column in zip(*(row for row in later if len(row) >= width), strict=False))
    full = {place: row for place, row in rows.items() if 2 * sum(map(bool, row)) > used and len(row) >= used - 1}
    numeric, header = _numeric_columns(later, width), _named_header(rows, request)
    asked = request.options.header_row or (request.schema.header_row if request.schema else "")
    if header is None and int(request.options.header_row or 0):
        header = title_count(request)
        if header not in rows:
            raise InputError(f"{name} has nothing in row {header + 1:,}. Give --header-row the row with the names.")
    elif header is None and not (asked and int(asked) == 0):
        header = _header(full, numeric, request)
    if header is None:
        start = min(
            place for place, row in rows.items() if place in full or not any(map(is_text, row)) or row is later[-1]
        )
        layout = Layout(start, list(numbered(width)), has_header=False)
    else:
        names, start = _names(rows[header], width, later), header + 1
        if asked:
            names, start = _numbered_apart(names), _below_subheadings(rows, header, numeric)
        if len(set(names)) < len(names):
            cure = f", or give --header-row N to take the names from row N, such as {_richest(full)}"
            check_different(names, name, cure)
        layout = Layout(start, names, has_header=True)
    top = layout.start if header is None else header
    if titles := sum(place < top for place in rows):
        request.notes.append(f"Skipped {counted(titles, 'title row')}.")
    return layout


def _richest(rows: dict[int, Row]) -> int:
    """The number of the row with the most different words, which is likely to be the header."""
    return 1 + max(rows, key=lambda place: len(set(filter(is_text, rows[place]))), default=0)


def _numbered_apart(names: list[str]) -> list[str]:
    """A name that comes again is numbered: mass, mass 2."""
    counts, result = Counter[str](), []
    for name in names:
        counts[name] += 1
        result.append(name if counts[name] == 1 else f"{name} {counts[name]}")
    return result


def _below_subheadings(rows: dict[int, Row], header: int, numeric: list[int]) -> int:
    """The first row below the header that is not words, such as units, above columns of numbers."""
    for place, row in rows.items():
        cells = [row[column] for column in numeric if column < len(row)]
        if place > header and (any(map(is_number, cells)) or not any(map(is_text, cells))):
            return place
    return header + 1


def _numeric_columns(rows: list[Row], width: int) -> list[int]:
    rows = rows[-20:] if width < 100 else rows[-5:]
    found = []
    for place in range(width):
        cells = [row[place] for row in rows if place < len(row)]
        if sum(map(is_number, cells)) > sum(map(is_text, cells)):
            found.append(place)
    return found


def _named_header(rows: dict[int, Row], request: Request) -> int | None:
    """The row with most of the training data's names, or with those of all the model's inputs."""
    if request.schema is None or not request.schema.has_header:
        return None
    names = {name.casefold() for name in request.schema.kinds}
    inputs = {name.casefold() for name in request.schema.named(*INPUT_KINDS)}
    for place, row in islice(rows.items(), _MOST_TITLES + most_titles(request)):
        found = names.intersection(_numbered_apart([tidy(cell).casefold() for cell in row]))
        if 2 * len(found) > len(names) or (inputs and inputs <= found):
            return place
    return None


def _header(rows: dict[int, Row], numeric: list[int], request: Request) -> int | None:
    """The last row of names above the first row of data."""
    if not numeric:
        return _header_of_words(rows) if request.schema is None or len(rows) > 20 else None
    found = None
    for place, row in rows.items():
        cells = [row[column] for column in numeric if column < len(row)]
        numbers, texts = [cell for cell in cells if is_number(cell)], sum(map(is_text, cells))
        may_be_numbered_names = found is None and numbers and len(rows) > 1
        if may_be_numbered_names and (_names_a_label(row, rows) or _are_names(numbers, texts > 0)):
            return place
        if not texts or len(numbers) > texts or (found is not None and numbers):
            break
        names = [cell for cell in row if cell]
        if found is None or (len(set(names)) == len(names) and len(names) >= sum(map(bool, rows[found]))):
            found = place
    return found


def _names_a_label(row: Row, rows: dict[int, Row]) -> bool:
    """Whether a cell is a word such as "label" that does not come again in its column. A lone Y may be a yes."""
    others = [other for other in rows.values() if other != row]
    names = {column: cell for column, cell in enumerate(row) if len(cell) > 1 or len(others) > FEW}
    return any(is_label_name(cell) and not _is_in_column(cell, column, others) for column, cell in names.items())


def _is_in_column(cell: str, column: int, rows: list[Row]) -> bool:
    return any(column < len(row) and row[column] == cell for row in rows)


def _are_names(numbers: list[str], is_beside_a_name: bool) -> bool:
    """Whether these numbers are columns' names, such as 0, 1, 2, years or wavelengths."""
    if len(numbers) < 2 or not all(cell.replace(".", "", 1).isdecimal() for cell in numbers):
        return False
    steps = {round(float(second) - float(first), 6) for first, second in pairwise(numbers)}
    is_numbering = len(steps) == 1 and (len(numbers) >= 8 or numbers[:3] == ["0", "1", "2"])
    return min(steps) > 0 and (is_numbering or (is_beside_a_name and (len(steps) == 1 or len(numbers) >= 8)))


def _header_of_words(rows: dict[int, Row]) -> int | None:
    """The header of a table with no numbers: the row whose words do not come again in their columns."""
    if not rows:
        return None
    (place, first), *rest = rows.items()
    others = [row for _, row in rest if row != first]
    again = [cell for column, cell in enumerate(first) if cell and _is_in_column(cell, column, others)]
    return place if 4 * len(again) <= len(first) - 1 or _names_a_label(first, rows) else None


def _names(header: Row, width: int, later: list[Row]) -> list[str]:
    if header[0].startswith("# ") or (header[0] == "#" and len(header) > width):  # As np.savetxt writes it.
        header = header[1:] if header[0] == "#" else [header[0][2:], *header[1:]]
    if len(header) == width - 1 and all(row[-1] for row in later):  # R gives its row names no heading.
        header = ["", *header]
    return column_names(header + [""] * (width - len(header)))
