"""What a network can learn. A task owns its targets, its loss, its metrics and its answers.

To add one, write a subclass of `Task` in a module of its own, and put it in `TASKS`.
"""

from glassnet.tasks.classification import Classification
from glassnet.tasks.multilabel import MultiLabel
from glassnet.tasks.reconstruction import Reconstruction
from glassnet.tasks.regression import Regression
from glassnet.tasks.task import Measure, Metrics, Task
from glassnet.tasks.text import NextToken

__all__ = ["TASKS", "Measure", "Metrics", "Task"]

TASKS: dict[str, type[Task]] = {
    task.name: task for task in (Classification, Regression, MultiLabel, Reconstruction, NextToken)
}
