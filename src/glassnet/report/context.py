"""What the sections of a run's report share: its model, its data and its test metrics."""

import math
from functools import cached_property

import numpy as np

from glassnet.analysis.images import takes_images, takes_photos
from glassnet.analysis.importance import Importance, column_importance
from glassnet.compute import Array
from glassnet.data.dataset import Dataset
from glassnet.data.split import Split
from glassnet.errors import InputError
from glassnet.report.needs import check_columns
from glassnet.report.sheet import MissingData, NothingToDraw
from glassnet.tasks import Metrics
from glassnet.training.run import Run
from glassnet.training.splits import learnt_from

EXAMPLES = 3
LARGE = 1_000_000  # Numbers, in the parameters and in one sample's pass.
PASSAGE_LENGTH, SURVEYED_LENGTH = 2000, 200_000  # Characters.
# For an imported language model, which has no text of its own.
PASSAGE = (
    "When Mary and John went to the market on Monday, John gave a red apple to Mary. She ate it on the train to Paris, "
    "the capital of France. On Tuesday he bought two green pears, and on Friday three blue plums, for his mother and "
    "her sister in London. The cat, the dog and the horse were hungry too, but they had to wait until Sunday. "
    "One, two, three, four, five: the children counted the days from January to March, and were happy."
)


class RunContext:
    """Whatever needs the run's data raises MissingData without it. Of a model with a backbone, `model` is the head."""

    def __init__(self, run: Run) -> None:
        self.run, self.results, self.model = run, run.results, run.head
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
    def is_large(self) -> bool:
        network = self.model.network
        return network.parameters.count + sum(map(math.prod, network.shapes)) > LARGE

    @property
    def has_ranking(self) -> bool:
        """Whether to show the AUC, and precision against recall."""
        task = self.model.task
        is_wanted = self.model.encoder.has_columns or not task.has_classes or len(task.positives) == 1
        return is_wanted and "precision_recall" in task.report_sections

    @property
    def test_images(self) -> Split | None:
        test = self.test
        return test if takes_images(self.model) or takes_photos(self.model) else None

    @cached_property
    def importance(self) -> Importance:
        test = self.test
        check_columns(self.model)
        return column_importance(self.model, test)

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

    @property
    def passage(self) -> str:
        """Some of the test text, from the start of a line if one begins soon."""
        if self.run.is_imported:
            return PASSAGE
        text = str(self.test[:PASSAGE_LENGTH])
        return text[text.find("\n", 0, len(text) // 10) + 1 :].lstrip() or text

    @property
    def training_text(self) -> str:
        return PASSAGE if self.run.is_imported else str(self.learnt_from.some(SURVEYED_LENGTH))

    @property
    def test_loss(self) -> float:
        if "test_loss" not in self.results:
            raise NothingToDraw("The run has no test split.")
        return self.results["test_loss"]

    @cached_property
    def evaluation(self) -> Metrics:
        """Of the test split. Without the data, the run's own results may stand in for it."""
        saved = self.model.task.saved_metrics(self.results) if self.missing and "test_loss" in self.results else None
        most = self.model.task.excerpt_size
        return saved or self.model.evaluate(self.test.some(most) if most else self.test)
