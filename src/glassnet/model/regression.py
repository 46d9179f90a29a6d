"""A model that answers with a quantity, in the data's own unit."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glassnet.compute import Array, Rows
from glassnet.data.labels import Quantity
from glassnet.errors import InputError
from glassnet.model.history import History
from glassnet.model.model import Model
from glassnet.nn import inference
from glassnet.tasks.regression import Residuals


@dataclass(eq=False, repr=False)
class Regressor(Model):
    """It has no classes and no probabilities."""

    classes: Array = field(default_factory=lambda: np.zeros(0))
    history: History = field(default_factory=lambda: History(Residuals.measure))
    quantity: Quantity = field(default_factory=Quantity)

    is_regression = True

    def __post_init__(self) -> None:
        self._check_widths(1, "regression has one")
        if self.network.loss_function.takes_classes:
            raise InputError(f"{self.network.loss_function} is for classes. Regression takes MeanSquaredError().")

    def __repr__(self) -> str:
        return f"Model of {self.schema.label or 'a quantity'}, for {self.scaling}\n{self.network!r}"

    def probabilities(self, inputs: Any) -> Array:
        raise InputError("A regression model gives no probabilities. Use predict.")

    def predict(self, inputs: Any) -> Array:
        return self.quantity.values(self._finite_answer(inference.output(-1), inputs).reshape(-1, 1))

    def targets(self, labels: Array) -> Array:
        return self.quantity.targets(labels)

    def score(self, rows: Rows, true: Array) -> Any:
        losses, outputs = self._ask(inference.losses_and_logits, rows, true)
        return Residuals(self.quantity.values(true), self.quantity.values(outputs), float(losses.mean(dtype=float)))
