"""What training gives the diagnoses: its history, and the samples that it learnt from."""

from glassnet.analysis import diagnoses
from glassnet.data.dataset import Dataset
from glassnet.data.split import Split
from glassnet.model.model import Model
from glassnet.nn.optimizers import Optimizer
from glassnet.training.recipe import Recipe
from glassnet.training.splits import clean_splits


def after_training(optimizer: Optimizer, model: Model) -> str | None:
    """The one diagnosis that needs no data, as the text that a run's results hold."""
    found = diagnoses.not_learning(model, optimizer)
    return f"{found.evidence} {found.cure}" if found else None


def learnt_from(recipe: Recipe, dataset: Dataset) -> Split:
    """The training samples, clean, without any that were held out or left unused."""
    return clean_splits(recipe, dataset)["train"]
