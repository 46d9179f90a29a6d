"""Which figures a run's report has, and in what order."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glassnet.compute import Array
from glassnet.data.dataset import Split
from glassnet.errors import InputError
from glassnet.model.evaluation import Evaluation
from glassnet.report import plots
from glassnet.report.sheet import NothingToDraw, Sheet
from glassnet.training.run import Run

EXAMPLES = 3


class Subject:
    """A finished run, with what its figures share. `missing_data` says why its data is not at hand, if it is not."""

    def __init__(self, run: Run) -> None:
        self.results, self.model = run.results, run.model
        self._test: Split | None = None
        self.missing_data = ""
        try:
            self._test = run.dataset.test
        except InputError as error:
            self.missing_data = str(error)

    @property
    def test(self) -> Split:
        if self._test is None:
            raise NothingToDraw(self.missing_data)
        return self._test

    @property
    def examples(self) -> Array:
        """The first test samples that differ in class."""
        _, firsts = np.unique(self.test.labels, return_index=True)
        return self.test.inputs[np.sort(firsts)[:EXAMPLES]]

    @cached_property
    def evaluation(self) -> Evaluation:
        if self._test is not None:
            return self.model.evaluate(self._test)
        counts = np.array(self.results["confusion"])
        true, predicted = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(counts))
        return Evaluation(self.model.classes, true, predicted, self.results["test_loss"])


class Section(NamedTuple):
    """`name` is that of the figure's file and its function. A `draw` that raises NothingToDraw is left out."""

    name: str
    title: str
    draw: Callable[[Subject], Sheet]


SECTIONS = (
    Section("curves", "How it learnt", lambda run: plots.curves(run.model, run.results["kept_step"])),
    Section("confusion", "What it confuses in the test set", lambda run: plots.confusion(run.evaluation)),
    Section("mistakes", "The commonest mistakes", lambda run: plots.mistakes(run.evaluation, run.test)),
    Section("weights", "What the first layer looks for", lambda run: plots.weights(run.model)),
    Section("filters", "What the filters look for", lambda run: plots.filters(run.model)),
    Section(
        "feature_maps", "What the filters find in test images", lambda run: plots.feature_maps(run.model, run.examples)
    ),
    Section("deeper_units", "What excites the deeper units", lambda run: plots.deeper_units(run.model, run.test)),
    Section("class_units", "How each class decides", lambda run: plots.class_units(run.model, run.test)),
)
