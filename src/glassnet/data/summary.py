"""What was found in the data and done with it, in a few lines."""

from typing import Any

from glassnet.data.columns import Columns
from glassnet.data.dataset import Dataset
from glassnet.data.scaling import Scaling


def summary(dataset: Dataset) -> list[str]:
    return dataset.summary()


def unseen(scaling: Scaling | Columns, inputs: Any) -> list[str]:
    return scaling.unseen(inputs)
