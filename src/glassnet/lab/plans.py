"""From the Train view's form to a recipe, and from that to the command and the Python that repeat it."""

import json
import math
import shlex
from dataclasses import dataclass, replace
from typing import Any

from glassnet.compute import Shape, thread_count
from glassnet.data.dataset import Dataset
from glassnet.errors import InputError
from glassnet.lab.query import Query
from glassnet.nn.optimizers import SGD, Adam, Momentum
from glassnet.training.recipe import Recipe, load_recipe

BASE = "relu-100"  # The plainest recipe: no schedule, no dropout and no label smoothing.
ACTIVATIONS = ("relu", "leaky-relu", "sigmoid", "tanh", "identity")
RATES = {"sgd": SGD.lr, "momentum": Momentum.lr, "adam": Adam.lr}
LOWEST_RATE, HIGHEST_RATE = 0.00001, 100
MOST_LAYERS, MOST_UNITS, MOST_CONVOLUTIONS, MOST_FILTERS = 8, 2048, 3, 64
MOST_PARAMETERS, MOST_MULTIPLY_ADDS, MOST_STEPS = 5_000_000, 50_000_000, 200_000
SCORINGS = 40
_FLAGS = ("hidden", "activation", "optimizer", "lr", "noise", "steps", "eval_every", "seed")
_KERNEL = 5


@dataclass(frozen=True)
class Plan:
    dataset: Dataset
    form: dict[str, Any]  # What the form shows for it.
    keys: dict[str, Any]  # What it changes in the base recipe, besides the data.

    @property
    def recipe(self) -> Recipe:
        return load_recipe(BASE).with_keys({"data": self.dataset.source, **self.dataset.reading.keys(), **self.keys})

    def repeat(self, recipe: Recipe) -> dict[str, str | None]:
        """For the recipe as the training left it. Data that came from Python has no command."""
        keys = self.keys | {"steps": recipe.steps}
        if recipe.changes:
            keys["changes"] = list(recipe.changes)
        if not (recipe.noise or any("noise" in change for change in recipe.changes)):
            del keys["noise"], keys["fresh_noise"]
        source = self.dataset.source
        keys = (self.dataset.reading.keys() if source else {}) | keys
        arguments = [repr(source) if source else "dataset", repr(BASE), *(f"{key}={keys[key]!r}" for key in keys)]
        arguments.append(f"threads={thread_count()}")
        python = "".join(f"    {', '.join(arguments[at : at + 2])},\n" for at in range(0, len(arguments), 2))
        flags = [word for key, value in keys.items() for word in _flag(key, value)]
        words = ["glassnet", "train", source, "--recipe", BASE, *flags, "--threads", str(thread_count())]
        return {
            "command": shlex.join(words) if source else None,
            "python": f"import glassnet as gn\n\nrun = gn.train(\n{python})",
        }


def _flag(key: str, value: Any) -> list[str]:
    if key not in _FLAGS or value == []:
        return ["--set", f"{key}={value if key == 'init' else _toml(value)}"]
    return [f"--{key.replace('_', '-')}", ",".join(map(str, value)) if key == "hidden" else str(value)]


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        names = {key: key if key.isascii() and key.isalpha() else _toml(key) for key in value}
        return "{" + ", ".join(f"{names[key]}={_toml(each)}" for key, each in value.items()) + "}"
    return f"[{', '.join(map(_toml, value))}]" if isinstance(value, list) else json.dumps(value, ensure_ascii=False)


def first_form(dataset: Dataset) -> dict[str, Any]:
    """A few seconds' training, which suits the data's size."""
    if len(dataset.train) >= 10_000:
        steps, hidden = 10_000, [100, 50]
    elif len(dataset.sample_shape) > 1:
        steps, hidden = 2000, [100, 50]
    else:
        steps, hidden = 500, [16]
    hidden = [max(1, min(width, MOST_PARAMETERS // (2 * math.prod(dataset.input_shape)))) for width in hidden]
    return {
        "filters": [],
        "hidden": hidden,
        "activation": "relu",
        "optimizer": "momentum",
        "lr": RATES["momentum"] if steps > 500 else 0.01,
        "noise": 0,
        "steps": steps,
        "seed": 0,
        "pace": 0,
    }


def pace(query: Query) -> int:
    """Steps a second, or 0 for full speed."""
    return 10 * (query.whole("pace", 0, 100_000, 0) // 10)


def planned(query: Query, dataset: Dataset, fold: tuple[int, ...]) -> Plan:
    dataset = replace(dataset, encoder_name="") if dataset.encoder_name else dataset  # As a new run would read it.
    usual = first_form(dataset)
    form = {
        "filters": query.wholes("filters", 1, MOST_FILTERS, MOST_CONVOLUTIONS),
        "hidden": query.wholes("hidden", 1, MOST_UNITS, MOST_LAYERS) if "hidden" in query else usual["hidden"],
        "activation": query.choice("activation", ACTIVATIONS, usual["activation"]),
        "optimizer": query.choice("optimizer", RATES, usual["optimizer"]),
        "lr": float(query.number("lr", LOWEST_RATE, HIGHEST_RATE, usual["lr"])),
        "noise": query.whole("noise", 0, 100, 0),
        "steps": query.whole("steps", 1, MOST_STEPS, usual["steps"]),
        "seed": query.whole("seed", 0, 10**9, 0),
        "pace": pace(query),
    }
    return Plan(dataset, form, _keys(form, dataset) | ({"fold": list(fold)} if fold else {}))


def _keys(form: dict[str, Any], dataset: Dataset) -> dict[str, Any]:
    filters, hidden, activation = form["filters"], form["hidden"], form["activation"]
    _check_size(dataset.input_shape, filters, [*hidden, dataset.fitted_task.output_size])
    if filters:
        layers = [each for n in filters for each in (f"Conv({n}, {_KERNEL}, padding=2)", "MaxPool(2)", activation)]
        layers += [each for width in hidden for each in (f"Dense({width})", activation)]
        keys: dict[str, Any] = {"layers": [*layers, "Dense()"]}
    else:
        keys = {"hidden": hidden, "activation": activation, "init": "he"}
    return (
        keys
        | {key: form[key] for key in ("optimizer", "lr", "noise", "steps", "seed")}
        | {"eval_every": max(1, form["steps"] // SCORINGS), "fresh_noise": True}
        | {"weight_decay": 0.0005}  # It wears away the random start, which would hide the weights' patterns.
    )


def _check_size(shape: Shape, filters: list[int], widths: list[int]) -> None:
    """Before anything is allocated."""
    parameters = work = 0
    for count in filters:
        if len(shape) < 2 or min(shape[:2]) < 2:
            raise InputError("Each convolution needs an image of at least 2×2, and halves it. Use fewer of them.")
        height, width, channels = (*shape, 1)[:3]
        parameters += _KERNEL**2 * channels * count
        work += _KERNEL**2 * channels * count * height * width
        shape = height // 2, width // 2, count
    dense = sum(inputs * units for inputs, units in zip([math.prod(shape), *widths], widths, strict=False))
    if parameters + dense > MOST_PARAMETERS or work + dense > MOST_MULTIPLY_ADDS:
        raise InputError(
            f"That network has {parameters + dense:,} weights, and takes {work + dense:,} multiplications a sample. "
            f"The lab's limits are {MOST_PARAMETERS:,} and {MOST_MULTIPLY_ADDS:,}. "
            "Use narrower layers, or `glassnet train`."
        )
