"""A study's cells or a comparison's runs as rows of scores, so that both share their tables and figures."""

import numpy as np

from glassnet.compute import Array
from glassnet.report.cells import at_full_size
from glassnet.report.needs import spaced
from glassnet.report.wording import distinct
from glassnet.studies.comparison import Comparison
from glassnet.studies.conditions import CLEAN, Test
from glassnet.studies.findings import overall
from glassnet.studies.results import Results
from glassnet.studies.statistics import Estimate
from glassnet.studies.tables import by_kind


class ScoreTable:
    """`names` are the rows', short enough for a figure. `kinds` has the tests other than clean, by name and level."""

    def __init__(self, subject: Results | Comparison) -> None:
        self.subject, self.method, self.measure = subject, subject.method, subject.measure
        self.noise_unit = f"% of {'cells' if subject.is_table else 'pixels'}"
        self.noun = "cell" if isinstance(subject, Results) else "run"
        self.names = distinct(subject.names)
        self.kinds = by_kind(subject.tests)

    def score(self, row: int, test: Test = CLEAN) -> Estimate:
        if isinstance(self.subject, Results):
            return self.subject.score(self.subject.cells[row], test)
        return self.subject.score(row, test)

    def overall(self, row: int, kind: str) -> Array:
        """(seeds, test samples), averaged over the levels of one kind of test."""
        if isinstance(self.subject, Results):
            return overall(self.subject, self.subject.cells[row], kind)
        return self.subject.outcomes[row, [test.name == kind for test in self.subject.tests]].mean(axis=0)[None]

    def shown(self, most: int) -> tuple[list[int], str]:
        """The rows that a figure has room for, and a sentence for its caption if that is not all of them."""
        rows, study = list(range(len(self.names))), self.subject
        if len(rows) <= most:
            return rows, ""
        if isinstance(study, Results) and "train_size" in study.varied:
            full = [row for row in rows if study.cells[row]["train_size"] == at_full_size(study)["train_size"]]
            if 1 < len(full) <= most:
                return full, " It shows the cells with the largest training set."
        means = np.array([self.score(row).mean for row in rows])
        ranked = [
            row for row in np.argsort(-self.measure.sign * means, kind="stable").tolist() if not np.isnan(means[row])
        ]
        chosen = sorted(spaced(ranked, most))
        return chosen, (
            f" It shows {len(chosen)} of the {len(rows):,} {self.noun}s, "
            "evenly spaced in rank from the best on clean samples to the worst."
        )
