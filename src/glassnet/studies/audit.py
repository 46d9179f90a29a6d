"""A label audit: each training sample is judged by a network that never saw it, and the worst fits are listed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from glassnet import display, files
from glassnet.analysis.units import first_member_end
from glassnet.compute import Array, Rows
from glassnet.data import reading
from glassnet.data.dataset import Dataset
from glassnet.data.groups import Groups
from glassnet.data.loading import locate
from glassnet.data.overlap import row_hashes
from glassnet.data.schema import Schema
from glassnet.data.split import Split
from glassnet.data.table import Table
from glassnet.errors import InputError
from glassnet.model import backbones
from glassnet.model.features import Features
from glassnet.model.model import Model
from glassnet.model.registry import Plugins
from glassnet.nn import inference
from glassnet.nn.more_activations import Identity
from glassnet.nn.network import Network
from glassnet.tasks import Metrics
from glassnet.training.backbone_choice import BackboneChoice
from glassnet.training.default import AUTO, NETWORK_KEYS, as_recipe, default_for
from glassnet.training.folds import member_folds
from glassnet.training.photos import changes_each_batch
from glassnet.training.recipe import Recipe, load_recipe
from glassnet.training.starting import NONE
from glassnet.training.trainer import Trainer

FOLDS = 5
MOST_COPIES = 5  # A row that is repeated more often is a common case, and its repeats are evidence for each other.
CNN_SIDES = range(16, 49)  # Pixels. The recipe `cnn` suits images of this size.
_OWN_COLUMNS = ("rank", "position", "given", "likely", "loss")
_PARTIAL_KEYS = ("validation", "train_size", "fold", "label_noise")


class Origins(NamedTuple):
    """Each training sample's file, row or id. `heading` says which, and is empty if the data came from no file."""

    heading: str
    names: Sequence[Any]


@dataclass(frozen=True, eq=False)
class Audit:
    """Each array has an entry for each sample of `dataset.train`, from the network whose fold left that sample out.

    `likely` has that network's answers, `confidences` their probabilities if the task has any, and `losses` the loss
    of each given label. For classes, that is −log of the label's probability.
    """

    dataset: Dataset
    recipe: Recipe
    losses: Array = field(repr=False)
    likely: Array = field(repr=False)
    confidences: Array | None = field(repr=False)
    metrics: Metrics  # Of those answers, against the given labels.

    @cached_property
    def suspects(self) -> Array:
        """Every position in the training split, the most doubtful first."""
        return np.argsort(-self.losses, kind="stable")

    @cached_property
    def origins(self) -> Origins:
        ids = self.dataset.train.ids
        if ids is None or not Path(self.dataset.source).is_absolute():
            return Origins("", ())
        return Origins(f"{ids.heading} (id)" if ids.heading in _OWN_COLUMNS else ids.heading, ids.tolist())

    @property
    def summary(self) -> list[str]:
        """A few sentences on what was audited, and on how far to trust the ranking."""
        task, count, scores = self.dataset.fitted_task, len(self.losses), self.metrics.scores
        found = [
            f"Each of {count:,} training samples was judged by a network that never saw it. Against the given labels, "
            f"those networks have {task.score_name} {task.score_text(scores)}."
        ]
        if task.has_probabilities:
            disputed = count - np.count_nonzero(self.metrics.sample_scores)
            found.append(
                f"They dispute {display.counted(int(disputed), 'label')}. Some of those are their own mistakes, "
                "so look at a sample before you change its label."
            )
        baseline = self.metrics.baseline
        if baseline and 1 - scores[task.measure.key] > 0.5 * (1 - baseline.scores[task.measure.key]):
            found.append(
                f"{task.baseline_text(self.metrics.baseline_scores)} The networks do not halve that error, so many "
                "suspects will be hard samples whose labels are right."
            )
        if self.dataset.has_test:
            untested = display.counted(len(self.dataset.test), "test sample")
            found.append(f"The audit leaves out the {untested}.")
        return found

    def rows(self, count: int | None = None) -> list[dict[str, Any]]:
        """The first `count` suspects, or all of them, as in suspects.csv."""
        task, chosen = self.dataset.fitted_task, self.suspects[:count]
        columns: dict[str, Any] = {"rank": range(1, len(chosen) + 1), "position": chosen.tolist()}
        if self.origins.heading:
            columns[self.origins.heading] = [self.origins.names[position] for position in chosen]
        for name, labels in (("given", self.dataset.train.labels[chosen]), ("likely", self.likely[chosen])):
            columns[name] = labels.tolist() if labels.ndim == 1 else [task.answer_text(row) for row in labels]
        if task.has_classes:
            columns["p(given)"] = _rounded(np.exp(-self.losses[chosen]))
        if self.confidences is not None:
            columns["p(likely)"] = _rounded(self.confidences[chosen])
        columns["loss"] = _rounded(self.losses[chosen])
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def to_csv(self) -> str:
        rows = self.rows()
        return files.csv_text([list(rows[0]), *(row.values() for row in rows)])

    def _repr_html_(self) -> str:
        rows = self.rows(10)
        table = display.table(list(rows[0]), [list(row.values()) for row in rows])
        return display.card("The most doubtful labels", *self.summary, table)


def _rounded(values: Array) -> list[float]:
    return [float(f"{value:.4g}") for value in values.tolist()]


def audit(
    data: Any = "mnist",
    recipe: Recipe | str | Path = AUTO,
    *,
    plugins: Plugins = (),
    progress: Callable[[int, int], None] | None = None,
    **keys: Any,
) -> Audit:
    """Ranks the training samples by how doubtful their labels are. `keys` are recipe keys, and those of `load_dataset`.

    The folds are the members of one ensemble, so `ensemble` sets their number. `progress` gets the step and the total.
    """
    asked, is_auto = as_recipe(recipe, plugins), recipe == AUTO
    asked = asked.with_keys({"backbone": keys.get("backbone", asked.backbone)})
    choice = BackboneChoice(asked, is_auto, {key: keys[key] for key in keys if key != "ensemble"}, plugins)
    if isinstance(data, str | Path):
        options = {key: keys.pop(key) for key in reading.KEYS if key in keys}
        dataset = choice.read(asked.with_keys({"data": locate(data), **options}))
    else:
        dataset = asked.dataset_from(data, keys)
    keys |= choice.keys_for(dataset)
    chosen = _recipe(dataset, None if is_auto else asked, keys, plugins)
    train = _with_copies_together(dataset.train)
    if chosen.backbone in ("", NONE):
        learnt = replace(dataset, train=train, test=train, has_test=False)
    else:
        learnt = _features(choice.model, chosen, dataset, train)
    trainer = Trainer(replace(chosen, backbone=""), learnt)
    progress = progress or display.progress_bar("steps")
    for step in trainer:
        if progress:
            progress(step.number, trainer.total_steps)
    folds = member_folds(train, chosen.ensemble, chosen.seed)
    return Audit(dataset, chosen, *_judged(trainer.finish(), learnt.train, folds))


def _recipe(dataset: Dataset, given: Recipe | None, keys: dict[str, Any], plugins: Plugins) -> Recipe:
    task = dataset.fitted_task
    if task.has_context or task.labels_are_inputs:
        raise InputError(f"An audit needs samples with labels, and this data is read to {task.aim}. Check --task.")
    base = given or _default_recipe(dataset, keys)
    if partial := [key for key in _PARTIAL_KEYS if keys.get(key)]:
        raise InputError(f"An audit judges every training sample with the label that it has. Leave out {partial[0]}.")
    whole = {key: getattr(Recipe(), key) for key in _PARTIAL_KEYS}
    recipe = base.with_keys(whole | {"ensemble": base.ensemble or FOLDS, "eval_every": 0} | keys, plugins)
    if not recipe.ensemble:
        raise InputError("An audit's folds are the members of an ensemble, so ensemble must be 2 or more.")
    return recipe


def _default_recipe(dataset: Dataset, keys: dict[str, Any]) -> Recipe:
    """That of `glassnet train`, but small images get `cnn`, which mistakes far fewer hard samples for wrong labels."""
    sides, task = dataset.sample_shape[:2], dataset.fitted_task
    are_small_images = len(sides) == 2 and all(side in CNN_SIDES for side in sides)
    names_network = keys.keys() & (NETWORK_KEYS - {"ensemble"}) or keys.get("backbone", NONE) != NONE
    if names_network or not (are_small_images and task.has_classes):
        return default_for(dataset, keys)
    # Photographs, whose inputs are larger than strokes', need a lower rate than MNIST, and then more steps.
    recipe, slowing = load_recipe("cnn"), default_for(dataset, {}).optimizer.lr / load_recipe("mlp").optimizer.lr
    steps = 400 * max(1, len(dataset.train) / 10_000) ** 0.35 / max(slowing, 0.5)
    return recipe.with_keys({"steps": round(steps), "lr": slowing * recipe.optimizer.lr})


def _features(backbone: Model, recipe: Recipe, dataset: Dataset, train: Split) -> Dataset:
    """The images as a table of the backbone's features. It never saw their labels, so all the folds can share it."""
    if recipe.unfreeze or changes_each_batch(recipe):
        raise InputError("An audit finds each image's features once. Leave out unfreeze and any augmentation.")
    if not (backbones.takes_pictures(backbone) and dataset.encoder.is_pixels):
        raise InputError("An audit takes a backbone only if it and the data are of images. Leave it out.")
    frozen, _ = backbones.cut(backbone, dataset.sample_shape, unfreeze=0)
    features = Features(frozen, dataset.encoder).rows(train.inputs, recipe.precision == "bfloat16").values
    split = Split(Table.of(features.astype(float)), train.labels, train.groups)
    return Dataset(split, split, task=dataset.task, schema=Schema(label_names=dataset.schema.labels), has_test=False)


def _with_copies_together(train: Split) -> Split:
    """Each copy of a sample joins the first one's group. In another fold, it would vouch for their shared label."""
    rows = train.inputs.cells if isinstance(train.inputs, Table) else train.inputs
    hashes = row_hashes(rows.reshape(len(rows), -1), rows.dtype)
    _, firsts, kinds, counts = np.unique(hashes, return_index=True, return_inverse=True, return_counts=True)
    if len(firsts) == len(train):
        return train
    positions = np.arange(len(train))
    originals = np.where(counts[kinds] <= MOST_COPIES, firsts[kinds], positions)
    return Split(train.inputs, train.labels, (train.groups or Groups(positions))[originals])


def _judged(model: Model, train: Split, folds: list[Array]) -> tuple[Array, Array, Array | None, Metrics]:
    """The losses, answers, confidences and metrics, each sample's from the member that left it out."""
    task, member_size = model.task, first_member_end(model.network)
    logits = np.zeros((len(train), task.output_size), np.float32)
    for member, is_left_out in enumerate(folds):
        logits[is_left_out] = model.output(train[is_left_out].inputs, (member + 1) * member_size - 1)
    head, targets = Network([Identity()], task.output_size, task.default_loss), model.targets(train.labels)
    losses, found = inference.predict(head, task.metrics_query, Rows(logits), targets).results
    answers = inference.predict(head, task.answer_query, Rows(logits)).results
    metrics = task.metrics(targets, found, float(losses.mean()))
    return losses[:, 0], task.answers(answers), task.confidences(answers), metrics
