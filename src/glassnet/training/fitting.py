"""Training in memory."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from glassnet import display
from glassnet.data.dataset import Dataset
from glassnet.data.loading import load_dataset, take_read_options
from glassnet.errors import InputError, worded
from glassnet.model.model import Model
from glassnet.nn.layer import Layer
from glassnet.nn.network import Network
from glassnet.training.backbone_choice import BackboneChoice
from glassnet.training.default import AUTO, default_for
from glassnet.training.recipe import Recipe, load_recipe
from glassnet.training.results import advice_after_training
from glassnet.training.trainer import Trainer

Start = Sequence[Layer] | Network | Model | Recipe | str | Path
_FIXED_IN_A_NETWORK = ("layers", "loss", "backbone")


def fit(start: Start, /, dataset: Dataset | Any, **keys: Any) -> Model:
    """Trains a list of layers, a recipe, or an existing network (in place), on a data set or a data frame.

    `keys` are any keys of a recipe. Here a `backbone` may also be a `Model`, which is left as it is.
    """
    read_options = take_read_options(keys, dataset)
    if hasattr(dataset, "columns"):
        dataset = load_dataset(dataset, **read_options)
    if not isinstance(dataset, Dataset):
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


def _training_further(earlier: Network | Model, dataset: Dataset, keys: dict[str, Any]) -> Trainer:
    if fixed := [key for key in _FIXED_IN_A_NETWORK if key in keys]:
        raise InputError(f"A Network already has its layers and its loss. Leave out {fixed[0]}=, or make a new one.")
    if isinstance(earlier, Model):
        network, dataset = earlier.network, dataset.for_task(earlier.task.name)
    else:
        network = earlier
    return Trainer(Recipe(layers=network.layers).with_keys(keys), dataset, earlier)


def _training_anew(start: Sequence[Layer] | Recipe | str | Path, dataset: Dataset, keys: dict[str, Any]) -> Trainer:
    is_auto = isinstance(start, str) and start == AUTO
    asked = Recipe() if is_auto else _recipe_of(start)
    backbone = keys.get("backbone", asked.backbone)
    if isinstance(backbone, Model):
        keys["backbone"] = "that was given"  # A recipe holds only its name, which messages show.
    choice = BackboneChoice(asked.with_keys({"backbone": keys.get("backbone", backbone)}), is_auto, keys)
    if isinstance(backbone, Model):  # A text's backbone is trained further, so it is copied.
        choice.model = replace(backbone, network=backbone.network.copy()).whole
    keys |= choice.keys_for(dataset)
    recipe = default_for(dataset, keys) if is_auto else asked
    return choice.trainer(recipe.with_keys(keys), dataset.for_task(recipe.reading.task))


def _recipe_of(start: Sequence[Layer] | Recipe | str | Path) -> Recipe:
    if isinstance(start, Recipe):
        return start
    if isinstance(start, str | Path):
        return load_recipe(start)
    return Recipe().with_keys({"layers": list(start) if isinstance(start, Iterable) else start})
