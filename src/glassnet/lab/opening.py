"""Opens the runs, models and data that the user names as a lab session."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from glassnet.data.dataset import Dataset
from glassnet.data.loading import load_dataset
from glassnet.data.reading import ReadOptions
from glassnet.display import listed
from glassnet.errors import InputError
from glassnet.lab import plans
from glassnet.lab.context import RunContext
from glassnet.lab.query import Query
from glassnet.lab.session import LabSession
from glassnet.model.loading import load
from glassnet.model.model import Model
from glassnet.model.registry import Plugins
from glassnet.training.recipe import Recipe
from glassnet.training.run import Run


def opened(runs: Sequence[Any], data: Any, reading: dict[str, Any], plugins: Plugins) -> LabSession:
    """With no runs, the session has a new network, which begins to train when a page first opens."""
    if isinstance(data, Dataset) and reading:
        raise InputError(f"That data set has been read already. Give {listed(reading)} to load_dataset instead.")
    keys = reading if data is None else {"data": data} | reading
    session, contexts = LabSession(), []
    loaded: dict[str, Dataset] = {}
    for given in runs:
        if isinstance(given, Model):
            contexts.append(_of_model("model", given, keys))
        elif not isinstance(given, Run | str | Path):
            raise InputError(f"The lab opens runs, models and their paths, not a {type(given).__name__}.")
        elif not isinstance(given, Run) and Path(given).is_file() and not Run(given).has_begun:
            contexts.append(_of_model(Path(given).resolve().with_suffix("").as_posix(), load(given, plugins), keys))
        else:
            contexts.append(_of_run(given if isinstance(given, Run) else Run(given, plugins), keys, loaded))
    for context, name in zip(contexts, _path_endings([each.name for each in contexts]), strict=True):
        context.name = session.unused_name(name)
        session.add(context)
    if not runs:
        session.start(plans.planned(Query({}), _dataset(keys), fold=()), "ready")
    return session


def _dataset(keys: dict[str, Any]) -> Dataset:
    return keys["data"] if isinstance(keys.get("data"), Dataset) else load_dataset(**keys)


def _path_endings(paths: list[str]) -> list[str]:
    """Each path's last part, with as many folders before it as it takes to tell it from the others."""
    split = [path.split("/") for path in paths]
    endings = []
    for parts in split:
        count = 1
        while any(other != parts and other[-count:] == parts[-count:] for other in split):
            count += 1
        endings.append("/".join(parts[-count:]))
    return endings


def _of_run(run: Run, keys: dict[str, Any], loaded: dict[str, Dataset]) -> RunContext:
    """`keys` replace the run's own data and read options. Runs on the same data share one copy of it, in `loaded`."""
    record = run.record
    if "diverged" in record:
        raise InputError(f"The run {run.folder} has no model to show. {record['diverged']}")
    name = run.folder.resolve().as_posix()
    if not record["data_checksum"]:
        return _without_data(name, run.model, keys)
    key = f"{record['format']} {record.get('data_checksum')} {record.get('data_summary')}"
    if key in loaded or keys:
        dataset = Run(run.folder, run.plugins, loaded.get(key) or _dataset(run.data_keys | keys)).whole_dataset
    else:
        dataset = run.whole_dataset
    dataset, seconds = loaded.setdefault(key, dataset), run.results["train_seconds"]
    return RunContext(name, run.head, dataset, run.recipe, seconds, has_own_recipe=not run.is_imported)


def _without_data(name: str, model: Model, keys: dict[str, Any]) -> RunContext:
    """Any data that the user names is read as `evaluate` reads it, and is only for testing."""
    data, reading = keys.get("data"), {key: value for key, value in keys.items() if key != "data"}
    test = data.test if isinstance(data, Dataset) else data and model.read_split(data, ReadOptions(**reading), [])
    if test and not model.task.has_context:
        model.targets(test.labels)  # Refuses labels that the model does not know.
    return RunContext(name, model, None, Recipe(), has_own_recipe=False, other_test=test)


def _of_model(name: str, model: Model, keys: dict[str, Any]) -> RunContext:
    """A model alone does not say how it was trained, so its twin gets the same layers and the usual settings."""
    if model.task.has_context:
        return _without_data(name, model, keys)
    model = model.head()
    own_keys = {"label": model.schema.labels} if "data" in keys and model.schema.has_header else {}
    dataset, network = _dataset(own_keys | keys), model.whole.network
    try:
        model.evaluate(dataset.test[:100])
    except InputError as error:
        source = dataset.source or "this data"
        raise InputError(f"The model does not suit {source}. Name its data with --data. {error}") from error
    recipe = Recipe(dataset.source, dataset.reading, network.layers, loss=network.loss_function)
    return RunContext(name, model, dataset, recipe, has_own_recipe=False)
