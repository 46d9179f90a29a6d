"""Language modelling: each token of a text is predicted from those before it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from glassnet.compute import Array, Samples
from glassnet.errors import InputError
from glassnet.nn import inference
from glassnet.nn.binding import BoundNetwork
from glassnet.nn.losses import CrossEntropy, Loss
from glassnet.tasks.classification import distinct
from glassnet.tasks.task import ACCURACY, Metrics, Task


@dataclass(frozen=True, eq=False)
class TextMetrics(Metrics):
    """`true` and `predicted` have a token's number for each token of the text. `loss` is in nats for each."""

    true: Array
    predicted: Array
    loss: float

    measure = ACCURACY.key

    def __repr__(self) -> str:
        return f"TextMetrics(loss {self.loss:.4f}, accuracy {self.accuracy:.2%}, {self.count:,} tokens)"

    @property
    def accuracy(self) -> float:
        return float(self.sample_scores.mean())

    @property
    def scores(self) -> dict[str, float]:
        return {"accuracy": self.accuracy, "loss": self.loss}

    @property
    def sample_scores(self) -> Array:
        return self.true == self.predicted

    @property
    def baseline(self) -> "TextMetrics":
        """Each token gets its share of the text as its probability, whatever came before it."""
        counts = np.bincount(self.true)
        loss = -np.log(counts[self.true] / self.count).mean()
        return TextMetrics(self.true, np.full(self.count, counts.argmax()), float(loss))

    def worst(self, count: int, confidences: Callable[[Array], Array]) -> Array:
        """The first mistakes."""
        return np.flatnonzero(~self.sample_scores)[:count]

    def error_signs(self, position: int) -> dict[int, int]:
        return {int(self.predicted[position]): 1, int(self.true[position]): -1}


@dataclass(frozen=True, eq=False)
class NextToken(Task):
    """The labels are a text's code points. The model's tokenizer turns them into targets."""

    vocabulary_size: int
    unit: str = "character"  # What a token is called.

    name = "text"
    baseline_name = "with the tokens' overall frequencies"
    measure = ACCURACY
    is_ranked_by_loss = True
    default_loss: ClassVar[Loss] = CrossEntropy()
    has_context = True
    has_probabilities = True
    excerpt_size = 16_384
    report_sections: ClassVar[tuple[str, ...]] = (
        "curves",
        "signals",
        "text_samples",
        "baselines",
        "surprisal",
        "attention",
        "embeddings",
    )
    loss_note = "All scores but the last on the test set are those of an excerpt."

    def __str__(self) -> str:
        return f"the next {self.unit}"

    @classmethod
    def as_labels(cls, labels: Array) -> Array:
        if labels.dtype != np.uint32 or labels.ndim != 1:
            raise InputError("--task text needs a plain text file, and this data is of another kind.")
        return labels

    @classmethod
    def fitted(cls, labels: Array, names: tuple[str, ...] = ()) -> Self:
        return cls(len(distinct(labels)) + 1)  # One more token stands for any character that training did not have.

    def targets(self, labels: Array) -> Array:
        return labels

    @property
    def output_names(self) -> list[str]:
        return [str(number) for number in range(self.vocabulary_size)]

    @property
    def output_size(self) -> int:
        """At each position."""
        return self.vocabulary_size

    def for_training_on(self, earlier: Task) -> Task:
        return earlier if isinstance(earlier, NextToken) else self

    def has_learnt(self, score: float, first_loss: float, last_loss: float) -> bool:
        return last_loss < 0.9 * np.log(self.vocabulary_size - 1)  # Guessing evenly has that logarithm as its loss.

    @staticmethod
    def metrics_query(network: BoundNetwork, samples: Samples) -> list[Any]:
        return inference.losses_and_classes(network, samples)

    def metrics(self, targets: Array, found: Array, loss: float) -> TextMetrics:
        return TextMetrics(targets, found, loss)

    def answers(self, found: Sequence[Array]) -> Array:
        return found[0].argmax(axis=-1)

    @property
    def sample_noun(self) -> str:
        return self.unit

    def summary(self, labels: Array) -> str:
        return f"Read as text, to learn to predict each of its {len(labels):,} training characters from those before."

    @property
    def score_name(self) -> str:
        return "loss"

    def score_text(self, scores: Mapping[str, Any], prefix: str = "") -> str:
        return f"{scores[prefix + 'loss']:.3f}"
