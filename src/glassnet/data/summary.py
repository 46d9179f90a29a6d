"""What was found in the data and done with it, in a few lines."""

from glassnet.data.columns import Columns
from glassnet.data.dataset import Dataset
from glassnet.data.labels import near_twins
from glassnet.data.samples import counted, listed
from glassnet.data.table import Table


def summary(dataset: Dataset) -> list[str]:
    return [_answers(dataset), _inputs(dataset), *dataset.notes, *unseen(dataset.scaling, dataset.test.inputs)]


def _answers(dataset: Dataset) -> str:
    label, values, counts = dataset.schema.label, dataset.train.labels, dataset.class_counts
    if dataset.is_regression:
        doubt = " If these are classes, give --task classification." * (values.dtype.kind != "f")
        return f"Regression{label and f' on {label}'}, from {values.min():.6g} to {values.max():.6g}.{doubt}"
    sizes = f"{counts.min():,} to {counts.max():,}" if counts.min() < counts.max() else f"{counts[0]:,}"
    names = listed(dataset.classes, 10)
    return f"{len(counts):,} classes{label and f' in {label}'}, with {sizes} to train on in each: {names}."


def _inputs(dataset: Dataset) -> str:
    scaling = dataset.scaling
    if not isinstance(scaling, Columns):
        kind = "Images" if len(dataset.sample_shape) > 1 else "Rows"
        return f"{kind} of {'×'.join(map(str, dataset.sample_shape))}, divided by {scaling.high:g}."
    categories = listed(f"{name} ({len(words):,})" for name, words in scaling.categories.items())
    said = [f"Standardised {counted(len(scaling.means), 'column')} of numbers."] * bool(scaling.means)
    said += [f"One input for each category of {categories}."] * bool(categories)
    twins = {name: pair for name, words in scaling.categories.items() if (pair := near_twins(words))}
    return " ".join(
        said + [f"In {name}, {one!r} and {other!r} are kept apart." for name, (one, other) in twins.items()]
    )


def unseen(scaling: object, inputs: object) -> list[str]:
    found = scaling.unseen(inputs) if isinstance(scaling, Columns) and isinstance(inputs, Table) else {}
    return [
        f"Not seen in training, and so taken as none of the categories of {name}: {listed(map(repr, words), 5)}."
        for name, words in found.items()
    ]
