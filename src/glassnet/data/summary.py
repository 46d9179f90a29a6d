"""What was found in the data and done with it, in a few lines."""

from glassnet.data.columns import Columns
from glassnet.data.dataset import Dataset
from glassnet.data.samples import counted, listed
from glassnet.data.table import Table
from glassnet.data.words import near_twins
from glassnet.display import dimensions


def summary(dataset: Dataset) -> list[str]:
    return [_answers(dataset), _inputs(dataset), *dataset.notes, *unseen(dataset.scaling, dataset.test.inputs)]


def _answers(dataset: Dataset) -> str:
    label, values, counts = dataset.schema.label, dataset.train.labels, dataset.class_counts
    if dataset.is_regression:
        doubt = "" if values.dtype.kind == "f" else " If these are classes, give --task classification."
        task = f"Regression on {label}" if label else "Regression"
        return f"{task}, from {values.min():.6g} to {values.max():.6g}.{doubt}"
    sizes = f"{counts.min():,} to {counts.max():,}" if counts.min() < counts.max() else f"{counts[0]:,}"
    classes = f"classes in {label}" if label else "classes"
    return f"{len(counts):,} {classes}, with {sizes} to train on in each: {listed(dataset.classes, 10)}."


def _inputs(dataset: Dataset) -> str:
    scaling = dataset.scaling
    if not isinstance(scaling, Columns):
        kind = "Images" if len(dataset.sample_shape) > 1 else "Rows"
        return f"{kind} of {dimensions(dataset.sample_shape)}, divided by {scaling.high:g}."
    said = []
    if scaling.means:
        said.append(f"Standardised {counted(len(scaling.means), 'column')} of numbers.")
    if scaling.categories:
        categories = listed(f"{name} ({len(words):,})" for name, words in scaling.categories.items())
        said.append(f"One input for each category of {categories}.")
    for name, words in scaling.categories.items():
        if twins := near_twins(words):
            said.append(f"In {name}, {twins[0]!r} and {twins[1]!r} are kept apart.")
    return " ".join(said)


def unseen(scaling: object, inputs: object) -> list[str]:
    found = scaling.unseen(inputs) if isinstance(scaling, Columns) and isinstance(inputs, Table) else {}
    return [
        f"Not seen in training, and so taken as none of the categories of {name}: {listed(map(repr, words), 5)}."
        for name, words in found.items()
    ]
