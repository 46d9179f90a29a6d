"""What a study asks: a recipe, a grid of changes to it, and the conditions to score under."""

import dataclasses
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from glassnet.checks import check_count
from glassnet.errors import InputError, unknown
from glassnet.model.parts import Plugins
from glassnet.training import recipe as recipes
from glassnet.training.recipe import Recipe, load_recipe, read_toml

BUILT_IN = {path.stem: path for path in sorted((Path(__file__).parent / "built_in").glob("*.toml"))}
MOST_TRIALS = 10_000


class Trial(NamedTuple):
    cell: int  # Its place in `Study.cells`.
    seed: int
    fold: int  # From 1, or 0 without folds.
    recipe: Recipe


@dataclass(frozen=True)
class Study:
    """Each cell of the grid is trained `repeats` times. `docs/studies.md` explains each field."""

    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    recipe: Recipe | str | Path = "relu-100"
    set: Mapping[str, Any] = field(default_factory=dict)
    variants: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    test: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    repeats: int = 3
    folds: int = 1
    probe: bool = False
    name: str = "study"
    figures: str = ""  # A built-in study's name, to draw its figures and state its findings.

    def __post_init__(self) -> None:
        for key in ("grid", "set", "variants", "test"):
            if not isinstance(getattr(self, key), Mapping):
                raise InputError(f"{key} must be a table, such as [{key}].")
        for key, values in self.grid.items():
            if not isinstance(values, list | tuple | range | np.ndarray) or not len(values):
                raise InputError(f"The grid's {key} must be a list of one or more values, not {values!r}.")
            if key in ("data", "seed", "fold"):
                raise InputError(f"A grid cannot vary {key}. A study has one data set, and `repeats` and `folds`.")
            if key in self.set:
                raise InputError(f"The study varies {key}, so it cannot also be set.")
        if not all(isinstance(keys, Mapping) for keys in self.variants.values()):
            raise InputError("Each variant must be a table of recipe keys, such as noisy = { noise = 10 }.")
        if not isinstance(self.recipe, Recipe | str | Path) or not isinstance(self.name, str):
            raise InputError("A study's recipe and name must be text.")
        if self.figures not in ("", *BUILT_IN):
            raise unknown("figures", str(self.figures), BUILT_IN)
        check_count("repeats", self.repeats)
        check_count("folds", self.folds)
        size = math.prod(map(len, self.axes.values())) * self.repeats * self.folds
        if size > MOST_TRIALS:
            raise InputError(
                f"The study has {size:,} trials, and the limit is {MOST_TRIALS:,}. Split it, or thin the grid."
            )

    @property
    def axes(self) -> dict[str, Sequence[Any]]:
        return ({"variant": list(self.variants)} if self.variants else {}) | dict(self.grid)

    @property
    def cells(self) -> list[dict[str, Any]]:
        return [dict(zip(self.axes, values, strict=True)) for values in itertools.product(*self.axes.values())]

    def changed(self, set: Mapping[str, Any] | None = None, **fields: Any) -> "Study":
        """With more recipe keys set, and with any fields that are not None replaced."""
        given = {name: value for name, value in fields.items() if value is not None}
        return dataclasses.replace(self, set={**self.set, **(set or {})}, **given)

    def trials(self, plugins: Plugins = ()) -> list[Trial]:
        base = (self.recipe if isinstance(self.recipe, Recipe) else load_recipe(self.recipe, plugins)).with_keys(
            self.set, plugins
        )
        found = []
        for number, cell in enumerate(self.cells):
            keys = {**self.variants.get(cell.pop("variant", ""), {}), **cell}
            recipe = base.with_keys(keys, plugins)
            for seed, fold in itertools.product(range(base.seed, base.seed + self.repeats), range(1, self.folds + 1)):
                own = dataclasses.replace(recipe, seed=seed, fold=(fold, self.folds) if self.folds > 1 else recipe.fold)
                found.append(Trial(number, seed, fold * (self.folds > 1), own))
        return found


def load_study(name: str | Path) -> Study:
    """A built-in study, or a TOML file. A recipe file that it names is looked for beside it."""
    path = BUILT_IN.get(name, Path(name)) if isinstance(name, str) else name
    if not path.is_file():
        raise InputError(f"{unknown('study', str(name), BUILT_IN)} No such file exists either.")
    try:
        keys, known = read_toml(path), [each.name for each in dataclasses.fields(Study)]
        if strangers := [key for key in keys if key not in known]:
            raise InputError(f"{unknown('key', strangers[0], known)} Recipe keys go under [set] or [grid].")
        if isinstance(keys.get("recipe"), str) and keys["recipe"] not in recipes.BUILT_IN:
            keys["recipe"] = path.parent / keys["recipe"]
        keys.setdefault("name", path.stem)
        return Study(**keys)
    except InputError as error:
        raise InputError(f"In the study {path}: {error}") from error


def with_scarce_data(study: Study, available: int) -> Study:
    """Adds a hundredth and a tenth of the training set as an axis, and fresh noise as another if none is there."""
    grid = {**study.grid, "train_size": [max(1, available // 100), max(1, available // 10), available]}
    return (
        study.changed(grid=grid)
        if "noise" in grid
        else study.changed({"fresh_noise": True}, grid=grid | {"noise": [0, 10]})
    )
