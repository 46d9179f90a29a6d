"""The samples on which a saved run is scored."""

from contextlib import suppress
from typing import Any, NamedTuple

from glassnet.data.dataset import Dataset, is_test_split
from glassnet.data.loading import has_test_part, load_dataset
from glassnet.data.overlap import shared_samples
from glassnet.data.reading import NO_TEST, ReadOptions
from glassnet.data.split import Split
from glassnet.errors import InputError
from glassnet.model.model import Model
from glassnet.training.run import Run


class TestSet(NamedTuple):
    samples: Split
    source: str
    overlap: int | None  # How many are also training samples. None, if those are no longer to be had.
    notes: list[str]


def test_set(run: Run, model: Model, data: str | None = None, **settings: Any) -> TestSet:
    """Of the run's own data, under any name, the part held out. Of other data, its test part, or else all of it."""
    data = settings.pop("test", None) or data
    if run.has_begun and data is None:
        return _own(run, model)
    data = data or "mnist"
    if same := _same_data(run, data, settings):
        dataset = Run(run.folder, run.plugins, same).dataset
        return TestSet(dataset.test, same.source, dataset.overlap, [])
    notes: list[str] = []
    samples = model.read_split(data, ReadOptions(**settings), notes)
    return TestSet(samples, str(data), _overlap(run, samples), notes + model.encoder.unseen(samples.inputs))


def _same_data(run: Run, data: str, settings: dict[str, Any]) -> Dataset | None:
    """The data, read as for training, if its content is that from which the run took both of its splits."""
    keys = {key: value for key, value in run.data_keys.items() if key != "data"}
    if not run.has_begun or "test" in keys:
        return None
    for encoding in {keys.get("encoding", ""), ""}:  # It may have been saved again as UTF-8.
        with suppress(InputError):  # Other data need not be fit to train on.
            dataset = load_dataset(data, **(keys | {"encoding": encoding} | settings))
            if dataset.checksum == run.record["data_checksum"]:
                return dataset
    return None


def _overlap(run: Run, samples: Split) -> int | None:
    with suppress(InputError, OSError):
        if run.has_begun and not run.dataset.fitted_task.has_context:
            return shared_samples(run.dataset.train, samples)
    return None


def _own(run: Run, model: Model) -> TestSet:
    """A test part that is stored apart, and is unchanged, is all that need be read: the run has counted the overlap."""
    recipe, record = run.recipe, run.record
    if recipe.reading.test == NO_TEST and not recipe.fold:
        raise InputError(f"{run.folder} has no test samples. It was trained with --test none, so give it other data.")
    source, overlap = recipe.reading.test or recipe.data, record.get("results", {}).get("overlap")
    if recipe.data and overlap is not None and not recipe.fold and (recipe.reading.test or has_test_part(source)):
        with suppress(InputError):  # Such as a test part with no labels, in whose place a fifth was held out.
            samples = model.read_split(source, recipe.reading, [])
            if is_test_split(samples, record["data_checksum"]):
                return TestSet(samples, source, overlap, [])
    return TestSet(run.dataset.test, source, run.dataset.overlap, [])
