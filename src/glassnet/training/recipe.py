"""Everything that decides a run, as a flat set of keys. `docs/recipes.md` explains each."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import tomli_w

from glassnet.checks import check_choice, check_count, check_number
from glassnet.data import reading as readings
from glassnet.data.dataset import Dataset
from glassnet.data.loading import load_dataset
from glassnet.data.reading import ReadOptions
from glassnet.errors import InputError, unknown
from glassnet.model.registry import Plugins, describe, is_built_in, parse
from glassnet.nn.activations import ReLU
from glassnet.nn.binding import input_kind, walk
from glassnet.nn.containers import Sequential
from glassnet.nn.dense import Dense
from glassnet.nn.dropout import Dropout
from glassnet.nn.ensemble import Ensemble
from glassnet.nn.initialisation import check_init
from glassnet.nn.layer import Layer
from glassnet.nn.losses import CrossEntropy, Loss
from glassnet.nn.optimizers import Adam, Optimizer
from glassnet.nn.schedules import SCHEDULES
from glassnet.nn.train_state import PRECISIONS
from glassnet.perturb.attacks import PGD
from glassnet.perturb.augmentation import Augmentation
from glassnet.perturb.corruptions import Corruption, Noise
from glassnet.tasks import Task
from glassnet.training.batches import check_class_weights
from glassnet.training.changes import Change, in_force, merged
from glassnet.training.recipe_files import BUILT_IN, find_file, read_toml

_DENSE_KEYS = ("hidden", "activation", "init", "dropout", "input_dropout")  # A short way to write `layers`.
_OPTIMIZER_KEYS = ("lr", "weight_decay")
# Settings that are kept together in one field, though each has a key of its own.
_GROUPS = {"augmentation": tuple(each.name for each in dataclasses.fields(Augmentation)), "reading": readings.KEYS}
# These are written only if they are set.
_RARE_KEYS = (
    "noise",
    "fresh_noise",
    "label_noise",
    "adversarial",
    "adversarial_steps",
    "certified",
    "fold",
    "backbone",
    "unfreeze",
    "ensemble",
    "piecewise",
    "average",
    "warmup",
    "clip",
    "precision",
    "l1",
    "freeze",
    "class_weights",
    "calibrate",
    "changes",
)


def _parsed(keys: Mapping[str, Any], plugins: Plugins) -> dict[str, Any]:
    """With text turned into layers and the like, and lists into tuples."""
    keys = dict(keys)
    for key in keys.keys() & {"layers", "hidden", "eval_on", "fold", "freeze"}:
        keys[key] = tuple(keys[key]) if isinstance(keys[key], list | tuple) else (keys[key],)
    keys |= {key: fspath(keys[key]) for key in ("data", "backbone") if isinstance(keys.get(key), PathLike)}
    if isinstance(keys.get("class_weights"), Mapping):
        keys["class_weights"] = {str(name): _plain(weight) for name, weight in keys["class_weights"].items()}
    if "changes" in keys:
        keys["changes"] = merged(keys["changes"])
    if "layers" in keys:
        keys["layers"] = tuple(parse(layer, Layer, plugins) for layer in keys["layers"])
    for key, kind in (("activation", Layer), ("loss", Loss)):
        if key in keys:
            keys[key] = parse(keys[key], kind, plugins)
    if "corruption" in keys:
        given = keys["corruption"]
        keys["corruption"] = None if given in (None, "none") else parse(given, Corruption, plugins)
    return keys


@dataclass(frozen=True)
class Recipe:
    data: str = "mnist"
    reading: ReadOptions = field(default_factory=ReadOptions)
    layers: tuple[Layer, ...] = ()
    hidden: tuple[int, ...] = (100,)
    activation: Layer = field(default_factory=ReLU)
    init: str | float = "he"
    dropout: float = 0.0
    input_dropout: float = 0.0
    ensemble: int = 0
    piecewise: bool = False
    loss: Loss = field(default_factory=CrossEntropy)
    class_weights: str | Mapping[str, float] = "none"
    optimizer: Optimizer = field(default_factory=Adam)
    schedule: str = "constant"
    warmup: int = 0
    clip: float = 0.0
    precision: str = "float32"
    l1: float = 0.0
    average: float = 0.0
    freeze: tuple[str, ...] = ()
    gradients: str = "backpropagation"
    augmentation: Augmentation = field(default_factory=Augmentation)
    noise: float = 0
    corruption: Corruption | None = None
    fresh_noise: bool = False
    label_noise: float = 0
    adversarial: float = 0.0
    adversarial_steps: int = 7
    certified: float = 0.0
    train_size: int | None = None
    fold: tuple[int, ...] = ()
    steps: int | None = None
    epochs: float | None = 10
    batch_size: int = 100
    sampling: str = "shuffle"
    validation: float = 0.0
    calibrate: bool = False
    patience: int = 0
    eval_every: int | str = "epoch"
    eval_on: tuple[str, ...] = ("test",)
    seed: int = 0
    changes: tuple[Change, ...] = ()
    context: int | None = None
    backbone: str = ""
    unfreeze: int = 0

    def __post_init__(self) -> None:
        vars(self).update(_parsed(vars(self), ()), optimizer=parse(self.optimizer, Optimizer))
        for key in ("data", "backbone"):
            if not isinstance(value := getattr(self, key), str):
                found = "a model. Save it, and give its file" if hasattr(value, "save") else f"a {type(value).__name__}"
                raise InputError(f"{key} must be a name or a path, not {found}.")
        if self.context is not None:
            check_count("context", self.context)
        for width in self.hidden:
            check_count("Each width in hidden", width)
        if not all(isinstance(name, str) for name in self.freeze):
            raise InputError(f'freeze lists names of parameters, such as ["W1", "b1"], not {list(self.freeze)}.')
        check_init(self.init)
        check_class_weights(self.class_weights)
        for key in ("dropout", "input_dropout", "validation", "average"):
            check_number(key, getattr(self, key), below=1)
        check_choice("precision", self.precision, PRECISIONS)
        for key in ("clip", "l1"):
            check_number(key, getattr(self, key))
        for key, least in (("batch_size", 1), ("warmup", 0), ("ensemble", 0), ("patience", 0), ("seed", 0)):
            check_count(key, getattr(self, key), least)
        check_count("unfreeze", self.unfreeze, least=0)
        for key in ("calibrate", "fresh_noise", "piecewise"):
            if not isinstance(getattr(self, key), bool):
                raise InputError(f"{key} must be true or false, not {getattr(self, key)!r}.")
        if self.steps is None:
            check_number("epochs", self.epochs, zero=False)
        else:
            check_count("steps", self.steps)
        if self.eval_every != "epoch":
            check_count('eval_every, unless it is "epoch",', self.eval_every, least=0)
        check_choice("schedule", self.schedule, SCHEDULES)
        check_choice("gradients", self.gradients, ("backpropagation", "numerical"))
        check_choice("sampling", self.sampling, ("shuffle", "replacement"))
        for split in self.eval_on:
            check_choice("split in eval_on", split, ("train", "test"))
        if self.gradients == "numerical" and (self.clip or self.l1 or self.certified):
            raise InputError('clip, l1 and certified need gradients = "backpropagation".')
        if self.ensemble == 1:
            raise InputError("An ensemble has at least 2 members. For one network, set ensemble=0.")
        if self.patience and not (self.validates_out_of_fold or (self.validation and self.eval_every)):
            raise InputError("Early stopping (patience) needs a validation share, such as 0.1, and eval_every above 0.")
        self._check_stress()

    def _check_stress(self) -> None:
        Noise(self.noise)  # These check their own settings.
        PGD(self.adversarial, self.adversarial_steps)
        check_number("label_noise, a percentage,", self.label_noise, below=100)
        check_number("certified", self.certified, below=1)
        if not self.fresh_noise and any("noise" in change for change in self.changes):
            raise InputError("The noise can change part-way only if it is drawn for each batch. Set fresh_noise=true.")
        if self.train_size is not None:
            check_count("train_size", self.train_size)
        for number in self.fold:
            check_count("Each number in fold", number)
        if self.fold and not (len(self.fold) == 2 and self.fold[0] <= self.fold[1] > 1):
            raise InputError(f"fold is [which, of how many], such as [1, 5], not {list(self.fold)}.")

    @property
    def validates_out_of_fold(self) -> bool:
        """Whether the validation samples are those that each member of an ensemble leaves out."""
        return bool(self.ensemble) and not self.validation

    @property
    def corruptions(self) -> list[Corruption]:
        """What is done to the training images, in order."""
        noise = Noise(self.noise) if self.noise else None
        return [each for each in (self.corruption, noise) if each]

    @property
    def own_parts(self) -> list[Any]:
        """The layers and the like that are the user's own."""
        layers = [each for layer in (*self.layers, self.activation) for each in walk(layer)]
        parts = (*layers, self.loss, self.optimizer, *self.corruptions)
        return [part for part in parts if not is_built_in(part)]

    def after(self, steps: int) -> "Recipe":
        """With the rate and the noise that its `changes` have set by then."""
        return self.with_keys(in_force(self.changes, steps)) if self.changes else self

    def dataset_from(self, data: Any, keys: dict[str, Any]) -> Dataset:
        """For a `Dataset` or a data frame that the caller holds. Any read options are taken out of `keys`."""
        options = {key: keys.pop(key) for key in readings.KEYS if key in keys}
        if not isinstance(data, Dataset):
            return load_dataset(data, **self.reading.keys() | options)
        if options:
            raise InputError(f"{min(options)} says how to read the data, so give it to load_dataset or from_arrays.")
        return data.for_task(self.reading.task)

    def encoded(self, dataset: Dataset) -> Dataset:
        """With the encoder that its first layer needs."""
        return (dataset.piecewise if self.piecewise else dataset).for_layer(input_kind(self.layers))

    def splits_of(self, dataset: Dataset) -> Dataset:
        """The data as it is trained on: encoded for these layers, and split by any `fold`."""
        return self.encoded(dataset.fold(self.fold[0] - 1, self.fold[1]) if self.fold else dataset)

    def for_task(self, task: Task | type[Task]) -> "Recipe":
        """If the task has a loss of another kind, that takes the place of a built-in loss for classes."""
        must_change = self.loss.takes_classes and is_built_in(self.loss) and not task.default_loss.takes_classes
        return dataclasses.replace(self, loss=task.default_loss) if must_change else self

    def with_keys(self, keys: Mapping[str, Any], plugins: Plugins = ()) -> "Recipe":
        """This recipe with some keys changed. Layers, losses and optimizers may be given as text."""
        keys = dict(keys)
        known = [
            *(each.name for each in dataclasses.fields(self)),
            *_OPTIMIZER_KEYS,
            *(key for group in _GROUPS.values() for key in group),
            "label_smoothing",
        ]
        if strangers := [key for key in keys if key not in known]:
            raise unknown("recipe key", strangers[0], known, {"learning_rate": "lr", "momentum": "optimizer"})
        if "steps" in keys and "epochs" in keys:
            raise InputError("Give the length in steps or in epochs, not both.")
        if "steps" in keys or "epochs" in keys:
            keys = {"steps": None, "epochs": None} | keys  # The one that is given replaces both.
        keys = _parsed(keys, plugins)
        if keys.get("layers", self.layers) and (unused := [key for key in _DENSE_KEYS if key in keys]):
            raise InputError(f"{unused[0]} has no effect on a recipe that lists its layers. Change `layers` instead.")
        settings = {key: keys.pop(key) for key in _OPTIMIZER_KEYS if key in keys}
        keys["optimizer"] = dataclasses.replace(self._optimizer(keys.get("optimizer"), plugins), **settings)
        for name, group in _GROUPS.items():
            together = keys.get(name, getattr(self, name))
            if type(together) is not type(getattr(self, name)):
                raise InputError(f"Set {name} by its own keys: {', '.join(group)}.")
            keys[name] = dataclasses.replace(together, **{key: keys.pop(key) for key in group if key in keys})
        if "label_smoothing" in keys:
            if type(keys.get("loss", self.loss)) is not CrossEntropy:
                raise InputError("label_smoothing needs the cross-entropy loss.")
            keys["loss"] = CrossEntropy(keys.pop("label_smoothing"))
        return dataclasses.replace(self, **keys)

    def _optimizer(self, given: Any, plugins: Plugins) -> Optimizer:
        """Another optimizer brings its own rate and decay. Just naming the present one changes nothing."""
        if given is None:
            return self.optimizer
        optimizer = parse(given, Optimizer, plugins)
        named_again = isinstance(given, str) and "(" not in given and type(optimizer) is type(self.optimizer)
        return self.optimizer if named_again else optimizer

    def keys(self) -> dict[str, Any]:
        """Every key that has an effect, as a recipe file would hold it."""
        found: dict[str, Any] = {}
        for each in dataclasses.fields(self):
            key, value = each.name, getattr(self, each.name)
            if value is None or key in (_DENSE_KEYS if self.layers or self.context else ("layers",)):
                continue
            if key in _RARE_KEYS and value == each.default:
                continue
            if key in _GROUPS:
                found |= {name: setting for name, setting in dataclasses.asdict(value).items() if setting}
            elif key == "optimizer":
                found[key] = describe(value, leave_out=_OPTIMIZER_KEYS)
                found |= {name: getattr(value, name) for name in _OPTIMIZER_KEYS}
            else:
                found[key] = list(map(_plain, value)) if isinstance(value, tuple) else value
        return {key: _plain(value) for key, value in found.items()}

    def to_toml(self) -> str:
        return tomli_w.dumps(self.keys())

    def layers_for(self, outputs: int) -> list[Layer]:
        layers = list(self.layers)
        if not layers:
            if self.input_dropout:
                layers.append(Dropout(self.input_dropout))
            for width in self.hidden:
                layers += [Dense(width, self.init), self.activation]
                if self.dropout:
                    layers.append(Dropout(self.dropout))
            layers.append(Dense(init=0.0 if self.ensemble else self.init))
        layers[-1] = _with_outputs(layers[-1], outputs)
        return [Ensemble(self.ensemble, *layers)] if self.ensemble else layers


def _with_outputs(last: Layer, outputs: int) -> Layer:
    """The last layer, with a unit for each output if it leaves their number open."""
    if type(last) is Sequential:
        return Sequential(*last.layers[:-1], _with_outputs(last.layers[-1], outputs))
    if type(last) is Ensemble:
        return Ensemble(last.size, *last.layers[:-1], _with_outputs(last.layers[-1], outputs))
    return dataclasses.replace(last, units=outputs) if isinstance(last, Dense) and not last.units else last


def _plain(value: Any) -> Any:
    if isinstance(value, Layer | Loss | Corruption):
        return describe(value)
    return value.item() if hasattr(value, "item") else value


def load_recipe(name: str | Path, plugins: Plugins = ()) -> Recipe:
    """A built-in recipe, or a TOML file."""
    path = find_file("recipe", name, BUILT_IN)
    try:
        return Recipe().with_keys(read_toml(path), () if path in BUILT_IN.values() else plugins)
    except InputError as error:
        raise InputError(f"In the recipe {path}: {error}") from error
