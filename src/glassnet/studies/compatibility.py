"""Fits a study to its data: picks the default recipe, and leaves out by name what the data does not allow."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from glassnet.data.dataset import Dataset
from glassnet.errors import InputError
from glassnet.model.registry import Plugins
from glassnet.studies.denoising import check_denoisable
from glassnet.studies.study import Study, with_cell
from glassnet.training.batches import steps_per_epoch
from glassnet.training.default import AUTO, default_for
from glassnet.training.recipe import Recipe
from glassnet.training.splits import check_stresses


def adapted(study: Study, dataset: Dataset, plugins: Plugins = ()) -> tuple[Study, dict[str, str]]:
    """The study as it can run on this data, and why each variant or value of the grid that it lost does not suit."""
    is_classic = dataset.source == "mnist" and not dataset.fitted_task.labels_are_inputs
    if study.recipe == AUTO or (study.recipe is None and not is_classic):
        study = dataclasses.replace(study, recipe=_default_recipe(study, dataset))
    if study.denoise:
        check_denoisable(dataset)
    if dataset.encoder.has_columns:
        more = {name: {**getattr(study, name), **added} for name, added in study.for_tables.items()}
        study = study.changed(**more)
    base, left_out = study.base(plugins), {}
    if reason := _incompatibility(base, dataset):
        raise InputError(f"{reason} Choose another --recipe.")

    def suits(name: str, keys: Mapping[str, Any]) -> bool:
        if reason := _incompatibility(with_cell(base, keys, plugins), dataset):
            left_out[name] = reason
        return not reason

    variants = {name: keys for name, keys in study.variants.items() if suits(f"the variant {name}", keys)}
    grid = {key: [each for each in values if suits(f"{key} {each}", {key: each})] for key, values in study.grid.items()}
    if not all(grid.values()) or (study.variants and not variants):
        raise InputError(f"Nothing is left to train. {' '.join(left_out_lines(left_out))}")
    return dataclasses.replace(study, variants=variants, grid=grid), left_out


def _default_recipe(study: Study, dataset: Dataset) -> Recipe:
    varied = {*study.grid, *(key for keys in study.variants.values() for key in keys)}
    plain = {"ensemble": 0} if varied & {"hidden", "layers"} and "ensemble" not in varied else {}
    recipe = default_for(dataset, {**plain, **study.set})
    if "hidden" in study.grid:  # The widths take the place of any layers that the default lists.
        recipe = recipe.with_keys({"layers": ()})
    if "train_size" in study.grid and recipe.epochs:  # With the same epochs, less data would also mean less training.
        steps = math.ceil(recipe.epochs * steps_per_epoch(len(dataset.train), recipe.batch_size))
        return recipe.with_keys({"steps": steps})
    return recipe


def _incompatibility(recipe: Recipe, dataset: Dataset) -> str:
    try:
        check_stresses(recipe, recipe.encoded(dataset))
    except InputError as error:
        return str(error)
    if recipe.augmentation and len(dataset.sample_shape) == 1:
        return "Augmentation needs images, and these samples are rows."
    return ""


def left_out_lines(left_out: Mapping[str, str]) -> list[str]:
    """A sentence for each reason, with the names of all that was left out for it."""
    groups: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        groups.setdefault(reason.partition(" needs ")[2] or name, []).append(name)
    return [
        f"Left out: {', '.join(names)}. {left_out[names[0]] if len(names) == 1 else f'Each needs {need}'}"
        for need, names in groups.items()
    ]
