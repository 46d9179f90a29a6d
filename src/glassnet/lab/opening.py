"""Opens the runs, models and data that the user names as a lab session."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from glassnet.data.dataset import Dataset
from glassnet.data.loading import load_dataset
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


def opened(runs: Sequence[Any], data: Any, plugins: Plugins) -> LabSession:
    """With no runs, the session has a new network, which begins to train when a page first opens."""
    dataset = data if data is None or isinstance(data, Dataset) else load_dataset(data)
    session = LabSession()
    loaded: dict[str, Dataset] = {}
    for given in runs:
        if isinstance(given, Model):
            session.add(_of_model("model", given, dataset))
        elif not isinstance(given, Run | str | Path):
            raise InputError(f"The lab opens runs, models and their paths, not a {type(given).__name__}.")
        elif not isinstance(given, Run) and Path(given).is_file() and not Run(given).has_begun:
            session.add(_of_model(Path(given).stem, load(given, plugins), dataset))
        else:
            session.add(_of_run(given, dataset, plugins, loaded))
    if not runs:
        dataset = dataset or load_dataset("mnist")
        session.start(plans.planned(Query({}), dataset, fold=()), "ready")
    return session


def _of_run(
    given: Run | str | Path, dataset: Dataset | None, plugins: Plugins, loaded: dict[str, Dataset]
) -> RunContext:
    """Runs on the same data share one copy of it, in `loaded`."""
    record = (given if isinstance(given, Run) else Run(given)).record
    key = f"{record['format']} {record.get('data_checksum')} {record.get('data_summary')}"
    run = given if isinstance(given, Run) else Run(given, plugins, dataset or loaded.get(key))
    if "diverged" in record:
        raise InputError(f"The run {run.folder} has no model to show. {record['diverged']}")
    dataset = loaded.setdefault(key, run.whole_dataset)
    name, seconds = run.folder.resolve().name, run.results["train_seconds"]
    return RunContext(name, run.model, dataset, run.recipe, seconds, has_own_recipe=not run.is_imported)


def _of_model(name: str, model: Model, dataset: Dataset | None) -> RunContext:
    """A model alone does not say how it was trained, so its twin gets the same layers and the usual settings."""
    dataset, network = dataset or load_dataset("mnist"), model.network
    try:
        model.evaluate(dataset.test[:100])
    except InputError as error:
        source = dataset.source or "this data"
        raise InputError(f"The model does not suit {source}. Name its data with --data. {error}") from error
    recipe = Recipe(dataset.source, dataset.reading, network.layers, loss=network.loss_function)
    return RunContext(name, model, dataset, recipe, has_own_recipe=False)
