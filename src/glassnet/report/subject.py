"""A finished run, with what the parts of its page share."""

from functools import cached_property

import numpy as np

from glassnet.compute import Array
from glassnet.data.dataset import Dataset
from glassnet.data.split import Split
from glassnet.errors import InputError
from glassnet.report.sheet import MissingData
from glassnet.tasks.classification import Evaluation
from glassnet.tasks.regression import Residuals
from glassnet.training.advice import learnt_from
from glassnet.training.run import Run

EXAMPLES = 3


class Subject:
    """Whatever needs the run's data raises MissingData without it."""

    def __init__(self, run: Run) -> None:
        self.run, self.results, self.model = run, run.results, run.model
        self.missing = ""  # Why the data is not at hand.
        try:
            _ = run.dataset
        except (InputError, OSError) as error:
            self.missing = str(error)

    @property
    def dataset(self) -> Dataset:
        if self.missing:
            raise MissingData(self.missing)
        return self.run.dataset

    @property
    def test(self) -> Split:
        return self.dataset.test

    @cached_property
    def learnt_from(self) -> Split:
        return learnt_from(self.run.recipe, self.dataset)

    @property
    def examples(self) -> Array:
        """The first test samples that differ in label."""
        _, firsts = np.unique(self.test.labels, return_index=True)
        return self.test.inputs[np.sort(firsts)[:EXAMPLES]]

    @cached_property
    def evaluation(self) -> Evaluation | Residuals:
        """Of the test split. For classes, the run's own counts can stand in for it."""
        if self.model.is_regression or not self.missing:
            return self.model.evaluate(self.test)
        counts = np.array(self.results["confusion"])
        true, predicted = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(counts))
        return Evaluation(self.model.classes, true, predicted, self.results["test_loss"])
