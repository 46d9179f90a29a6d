"""The splits that a recipe trains on and scores."""

import numpy as np

from glassnet.compute import Array, Shape
from glassnet.data.dataset import Dataset
from glassnet.data.encoder import Encoder
from glassnet.data.split import Split
from glassnet.errors import InputError
from glassnet.perturb.attacks import PGD
from glassnet.perturb.compatibility import check_compatible, corrupt
from glassnet.perturb.corruptions import Noise
from glassnet.seeds import stream
from glassnet.tasks import Task
from glassnet.tasks.classification import class_numbers
from glassnet.training.calibrating import with_held_out
from glassnet.training.recipe import Recipe


def check_stresses(recipe: Recipe, dataset: Dataset) -> None:
    """Refuses noise, a corruption or an attack that does not suit the data, at whatever step it comes in."""
    data = dataset.encoder, dataset.sample_shape, dataset.fitted_task
    later = [Noise(change["noise"]) for change in recipe.changes if change.get("noise")]
    for corruption in (*recipe.corruptions, *later):
        check_compatible(corruption, *data)
    check_robust_training(recipe, *data)
    if recipe.label_noise and not dataset.fitted_task.has_classes:
        raise InputError(f"label_noise needs samples that are each of one class, and the task is {dataset.task}.")


def check_robust_training(recipe: Recipe, encoder: Encoder, shape: Shape, task: Task) -> None:
    if recipe.adversarial or recipe.certified:
        name = "Adversarial training" if recipe.adversarial else "Training on bounds"
        check_compatible(PGD(0), encoder, shape, task, name)


def clean_splits(recipe: Recipe, dataset: Dataset) -> dict[str, Split]:
    """The splits by name, with clean inputs."""
    train, validation = _train_and_validation(recipe, dataset, dataset.train)
    splits = {"train": train, "test": dataset.test if dataset.has_test else None, "validation": validation}
    return {name: split for name, split in splits.items() if split}


def _train_and_validation(recipe: Recipe, dataset: Dataset, train: Split) -> tuple[Split, Split | None]:
    """Any label noise comes last, so that it is an exact share of the labels that are learnt."""
    validation = None
    if share := with_held_out(recipe, dataset).validation:
        train, validation = train.hold_out(share, recipe.seed, dataset.fitted_task.has_classes)
    if recipe.train_size:
        train = train.some(recipe.train_size, recipe.seed)
    if recipe.label_noise:
        train = with_label_noise(train, dataset.classes, recipe.label_noise, recipe.seed)
    return train, validation


def with_label_noise(train: Split, classes: Array, percent: float, seed: int) -> Split:
    """Exactly this share of the labels gets another class, at random. A higher level keeps a lower one's changes."""
    rng, numbers = stream(seed, "label noise"), class_numbers(train.labels, classes)
    order, shifts = rng.permutation(len(train)), rng.integers(1, len(classes), len(train))
    changed = order[: round(percent * len(train) / 100)]
    numbers[changed] += shifts[changed]
    return Split(train.inputs, np.take(classes, numbers, mode="wrap"), train.groups)


def prepared(recipe: Recipe, dataset: Dataset) -> dict[str, Split]:
    """Any corrupted copies stay in memory, in the stored type. Any test split is also there clean."""
    check_stresses(recipe, dataset)
    splits = clean_splits(recipe, dataset)

    def corrupted(name: str, seed: int) -> Split:
        inputs = splits[name].inputs
        for corruption in recipe.corruptions:
            inputs = corrupt(corruption, inputs, dataset.encoder, seed, name)
        return Split(inputs, splits[name].labels, splits[name].groups)

    if recipe.corruptions:
        if dataset.has_test:
            splits["noisy_test"] = corrupted("test", seed=0)  # The same images for every model.
        for name in splits.keys() & ({"validation"} if recipe.fresh_noise else {"train", "validation"}):
            splits[name] = corrupted(name, recipe.seed)
    return splits


def learnt_from(recipe: Recipe, dataset: Dataset) -> Split:
    """The training samples that were used, with clean inputs, and the labels that were learnt."""
    return _train_and_validation(recipe, dataset, dataset.train)[0]


def data_summary(recipe: Recipe, whole: Dataset) -> list[str]:
    """The data's summary, which counts only the labels that this recipe learns."""
    dataset = recipe.splits_of(whole)
    train = dataset.train
    if dataset.sample_shape != (1,):  # Splitting would copy the inputs, which play no part in it.
        train = Split(np.zeros((len(train), 1)), train.labels, train.groups)
    return dataset.summary(_train_and_validation(recipe, dataset, train)[0].labels)
