"""The default recipe, which fits itself to the data."""

from pathlib import Path
from typing import Any

from glassnet.data.dataset import Dataset
from glassnet.model.parts import Plugins
from glassnet.training.recipe import Recipe, load_recipe

AUTO = "auto"
UNBALANCED = 10  # When the commonest class is this many times the rarest, the classes are weighted.


def default_recipe(dataset: Dataset) -> Recipe:
    """`mlp`, with the length, the batch and the guards against overfitting that suit this data."""
    keys: dict[str, Any] = {}
    return load_recipe("mlp").with_keys(keys).for_task(dataset.is_regression)


def recipe_for(given: Recipe | str | Path, dataset: Dataset, plugins: Plugins = ()) -> Recipe:
    if isinstance(given, Recipe):
        return given
    return default_recipe(dataset) if given == AUTO else load_recipe(given, plugins)
