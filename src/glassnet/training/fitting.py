"""Training in memory."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from glassnet import display
from glassnet.data import reading
from glassnet.data.dataset import Dataset
from glassnet.errors import InputError, worded
from glassnet.model.model import Model
from glassnet.nn.layer import Layer
from glassnet.nn.network import Network
from glassnet.training.default import AUTO, default_for
from glassnet.training.recipe import Recipe, load_recipe
from glassnet.training.results import advice_after_training
from glassnet.training.trainer import Trainer


def fit(layers: Sequence[Layer] | Network | Model | Recipe | str | Path, dataset: Dataset, **keys: Any) -> Model:
    """Trains a list of layers, a recipe, or an existing network (in place). `keys` are any keys of a recipe."""
    if not isinstance(dataset, Dataset):
        raise InputError("fit takes a Dataset, from load_dataset(...) or Dataset.from_arrays(inputs, labels).")
    earlier = layers if isinstance(layers, Network | Model) else None
    if earlier and "loss" in keys:
        raise InputError("A Network already has its loss. Pass loss= to Network(...) instead.")
    recipe = _recipe_of(layers, dataset, keys)
    if unused := [key for key in keys if key in reading.KEYS]:
        raise InputError(f"{unused[0]} says how to read the data, so give it to load_dataset or from_arrays.")
    dataset = dataset.for_task(earlier.task.name if isinstance(earlier, Model) else recipe.reading.task)
    trainer = Trainer(recipe.with_keys(keys), dataset, earlier)
    for _ in display.with_progress(trainer, 0, trainer.total_steps):
        pass
    model = trainer.finish()
    if doubt := advice_after_training(trainer.recipe.optimizer, model):
        warnings.warn(worded(doubt), stacklevel=2)
    return model


def _recipe_of(
    given: Sequence[Layer] | Network | Model | Recipe | str | Path, dataset: Dataset, keys: dict[str, Any]
) -> Recipe:
    if isinstance(given, Recipe):
        return given
    if isinstance(given, str | Path):
        return default_for(dataset, keys) if given == AUTO else load_recipe(given)
    if isinstance(given, Model):
        given = given.network
    return Recipe().with_keys({"layers": given.layers if isinstance(given, Network) else list(given)})
