"""How things are shown: numbers, names and lists as text, and tables and a progress bar for Jupyter and Colab."""

import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")

MOST_ROWS = 40
_REDRAW_SECONDS = 0.2


def dimensions(shape: Iterable[int]) -> str:
    return "×".join(map(str, shape))


def listed(names: Iterable[object], most: int = 8) -> str:
    names = [str(name) for name in names]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(name if len(name) <= 80 else f"…{name[-79:]}" for name in names[:most]) + rest


def short_path(path: str) -> str:
    """From the working folder, if it lies in that."""
    return path.removeprefix(f"{Path.cwd()}{os.sep}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def figure(value: float, digits: int = 4) -> str:
    """To so many significant figures, but with every digit before the point: 441,960 and not 4.4196e+05.

    Only a number under 0.0001, or of more than 15 digits, gets an exponent. The lab's format.js follows the same rule.
    """
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:z,.{digits}g}"


def quantity(value: float, unit: str = "", digits: int = 4) -> str:
    """A table's number in its column's unit, where 0.173 is 17.3%. A year such as 2024 gets no comma."""
    value = 100 * value if unit == "%" else value
    text = figure(value, digits)
    text = text.replace(",", "") if abs(value) < 10_000 else text
    return f"{text}%" if unit == "%" else f"{text} {unit}".rstrip()


def shortened(names: Sequence[str], longest: int) -> list[str]:
    """Long names lose their middle. Names that would then be alike keep the place at which they differ instead."""
    half = longest // 2
    alike = defaultdict(set)
    for name in names:
        alike[name if len(name) <= longest else f"{name[:half]}…{name[1 - half :]}"].add(name)
    short: dict[str, str] = {}
    for text, group in alike.items():
        short |= _told_apart(sorted(group), longest) if len(group) > 1 else {group.pop(): text}
    return [short[name] for name in names]


def _told_apart(names: list[str], longest: int) -> dict[str, str]:
    """Each from the word before their first difference, and numbered if that still leaves two alike."""
    shared = next(at for at in range(len(names[0]) + 1) if len({name[at : at + 1] for name in names}) > 1)
    word = names[0].rfind(" ", 0, max(0, shared - 1)) + 1
    start = max(word, shared - longest // 2)
    texts = [f"…{name[start : start + longest - 2]}…" for name in names]
    if len(set(texts)) < len(texts):
        texts = [f"{text[:-4]}… {number}" for number, text in enumerate(texts, 1)]
    return dict(zip(names, texts, strict=True))


class Markup(str):
    """HTML that glassnet made. Any other text is escaped."""


def _html(cell: object) -> str:
    return cell if isinstance(cell, Markup) else escape(str(cell))


def card(title: str, *parts: object) -> str:
    return f"<p><strong>{_html(title)}</strong></p>" + "".join(f"<div>{_html(part)}</div>" for part in parts)


def table(header: Sequence[object], rows: Sequence[Sequence[object]]) -> Markup:
    def line(cells: Sequence[object], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{_html(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(line(row, "td") for row in rows[:MOST_ROWS])
    if len(rows) > MOST_ROWS:
        body += line([f"and {len(rows) - MOST_ROWS:,} more"], "td")
    return Markup(f"<table><thead>{line(header, 'th')}</thead><tbody>{body}</tbody></table>")


def is_in_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


def progress_bar(unit: str) -> Callable[[int, int], None] | None:
    """In a notebook, a function that shows how much is done of a total. Quick work shows nothing."""
    if not is_in_notebook():
        return None
    from IPython.display import display

    handle, due = None, time.monotonic() + _REDRAW_SECONDS

    def show(done: int, total: int) -> None:
        nonlocal handle, due
        if time.monotonic() >= due or (handle and done == total):
            bar = {"text/html": f'<progress value="{done}" max="{total}"></progress> {done:,} of {total:,} {unit}'}
            if handle:
                handle.update(bar, raw=True)
            else:
                handle = display(bar, raw=True, display_id=True)
            due = time.monotonic() + _REDRAW_SECONDS

    return show


def with_progress(steps: Iterable[Item], done: int, total: int) -> Iterator[Item]:
    show = progress_bar("steps")
    for number, step in enumerate(steps, done + 1):
        if show:
            show(number, total)
        yield step
