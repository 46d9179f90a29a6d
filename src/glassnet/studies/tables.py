"""The table of scores of a study or a comparison, for its page and for a paper."""

import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from glassnet.compute import Array
from glassnet.studies.conditions import CLEAN, Test
from glassnet.studies.statistics import Estimate, Measure

MOST_LEVELS = 6
PREAMBLE = r"% Written by glassnet. It needs \usepackage{booktabs}."
_MOST_LATEX_COLUMNS = 4  # Of scores. More would not fit across a page.
_MOST_LATEX_ROWS = 36
_ESCAPES = {each: f"\\{each}" for each in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # After the \\ that ends a row, these two would be read as its options.
    "*": "{*}",
    "²": r"\textsuperscript{2}",
    "−": "$-$",
    "–": "--",
}
_NOT_TYPESET = re.compile(r"[^ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ]")  # By pdfLaTeX, with no package.


class Summary(NamedTuple):
    columns: list[str]
    rows: list[list[Estimate]]
    note: str


def by_kind(tests: Sequence[Test]) -> dict[str, list[Test]]:
    """The tests other than clean, by name and level."""
    names = dict.fromkeys(test.name for test in tests if test != CLEAN)
    return {name: sorted(test for test in tests if test.name == name) for name in names}


def summary(tests: Sequence[Test], count: int, outcomes: Callable[[int, Test], Array], measure: Measure) -> Summary:
    """`count` rows, from their `outcomes`. With several kinds of test, a column is the mean over one kind's levels."""
    kinds, note = by_kind(tests), ""
    levels = [test for each in kinds.values() for test in each]
    if len(kinds) > 1 and len(levels) > MOST_LEVELS:
        columns, note = kinds, f"Each test's {measure.name} is the mean over its levels."
    else:
        places = np.linspace(0, len(levels) - 1, min(MOST_LEVELS, len(levels))).round().astype(int)
        columns = {str(levels[place]): [levels[place]] for place in places if levels[place] != ("noise", 0)}
    columns = {CLEAN.name: [CLEAN]} | columns
    rows = [
        [measure.mean(np.mean([outcomes(row, test) for test in each], axis=0)) for each in columns.values()]
        for row in range(count)
    ]
    return Summary(list(columns), rows, note)


def escaped(text: str) -> str:
    """Text that LaTeX prints as it is. A character that would stop pdfLaTeX is given by its code point."""
    return "".join(
        _ESCAPES.get(each) or (f"{{[}}U+{ord(each):04X}]" if _NOT_TYPESET.match(each) else each)
        for each in " ".join(text.split())
    )


def latex(names: Sequence[str], table: Summary, measure: Measure, method: str, changes: Sequence[Estimate] = ()) -> str:
    """Tables in the booktabs style, as many as fit it on pages. `changes` are from a baseline's clean score."""
    columns = [
        [escaped(title), *(_cell(row[place], measure) for row in table.rows)]
        for place, title in enumerate(table.columns)
    ]
    if changes:
        columns.insert(1, ["change from baseline", *(_cell(change, measure, "+") for change in changes)])
    labels = ["", *map(escaped, names)]
    unit = " in percent" if measure.is_share else ""
    caption = escaped(f"Test {measure.name}{unit}, with its interval. {table.note} {method}")
    lines = [PREAMBLE]
    across = math.ceil(len(columns) / math.ceil(len(columns) / _MOST_LATEX_COLUMNS))
    for left in range(0, len(columns), across):
        shown = columns[left : left + across]
        header, *rows = (" & ".join(row) + r" \\" for row in zip(labels, *shown, strict=True))
        for top in range(0, len(rows), _MOST_LATEX_ROWS):
            lines += [r"\begin{table*}", r"\centering\footnotesize\setlength{\belowcaptionskip}{6pt}"]
            lines.append(rf"\caption{{{'Continued.' if left or top else caption}}}")
            lines += [rf"\begin{{tabular}}{{l{'r' * len(shown)}}}", r"\toprule", header, r"\midrule"]
            lines += [*rows[top : top + _MOST_LATEX_ROWS], r"\bottomrule", r"\end{tabular}", r"\end{table*}"]
            lines += [r"\clearpage"] if len(rows) > _MOST_LATEX_ROWS else []  # LaTeX can keep few tables waiting.
    return "\n".join(lines) + "\n"


def _cell(found: Estimate, measure: Measure, sign: str = "") -> str:
    if math.isnan(found.mean):
        return "--"
    mean, low, high = (measure.number(value, 1, sign) for value in found[:3])
    return rf"${mean}$ {{\scriptsize$[{low}, {high}]$}}"
