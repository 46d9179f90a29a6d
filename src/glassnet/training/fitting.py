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
from glassnet.training.starting import BackboneChoice
from glassnet.training.trainer import Trainer


def fit(layers: Sequence[Layer] | Network | Model | Recipe | str | Path, dataset: Dataset, **keys: Any) -> Model:
    """Trains a list of layers, a recipe, or an existing network (in place). `keys` are any keys of a recipe."""
    if not isinstance(dataset, Dataset):
        raise InputError("fit takes a Dataset, from load_dataset(...) or Dataset.from_arrays(inputs, labels).")
    earlier = layers if isinstance(layers, Network | Model) else None
    if earlier and "loss" in keys:
        raise InputError("A Network already has its loss. Pass loss= to Network(...) instead.")
    is_auto = isinstance(layers, str) and layers == AUTO
    asked = Recipe() if is_auto else _recipe_of(layers)
    choice = BackboneChoice(asked.with_keys({"backbone": keys.get("backbone", asked.backbone)}), is_auto, keys)
    keys |= choice.keys_for(dataset)
    recipe = default_for(dataset, keys) if is_auto else asked
    if unused := [key for key in keys if key in reading.KEYS]:
        raise InputError(f"{unused[0]} says how to read the data, so give it to load_dataset or from_arrays.")
    dataset = dataset.for_task(earlier.task.name if isinstance(earlier, Model) else recipe.reading.task)
    recipe = recipe.with_keys(keys)
    trainer = Trainer(recipe, dataset, earlier) if earlier else Trainer(*choice.start(recipe, dataset))
    for _ in display.with_progress(trainer, 0, trainer.total_steps):
        pass
    model = trainer.finish()
    if doubt := advice_after_training(trainer.recipe.optimizer, model):
        warnings.warn(worded(doubt), stacklevel=2)
    return model.whole


def _recipe_of(given: Sequence[Layer] | Network | Model | Recipe | str | Path) -> Recipe:
    if isinstance(given, Recipe):
        return given
    if isinstance(given, str | Path):
        return load_recipe(given)
    if isinstance(given, Model):
        given = given.network
    return Recipe().with_keys({"layers": given.layers if isinstance(given, Network) else list(given)})
