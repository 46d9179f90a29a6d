"""Training in memory."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from glassnet import display
from glassnet.data.dataset import Dataset
from glassnet.data.reading import ReadOptions
from glassnet.errors import InputError, worded
from glassnet.model.model import Model
from glassnet.nn.layer import Layer
from glassnet.nn.network import Network
from glassnet.training.backbone_choice import BackboneChoice
from glassnet.training.default import AUTO, as_recipe, default_for
from glassnet.training.recipe import Recipe
from glassnet.training.results import advice_after_training
from glassnet.training.trainer import Trainer

Start = Sequence[Layer] | Network | Model | Recipe | str | Path
_FIXED_IN_A_NETWORK = ("layers", "loss", "backbone")


def fit(start: Start, /, dataset: Dataset | Any, **keys: Any) -> Model:
    """Trains a list of layers, a recipe, or an existing network (in place), on a data set or a data frame.

    `keys` are any keys of a recipe. Here a `backbone` may also be a `Model`, which is left as it is.
    """
    if not (isinstance(dataset, Dataset) or hasattr(dataset, "columns")):
        raise InputError("fit takes a Dataset, from load_dataset(...) or Dataset.from_arrays(inputs, labels).")
    if isinstance(start, Network | Model):
        trainer = _training_further(start, dataset, keys)
    else:
        trainer = _training_anew(start, dataset, keys)
    for _ in display.with_progress(trainer, 0, trainer.total_steps):
        pass
    model = trainer.finish()
    if doubt := advice_after_training(trainer.recipe.optimizer, model):
        warnings.warn(worded(doubt), stacklevel=2)
    return model.whole


def _training_further(earlier: Network | Model, data: Any, keys: dict[str, Any]) -> Trainer:
    if fixed := [key for key in _FIXED_IN_A_NETWORK if key in keys]:
        raise InputError(f"A Network already has its layers and its loss. Leave out {fixed[0]}=, or make a new one.")
    if isinstance(earlier, Model):
        recipe = Recipe(layers=earlier.network.layers, reading=ReadOptions(task=earlier.task.name))
    else:
        recipe = Recipe(layers=earlier.layers)
    dataset = recipe.dataset_from(data, keys)
    return Trainer(recipe.with_keys(keys), dataset, earlier)


def _training_anew(start: Sequence[Layer] | Recipe | str | Path, data: Any, keys: dict[str, Any]) -> Trainer:
    asked, is_auto = as_recipe(start), isinstance(start, str) and start == AUTO
    dataset = asked.dataset_from(data, keys)
    backbone = keys.get("backbone", asked.backbone)
    if isinstance(backbone, Model):
        keys["backbone"] = "that was given"  # A recipe holds only its name, which messages show.
    choice = BackboneChoice(asked.with_keys({"backbone": keys.get("backbone", backbone)}), is_auto, keys)
    if isinstance(backbone, Model):  # A text's backbone is trained further, so it is copied.
        choice.model = replace(backbone, network=backbone.network.copy()).whole
    keys |= choice.keys_for(dataset)
    recipe = default_for(dataset, keys) if is_auto else asked
    return choice.trainer(recipe.with_keys(keys), dataset)
