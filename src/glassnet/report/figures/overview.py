"""A look at the training data, before any network."""

import math

import numpy as np
from matplotlib.ticker import MaxNLocator

from glassnet.analysis.images import is_image, is_photo, mean_images
from glassnet.compute import Array
from glassnet.data.dataset import Dataset
from glassnet.display import figure
from glassnet.report.axes import number_tick, round_ticks
from glassnet.report.bars import sheet_of_bars
from glassnet.report.mosaic import draw_strip
from glassnet.report.needs import spaced
from glassnet.report.sheet import MARGIN, WIDTH, NothingToDraw, Sheet
from glassnet.report.style import BLUE, RULE, styled
from glassnet.report.tiles import sample_tiles
from glassnet.report.wording import class_names, fitted, short

MOST_CLASSES, MOST_QUANTITIES = 30, 9


@styled
def data_overview(dataset: Dataset) -> Sheet:
    """Each class's number of training samples and, for images, their mean. For other tasks, the labels."""
    if dataset.task not in _BY_TASK:
        raise NothingToDraw(f"There is no overview of data for the task {dataset.task}.")
    return _BY_TASK[dataset.task](dataset)


def _class_counts(dataset: Dataset) -> Sheet:
    counts = dataset.class_counts
    is_whole = len(counts) <= MOST_CLASSES
    order = np.arange(len(counts)) if is_whole else np.argsort(-counts, kind="stable")
    shown = np.array(spaced(order.tolist(), MOST_CLASSES))
    if dataset.encoder.may_be_images and is_photo(dataset.sample_shape):  # The mean of photographs is only a blur.
        firsts = np.unique(dataset.train.ranks, return_index=True)[1]
        sheet = _class_images(dataset, shown, dataset.train.inputs[firsts[shown]])
        sheet.caption = "Each class's first photo, as the network gets it, above the number of its training photos."
    elif dataset.encoder.may_be_images and is_image(dataset.sample_shape):
        sheet = _class_images(dataset, shown, mean_images(dataset.train, dataset.classes[shown]))
        sheet.caption = (
            "Each class's mean image, above its number of training samples. Classes whose means look alike are likely "
            "to be confused, and a blurred mean is of a class that varies much."
        )
    else:
        texts = [f"{count:,} ({count / counts.sum():.1%})" for count in counts[shown]]
        sheet = sheet_of_bars("Training samples", class_names(dataset.classes[shown]), counts[shown], texts, BLUE)
        sheet.caption = "Look for classes with far fewer samples than the others, which a network tends to neglect."
    sheet.caption += (
        f" Always answering with the commonest class is right for {counts.max() / counts.sum():.1%} of them."
    )
    if not is_whole:
        sheet.caption += f" These are {len(shown)} of the {len(counts):,} classes, from the commonest to the rarest."
    return sheet


def _class_images(dataset: Dataset, shown: Array, images: Array) -> Sheet:
    tiles = sample_tiles(images, dataset.sample_shape, dataset.train.inputs)
    names, counts = class_names(dataset.classes[shown]), dataset.class_counts[shown]
    across = 10 if len(shown) <= 20 else 15
    size = (WIDTH - 2 * MARGIN) / across
    pitch, bar = size + 38, 0.93 * size
    sheet = Sheet(pitch * math.ceil(len(shown) / across))
    for first in range(0, len(shown), across):
        part, y = slice(first, first + across), MARGIN + pitch * (first // across)
        lefts = MARGIN + size * np.arange(len(counts[part]))
        draw_strip(sheet, MARGIN, y, size, tiles[part], [])
        sheet.boxes(lefts, y + size - 1, bar, 3, RULE)
        sheet.boxes(lefts, y + size - 1, bar * counts[part] / counts.max(), 3, BLUE)
        for x, name, count in zip(lefts + bar / 2, names[part], counts[part], strict=True):
            sheet.write(x, y + size + 11, fitted(name, size, 8), 8, ha="center")
            sheet.note(x, y + size + 21, f"{count:,}", ha="center")
    return sheet


def _histograms(dataset: Dataset) -> Sheet:
    names, columns = dataset.fitted_task.output_names, dataset.train.labels.reshape(len(dataset.train), -1).T
    count = min(len(names), MOST_QUANTITIES)
    across = min(count, 3)
    sheet, pitch = Sheet(26 + 174 * math.ceil(count / across)), (WIDTH - 18) / across
    sheet.heading(52, 12, "Training samples")
    for place, values in enumerate(columns[:count].astype(float)):
        counts, edges = np.histogram(values, int(np.clip(math.sqrt(len(values)), 5, 60 // across)))
        axes = sheet.chart(52 + pitch * (place % across), 26 + 174 * (place // across), pitch - 52, 134)
        axes.stairs(counts, edges, fill=True, color=BLUE)
        axes.set(xlabel=short(names[place], 60 // across), axisbelow=True)
        axes.xaxis.set_major_formatter(number_tick)
        axes.xaxis.set_major_locator(round_ticks(8 // across + 1))
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.grid(axis="y")
    if count == 1:
        sheet.caption = (
            f"The values to learn have a mean of {figure(values.mean())} and a standard deviation of "
            f"{figure(values.std())}, "
            "which is the RMSE of always answering with the mean."
        )
    else:
        sheet.caption = "Each quantity is standardised by itself, so all count alike in the loss, whatever their units."
    sheet.caption += " Look for a long tail, whose few samples rule a squared error."
    if count < len(names):
        sheet.caption += f" These are the first {count} of the {len(names):,} quantities."
    return sheet


def _label_counts(dataset: Dataset) -> Sheet:
    names, labels = dataset.fitted_task.output_names, dataset.train.labels.reshape(len(dataset.train), -1)
    counts = labels.sum(axis=0, dtype=np.int64)
    shown = np.array(spaced(np.argsort(-counts, kind="stable").tolist(), MOST_CLASSES))
    texts = [f"{count:,} ({count / len(labels):.1%})" for count in counts[shown]]
    sheet = sheet_of_bars(
        "Training samples with each label", [short(names[at]) for at in shown], counts[shown], texts, BLUE
    )
    sheet.caption = (
        f"A sample has {counts.sum() / len(labels):.2f} of the labels on average. Look for rare labels, for which a "
        "network tends always to answer no."
    )
    if len(shown) < len(names):
        sheet.caption += f" These are {len(shown)} of the {len(names):,} labels, from the commonest to the rarest."
    return sheet


_BY_TASK = {"classification": _class_counts, "regression": _histograms, "multilabel": _label_counts}
