"""A study's cells or a comparison's runs as rows of scores, so that both share their tables and figures."""

import numpy as np

from glassnet.compute import Array
from glassnet.report.cells import at_full_size, labels, varied
from glassnet.report.needs import spaced
from glassnet.report.wording import distinct
from glassnet.studies.comparison import Comparison
from glassnet.studies.conditions import CLEAN, Test
from glassnet.studies.findings import overall
from glassnet.studies.results import Results
from glassnet.studies.statistics import Estimate


class ScoreTable:
    """`names` are the rows', short enough for a figure. `kinds` has the tests other than clean, by name and level."""

    def __init__(self, subject: Results | Comparison) -> None:
        self.subject, self.method, self.measure = subject, subject.method, subject.measure
        self.noise_unit = f"% of {'cells' if subject.is_table else 'pixels'}"
        self.noun = "cell" if isinstance(subject, Results) else "run"
        self.names = distinct(labels(subject) if isinstance(subject, Results) else subject.names)
        self.kinds: dict[str, list[Test]] = {}
        for test in subject.tests:
            if test != CLEAN:
                self.kinds[test.name] = sorted([*self.kinds.get(test.name, ()), test])

    def score(self, row: int, test: Test = CLEAN) -> Estimate:
        if isinstance(self.subject, Results):
            return self.subject.score(self.subject.cells[row], test)
        return self.subject.score(row, test)

    def overall(self, row: int, kind: str) -> Array:
        """(seeds, test samples), averaged over the levels of one kind of test."""
        if isinstance(self.subject, Results):
            return overall(self.subject, self.subject.cells[row], kind)
        return self.subject.outcomes[row, [test.name == kind for test in self.subject.tests]].mean(axis=0)[None]

    def table(self, most_levels: int = 6) -> tuple[list[str], list[list[Estimate]], str]:
        """Headings, rows and a note. With several kinds of test, a column is the mean over one kind's levels."""
        rows, tests = range(len(self.names)), [test for tests in self.kinds.values() for test in tests]
        if len(self.kinds) > 1 and len(tests) > most_levels:
            kinds = [CLEAN.name, *self.kinds]
            found = [[self.measure.mean(self.overall(row, kind)) for kind in kinds] for row in rows]
            return kinds, found, f"Each test's {self.measure.name} is the mean over its levels."
        tests = [CLEAN, *(test for test in spaced(tests, most_levels) if test != ("noise", 0))]
        return list(map(str, tests)), [[self.score(row, test) for test in tests] for row in rows], ""

    def shown(self, most: int) -> tuple[list[int], str]:
        """The rows that a figure has room for, and a sentence for its caption if that is not all of them."""
        rows, study = list(range(len(self.names))), self.subject
        if len(rows) <= most:
            return rows, ""
        if isinstance(study, Results) and "train_size" in varied(study):
            full = [row for row in rows if study.cells[row]["train_size"] == at_full_size(study)["train_size"]]
            if 1 < len(full) <= most:
                return full, " It shows the cells with the largest training set."
        means = np.array([self.score(row).mean for row in rows])
        ranked = [row for row in np.argsort(-means, kind="stable").tolist() if not np.isnan(means[row])]
        chosen = sorted(spaced(ranked, most))
        return chosen, (
            f" It shows {len(chosen)} of the {len(rows):,} {self.noun}s, "
            "evenly spaced in rank from the best on clean samples to the worst."
        )
