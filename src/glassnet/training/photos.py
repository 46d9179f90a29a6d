"""The default recipes for photographs: a head on a backbone, or a network from scratch."""

import math
from collections.abc import Mapping
from typing import Any

from glassnet.compute import has_fast_bfloat16
from glassnet.data.dataset import Dataset
from glassnet.data.samples import are_photos
from glassnet.perturb.augmentation import Augmentation
from glassnet.training.batches import steps_per_epoch
from glassnet.training.recipe import Recipe, load_recipe

HEAD_EPOCHS, SCRATCH_EPOCHS = 30, 40  # At least.
_BACKBONE_STEP_KEYS = {"unfreeze", "fresh_noise", "adversarial", "certified", *vars(Augmentation())}
_FINE_TUNING = {"optimizer": "AdamW", "schedule": "cosine", "warmup": 10, "clip": 1.0, "epochs": 5, "batch_size": 16}


def suits_backbone(dataset: Dataset) -> bool:
    is_labelled = not dataset.fitted_task.labels_are_inputs
    return is_labelled and dataset.encoder.is_pixels and are_photos(dataset.sample_shape)


def suits_convolutions(dataset: Dataset) -> bool:
    """Whether these are labelled colour images that can be halved as often as `photo-cnn` does it."""
    shape, is_labelled = dataset.sample_shape, not dataset.fitted_task.labels_are_inputs
    return is_labelled and dataset.encoder.is_pixels and shape[2:] == (3,) and min(shape[:2]) >= 16


def changes_each_batch(recipe: Recipe) -> bool:
    """Whether the backbone gets new images at every step, so that no features can be kept."""
    return bool(recipe.augmentation or recipe.fresh_noise or recipe.adversarial or recipe.certified)


def head_recipe(dataset: Dataset, keys: Mapping[str, Any]) -> Recipe:
    """`head`, with more steps for many photos. Where a step runs some of the backbone, it takes few and gentle ones."""
    recipe = load_recipe("head").with_keys({"init": "he"} if "hidden" in keys else {})
    asked = recipe.with_keys({key: keys[key] for key in keys.keys() & _BACKBONE_STEP_KEYS})
    if asked.unfreeze or changes_each_batch(asked):
        rate = 3e-5 if asked.unfreeze else 3e-4
        recipe = recipe.with_keys(_FINE_TUNING | {"lr": rate, "eval_every": "epoch", "eval_on": ["test"]})
    else:
        recipe = long_enough(recipe, HEAD_EPOCHS, len(dataset.train))
    return recipe.with_keys({"precision": "bfloat16"} if has_fast_bfloat16() else {}).for_task(dataset.fitted_task)


def scratch_recipe(dataset: Dataset) -> Recipe:
    """`photo-cnn`, whose shifts and first strides suit the size of the images."""
    recipe, side = load_recipe("photo-cnn"), min(dataset.sample_shape[:2])
    halvings = ["AvgPool(2)"] * int(math.log2(max(1, side / 96)))
    keys = {"shift": round(side / 10), "layers": [*halvings, *recipe.layers]}
    return long_enough(recipe.with_keys(keys), SCRATCH_EPOCHS, len(dataset.train)).for_task(dataset.fitted_task)


def long_enough(recipe: Recipe, epochs: int, count: int) -> Recipe:
    """With its steps multiplied, until they make at least so many epochs of `count` samples."""
    assert recipe.steps and isinstance(recipe.eval_every, int)
    times = math.ceil(epochs * steps_per_epoch(count, recipe.batch_size) / recipe.steps)
    return recipe.with_keys({"steps": times * recipe.steps, "eval_every": times * recipe.eval_every})
