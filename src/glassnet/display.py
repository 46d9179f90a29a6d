"""How things are shown: shapes, counts and lists as text, and tables and a progress bar for Jupyter and Colab."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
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


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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
