"""The default recipe, which fits itself to the data."""

from typing import Any

import numpy as np

from glassnet.data.dataset import Dataset
from glassnet.training import language
from glassnet.training.batches import steps_per_epoch
from glassnet.training.recipe import Recipe, load_recipe

AUTO = "auto"
BRIGHTNESS = 600  # The sum of an image's inputs up to which `mlp`'s rate suits it. MNIST's is about 100.
CALIBRATED = 3000  # With fewer images than this, holding some out to fit a temperature costs more than it gains.
FEWEST_AUTOENCODER_STEPS = 600
UNBALANCED = 10  # When the commonest class is this many times the rarest, the classes are weighted.


def default_recipe(dataset: Dataset, hidden: Any = None, backbone: str = "") -> Recipe:
    """`mlp`, with the length, the batch, the rate and the guards against overfitting that suit this data.

    `hidden` is the widths that will replace its own, if any. A narrower network needs less weight decay.
    A text gets `gpt`, or with a `backbone`, `fine-tune`.
    """
    if dataset.fitted_task.has_context:
        return language.default_recipe(dataset, backbone)
    recipe, count, counts = load_recipe("mlp"), len(dataset.train), dataset.class_counts
    task = dataset.fitted_task
    if task.labels_are_inputs:
        return _autoencoder(dataset, hidden)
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
    elif counts.max() >= UNBALANCED * counts.min():
        keys["class_weights"] = "balanced"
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
