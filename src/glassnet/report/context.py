"""What the sections of a run's report share: its model, its data and its test metrics."""

from functools import cached_property

import numpy as np

from glassnet.analysis.images import takes_images
from glassnet.compute import Array
from glassnet.data.dataset import Dataset
from glassnet.data.split import Split
from glassnet.errors import InputError
from glassnet.report.sheet import MissingData
from glassnet.tasks import Metrics
from glassnet.training.run import Run
from glassnet.training.splits import learnt_from

EXAMPLES = 3


class RunContext:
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

    @property
    def split(self) -> str:
        """What to call the samples of `test`."""
        return "training" if self.results.get("test_count") == 0 else "test"

    @property
    def has_ranking(self) -> bool:
        """Whether to show the AUC, and precision against recall."""
        task = self.model.task
        is_wanted = self.model.encoder.has_columns or not task.has_classes or len(task.positives) == 1
        return is_wanted and "precision_recall" in task.report_sections

    @property
    def test_images(self) -> Split | None:
        test = self.test
        return test if takes_images(self.model) else None

    @cached_property
    def learnt_from(self) -> Split:
        return learnt_from(self.run.recipe, self.dataset)

    @property
    def examples(self) -> Array:
        """The first test samples that differ in label."""
        if self.model.task.labels_are_inputs:
            return self.test.inputs[:EXAMPLES]
        _, firsts = np.unique(self.test.labels, return_index=True, axis=0)
        return self.test.inputs[np.sort(firsts)[:EXAMPLES]]

    @cached_property
    def evaluation(self) -> Metrics:
        """Of the test split. Without the data, the run's own results may stand in for it."""
        saved = self.model.task.saved_metrics(self.results) if self.missing and "test_loss" in self.results else None
        return saved or self.model.evaluate(self.test)
