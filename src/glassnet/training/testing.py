"""The samples on which a saved run is scored."""

from contextlib import suppress
from typing import Any, NamedTuple

from glassnet.data.loading import locate, split_like
from glassnet.data.overlap import shared_samples
from glassnet.data.reading import Reading
from glassnet.data.split import Split
from glassnet.data.summary import unseen
from glassnet.errors import InputError
from glassnet.model.model import Model
from glassnet.training.run import Run


class TestSet(NamedTuple):
    samples: Split
    source: str
    overlap: int | None  # How many are also training samples. None, if those are no longer to be had.
    notes: list[str]


def test_set(run: Run, model: Model, data: str | None = None, **settings: Any) -> TestSet:
    """Of the run's own data, that is the part held out. Of other data, it is its test part, or else all of it."""
    data = settings.pop("test", None) or data
    own = None
    if run.has_begun and data is None:
        own = run.dataset
    elif run.has_begun:
        with suppress(InputError, OSError):
            own = run.dataset
    if own and (data is None or (locate(data) == own.source and not own.reading.test)):
        return TestSet(own.test, own.reading.test or own.source, own.overlap, [])
    notes: list[str] = []
    samples = split_like(data or "mnist", model.schema, model.sample_shape, Reading(**settings), notes)
    overlap = shared_samples(own.train.inputs, samples.inputs) if own else None
    return TestSet(samples, str(data or "mnist"), overlap, notes + unseen(model.scaling, samples.inputs))
