"""A resumed run must equal the unbroken one, so whatever has changed since it began is refused."""

from glassnet.errors import InputError
from glassnet.training.recipe import Recipe
from glassnet.training.run import Run, code_checksums


def check_settings(run: Run, recipe: Recipe, threads: int | None) -> None:
    before = run.recipe.keys() | {"threads": run.record["threads"]}
    now = recipe.keys() | {"threads": threads or run.record["threads"]}
    if changed := [key for key in before | now if before.get(key) != now.get(key)]:
        changes = "; ".join(
            f"{key} was {before.get(key, 'not set')} and is now {now.get(key, 'not set')}" for key in changed
        )
        raise InputError(f"Cannot resume {run.folder} with other settings: {changes}. Give the same flags, or none.")


def check_code(run: Run, recipe: Recipe) -> None:
    """A run from before checksums were kept has none to compare."""
    before, now = run.record.get("own_code", {}), code_checksums(recipe)
    if edited := [name for name in before if before[name] != now.get(name)]:
        raise InputError(
            f"Cannot resume {run.folder}: the code of {edited[0]}, or code that it uses, has changed since the run "
            "began. Undo the edit, or start again with --overwrite."
        )
