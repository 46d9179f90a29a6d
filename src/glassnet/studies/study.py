"""What a study asks: a recipe, a grid of changes to it, and the conditions to score under."""

import dataclasses
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from glassnet import display
from glassnet.checks import check_count
from glassnet.data import reading
from glassnet.data.dataset import Dataset
from glassnet.data.loading import load_dataset, locate
from glassnet.errors import InputError, unknown
from glassnet.model.registry import Plugins
from glassnet.studies import denoising, depth
from glassnet.training import recipe_files
from glassnet.training.default import AUTO, as_recipe
from glassnet.training.recipe import Recipe
from glassnet.training.recipe_files import find_file, read_toml

BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "built_in").glob("*.toml"))}
MOST_TRIALS = 10_000
MNIST_RECIPE = "relu-100"
FEWEST_SAMPLES = 10  # In a training set that is made scarce.
_DATA_KEYS = ("data", "reading", *reading.KEYS)


def cells_of(axes: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def label(cell: Mapping[str, Any]) -> str:
    """A cell in a few words, such as "hidden 100, noise 10%"."""
    patterns = {"variant": "{value}", denoising.AXIS: "{value}"}
    patterns |= dict.fromkeys(("noise", "label_noise"), "{key} {value}%")
    patterns["residual"] = "residual" if cell.get("residual") else "plain"
    words = [patterns.get(key, "{key} {value}").format(key=key, value=value) for key, value in cell.items()]
    return ", ".join(words) or "the recipe"


def with_cell(base: Recipe, keys: Mapping[str, Any], plugins: Plugins = ()) -> Recipe:
    """The recipe with a cell's keys, of which `depth` and `residual` stand for layers."""
    shape = {key: keys[key] for key in depth.KEYS if key in keys}
    recipe = base.with_keys({key: value for key, value in keys.items() if key not in shape}, plugins)
    return recipe.with_keys({"layers": depth.deep_layers(recipe, **shape)}) if shape else recipe


def _as_list(value: Any) -> list[Any]:
    """So that the widths 100, [100] and (100,) are equal."""
    return list(value) if isinstance(value, list | tuple) else [value]


class Trial(NamedTuple):
    cell: int  # Its place in `Study.cells`.
    seed: int
    fold: int  # From 1, or 0 without folds.
    recipe: Recipe
    is_denoised: bool = False


@dataclass(frozen=True)
class Study:
    """Each cell of the grid is trained `repeats` times. `docs/studies.md` explains each field."""

    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    recipe: Recipe | str | Path | None = None  # By default, relu-100 on "mnist", and "auto" on any other data.
    set: Mapping[str, Any] = field(default_factory=dict)
    variants: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    test: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    repeats: int = 3
    folds: int = 1
    probe: bool = False
    denoise: bool = False  # Each cell is also run with its noise given to a denoiser, and not to the network.
    name: str = "study"
    figures: str = ""  # A built-in study's name, to draw its figures and state its findings.
    for_tables: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # More `variants` and `test`.
    baseline: Mapping[str, Any] = field(default_factory=dict)  # An axis that it leaves out has its first value.

    def __post_init__(self) -> None:
        for key in ("grid", "set", "variants", "test", "for_tables", "baseline"):
            if not isinstance(getattr(self, key), Mapping):
                raise InputError(f"{key} must be a table, such as [{key}].")
        for key, values in self.grid.items():
            if not isinstance(values, list | tuple | range | np.ndarray) or not len(values):
                raise InputError(f"The grid's {key} must be a list of one or more values, not {values!r}.")
            if key in (*_DATA_KEYS, "seed", "fold"):
                raise InputError(f"A grid cannot vary {key}. A study has one data set, and `repeats` and `folds`.")
            if key in self.set:
                raise InputError(f"The study varies {key}, so it cannot also be set.")
        if not all(isinstance(keys, Mapping) for keys in self.variants.values()):
            raise InputError("Each variant must be a table of recipe keys, such as noisy = { noise = 10 }.")
        if varied := [key for keys in self.variants.values() for key in keys if key in _DATA_KEYS]:
            raise InputError(f"A variant cannot change {varied[0]}. A study has one data set, which [set] describes.")
        if not all(
            key in ("variants", "test") and isinstance(added, Mapping) for key, added in self.for_tables.items()
        ):
            raise InputError("for_tables holds only the tables [for_tables.variants] and [for_tables.test].")
        if not isinstance(self.recipe, Recipe | str | Path | None) or not isinstance(self.name, str):
            raise InputError("A study's recipe and name must be text.")
        if self.figures not in ("", *BUILT_IN):
            raise unknown("figures", str(self.figures), BUILT_IN)
        if self.denoise and "noise" not in self.grid:
            raise InputError("Denoising first needs a study that varies noise, such as `glassnet study noise`.")
        check_count("repeats", self.repeats)
        check_count("folds", self.folds)
        size = math.prod(map(len, self.axes.values())) * self.repeats * self.folds
        if size > MOST_TRIALS:
            raise InputError(
                f"The study has {size:,} trials, and the limit is {MOST_TRIALS:,}. Split it, or thin the grid."
            )

    def _repr_html_(self) -> str:
        parts = {"Varies": self.axes, "Sets": self.set, "Tests": self.test}
        rows = [[part, key, value] for part, keys in parts.items() for key, value in keys.items()]
        title = f"{self.name}: {len(self.cells) * self.repeats * self.folds:,} trials"
        return display.card(title, display.table(["", "key", "values"], rows))

    @property
    def axes(self) -> dict[str, Sequence[Any]]:
        defences = {denoising.AXIS: [denoising.ON_NOISE, denoising.DENOISED]} if self.denoise else {}
        return ({"variant": list(self.variants)} if self.variants else {}) | defences | dict(self.grid)

    @property
    def cells(self) -> list[dict[str, Any]]:
        return cells_of(self.axes)

    def baseline_cell(self) -> int | None:
        """The place among `cells` of the one that the others are compared with, if the study names one."""
        if not self.baseline:
            return None
        if strangers := [key for key in self.baseline if key not in self.axes]:
            raise unknown("axis for the baseline", strangers[0], self.axes)
        places = []
        for key, values in self.axes.items():
            known, wanted = list(map(_as_list, values)), self.baseline.get(key, values[0])
            if _as_list(wanted) not in known:
                raise InputError(f"The baseline's {key} is {wanted!r}, and must be one of {list(values)}.")
            places.append(known.index(_as_list(wanted)))
        return int(np.ravel_multi_index(places, [len(values) for values in self.axes.values()]))

    def changed(self, set: Mapping[str, Any] | None = None, **fields: Any) -> "Study":
        """With more recipe keys set, and with any fields that are not None replaced."""
        given = {name: value for name, value in fields.items() if value is not None}
        return dataclasses.replace(self, set={**self.set, **(set or {})}, **given)

    def base(self, plugins: Plugins = ()) -> Recipe:
        """The recipe with `set` applied. Until `adapted` has seen the data, a default is the one for MNIST."""
        return as_recipe(self.recipe or MNIST_RECIPE, plugins).with_keys(self.set, plugins)

    def dataset(self, data: Any = None, plugins: Plugins = ()) -> Dataset:
        """The given data or else the recipe's, read as the recipe and `set` say."""
        base = self.base(plugins)
        if not isinstance(data, Dataset):
            return load_dataset(base.data if data is None else data, **base.reading.keys())
        data, test = data.for_task(base.reading.task), base.reading.test
        wanted = dataclasses.replace(base.reading, test=locate(test) if test not in ("", reading.NO_TEST) else test)
        for key in reading.KEYS:
            if key in self.set and getattr(wanted, key) != getattr(data.reading, key):
                raise InputError(f"{key} says how to read the data, so give it to load_dataset.")
        return data

    def trials(self, plugins: Plugins = ()) -> list[Trial]:
        base, found = self.base(plugins), []
        for number, cell in enumerate(self.cells):
            is_denoised = self.denoise and cell.pop(denoising.AXIS) == denoising.DENOISED
            recipe = with_cell(base, {**self.variants.get(cell.pop("variant", ""), {}), **cell}, plugins)
            for seed, fold in itertools.product(range(base.seed, base.seed + self.repeats), range(1, self.folds + 1)):
                own = dataclasses.replace(recipe, seed=seed, fold=(fold, self.folds) if self.folds > 1 else recipe.fold)
                found.append(Trial(number, seed, fold if self.folds > 1 else 0, own, is_denoised))
        return found


def load_study(name: str | Path) -> Study:
    """A built-in study, or a TOML file. A recipe file that it names is looked for beside it."""
    path = find_file("study", name, BUILT_IN)
    try:
        keys, known = read_toml(path), [each.name for each in dataclasses.fields(Study)]
        if strangers := [key for key in keys if key not in known]:
            raise InputError(f"{unknown('key', strangers[0], known)} Recipe keys go under [set] or [grid].")
        if isinstance(keys.get("recipe"), str) and keys["recipe"] not in (AUTO, *recipe_files.BUILT_IN):
            keys["recipe"] = path.parent / keys["recipe"]
        keys.setdefault("name", path.stem)
        return Study(**keys)
    except InputError as error:
        raise InputError(f"In the study {path}: {error}") from error


def with_scarce_data(study: Study, available: int) -> Study:
    """Adds a hundredth and a tenth of the training set as an axis, and fresh noise as another if none is there."""
    sizes = {min(available, max(FEWEST_SAMPLES, available // part)) for part in (100, 10, 1)}
    grid = {**study.grid, "train_size": sorted(sizes)}
    if "noise" in grid:
        return study.changed(grid=grid)
    return study.changed({"fresh_noise": True}, grid=grid | {"noise": [0, 10]})
