"""The default recipe, which fits itself to the data."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from glassnet.data.dataset import Dataset
from glassnet.model.registry import Plugins
from glassnet.nn.layer import Layer
from glassnet.training import language, photos
from glassnet.training.batches import steps_per_epoch
from glassnet.training.recipe import Recipe, load_recipe

AUTO = "auto"
NETWORK_KEYS = {"layers", "hidden", "activation", "init", "dropout", "input_dropout", "ensemble"}
BRIGHTNESS = 600  # The sum of an image's inputs up to which `mlp`'s rate suits it. MNIST's is about 100.
CALIBRATED = 3000  # With fewer images than this, holding some out to fit a temperature costs more than it gains.
FEWEST_AUTOENCODER_STEPS = 600
FEWEST_ROWS = 30  # With fewer, the loss on the rows that an ensemble's members leave out is mostly chance.
WIDE = 1000  # Inputs. With more, as from a text, a step costs more and the rows are sooner learnt by heart.
MOST_INPUTS = 6000  # With more, an ensemble takes too long.


def as_recipe(given: Recipe | str | Path | Sequence[Layer], plugins: Plugins = ()) -> Recipe:
    """From a recipe, its name or file, or some layers. Until the data is known, `mlp` stands in for "auto"."""
    if isinstance(given, Recipe):
        return given
    if isinstance(given, str | Path):
        return load_recipe("mlp" if given == AUTO else given, plugins)
    return Recipe().with_keys({"layers": list(given) if isinstance(given, Iterable) else given}, plugins)


def default_recipe(dataset: Dataset, hidden: Any = None, backbone: str = "") -> Recipe:
    """A table gets an ensemble, unless `hidden` gives the widths that will be used. Images get one network.

    A text gets `gpt`, or with a `backbone`, `fine-tune`. Images with one get `head`, and with "none", `photo-cnn`.
    """
    return default_for(dataset, {"backbone": backbone} | ({} if hidden is None else {"hidden": hidden}))


def default_for(dataset: Dataset, keys: Mapping[str, Any]) -> Recipe:
    """The default recipe to which these keys will be applied. Those that describe one network get one."""
    backbone = keys.get("backbone", "")
    has_backbone = backbone not in ("", "none")
    if dataset.fitted_task.has_context:
        return language.default_recipe(dataset, has_backbone)
    if has_backbone:
        return photos.head_recipe(dataset, keys)
    if backbone and photos.suits_convolutions(dataset) and not keys.keys() & NETWORK_KEYS:
        return photos.scratch_recipe(dataset)
    if dataset.fitted_task.labels_are_inputs:
        return _autoencoder(dataset, keys.get("hidden"))
    is_table = dataset.encoder.has_columns
    suits = is_table and len(dataset.train) >= FEWEST_ROWS and dataset.input_shape[0] <= MOST_INPUTS
    if is_table and keys.get("ensemble", suits and not keys.keys() & {"hidden", "layers"}):
        return _ensemble(dataset)
    return _one_network(dataset, keys.get("hidden"))


def _ensemble(dataset: Dataset) -> Recipe:
    """Its settings were chosen on validation splits of 22 real tables."""
    count, task = len(dataset.train), dataset.fitted_task
    batch_size = int(np.clip(2 ** round(math.log2(1.3 * count**0.5)), 32, 256))
    if task.has_probabilities:
        keys: dict[str, Any] = {"activation": "gelu", "dropout": 0.05, "lr": 0.01, "calibrate": task.has_classes}
        most_epochs, l1 = 100, 1.2
    else:
        keys = {"activation": "relu", "dropout": 0.07, "lr": 0.006}
        most_epochs, l1 = 240, 1.0
    most_epochs = most_epochs * WIDE // max(WIDE, dataset.input_shape[0])
    fewest_epochs = int(np.clip(5_000_000 // count, 3, 10))
    keys |= {
        "ensemble": 6,
        "piecewise": True,
        "hidden": [128, 128],
        "init": "xavier",
        "optimizer": "AdamW(beta2=0.99)",
        "weight_decay": 0.05,
        "schedule": "linear",
        "warmup": 30,
        # Under Adam, this is about how fast an input that is only noise can push a weight.
        "l1": round(l1 * math.sqrt(min(1, batch_size / count)), 4),
        "average": 0.03,
        "batch_size": batch_size,
        "epochs": int(np.clip(800_000 // count, fewest_epochs, most_epochs)),
    }
    return Recipe().with_keys(keys).for_task(task)


def _one_network(dataset: Dataset, hidden: Any) -> Recipe:
    """`mlp`, with the length, the batch, the rate and the guards against overfitting that suit this data.

    `hidden` is the widths that will replace its own, if any. A narrower network needs less weight decay.
    """
    recipe, count = load_recipe("mlp"), len(dataset.train)
    task = dataset.fitted_task
    batch_size = 32 if count < 3000 else 64 if count < 20_000 else 128
    steps = 1200 * max(1, count / 1000) ** 0.25  # However few the samples, a network needs about this many.
    widest = max(recipe.with_keys({} if hidden is None else {"hidden": hidden}).hidden, default=0)
    decay = min(2, 600 / count) * min(1, widest / max(recipe.hidden))
    keys: dict[str, Any] = {"batch_size": batch_size, "weight_decay": max(0.01, round(decay, 2))}
    if dataset.encoder.has_columns:
        fewest_epochs = 30 if count < 300_000 else 10
        keys |= {"input_dropout": 0, "label_smoothing": 0}  # One column may be all that matters.
        if count < 1000 and task.has_classes:
            keys["hidden"] = recipe.hidden[:1]
    else:
        some = dataset.train.inputs[:: 1 + count // 200]
        fewest_epochs = 8 if np.count_nonzero(some) < 0.3 * some.size else 16  # Strokes are sooner learnt than photos.
        keys["lr"] = _rate_for_images(recipe, dataset)
    keys["epochs"] = max(fewest_epochs, round(steps / steps_per_epoch(count, batch_size)))
    if dataset.encoder.has_columns or not task.has_classes or count < CALIBRATED:
        keys["calibrate"] = False
    if not task.has_classes:
        keys["input_dropout"] = 0
    return recipe.with_keys(keys).for_task(task)


def _rate_for_images(recipe: Recipe, dataset: Dataset) -> float:
    """Adam moves each weight by about the rate, so a unit's sum moves by that times the sum of its inputs."""
    some = dataset.train.inputs[:: 1 + len(dataset.train) // 200]
    brightness = np.abs(some, dtype=float).sum() / len(some) / dataset.encoder.high
    return float(f"{recipe.optimizer.lr * min(1, BRIGHTNESS / (brightness or 1)):.1g}")


def _autoencoder(dataset: Dataset, hidden: Any) -> Recipe:
    """`autoencoder`, whose first and last layers take their size from the images."""
    recipe, count = load_recipe("autoencoder"), len(dataset.train)
    batch_size = 64 if count < 3000 else 128 if count < 20_000 else recipe.batch_size
    epochs = max(recipe.epochs or 0, round(FEWEST_AUTOENCODER_STEPS / steps_per_epoch(count, batch_size)))
    keys = {"batch_size": batch_size, "epochs": epochs, "lr": _rate_for_images(recipe, dataset)}
    return recipe.with_keys(keys | ({} if hidden is None else {"layers": ()}))
