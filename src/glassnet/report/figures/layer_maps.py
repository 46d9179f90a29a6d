"""The samples as points, layer by layer."""

import numpy as np

from glassnet.analysis.layer_map import layer_map
from glassnet.analysis.units import first_member_end, hidden_layers
from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.display import counted
from glassnet.model.model import Model
from glassnet.report.charts import draw_key, key_height
from glassnet.report.needs import check_section, spaced
from glassnet.report.sheet import MARGIN, WIDTH, NothingToDraw, Sheet
from glassnet.report.style import PAPER, pens, styled, unordered_pens
from glassnet.report.wording import answer, class_names, fitted, short

FEWEST_SAMPLES, MOST_SAMPLES, MOST_CLASSES, MOST_HIDDEN, BANDS = 10, 700, 10, 2, 5
_TOP, _INSET = 24, 16  # Points.
_BACKING = {"facecolor": PAPER, "alpha": 0.8, "linewidth": 0, "pad": 1}


@styled
def layer_maps(model: Model, samples: Split) -> Sheet:
    """A map of the samples as the inputs, some hidden layers and the outputs see them."""
    check_section(model, "layer_maps")
    has_classes = model.task.has_classes
    samples, note = _chosen(model, Split(samples.inputs, model.task.as_labels(samples.labels)))
    if len(samples) < FEWEST_SAMPLES:
        raise NothingToDraw(f"A map needs {FEWEST_SAMPLES} samples or more.")
    end = first_member_end(model.network)
    hidden = spaced([layer for layer in hidden_layers(model.network) if layer.output_position < end], MOST_HIDDEN)
    layers: dict[str, int | None] = {"Inputs": None} | {layer.name: layer.output_position for layer in hidden}
    if model.encoder.is_pretrained:
        layers = {"The backbone's features": -2}
    if model.task.output_size > 1:  # A single number makes no map.
        layers["Outputs"] = -1
    names, groups = _classes(samples.labels) if has_classes else _bands(samples.labels.reshape(len(samples), -1)[:, 0])
    drawn = unordered_pens(len(names)) if has_classes else pens(len(names))
    size, key = (WIDTH - 2 * MARGIN) / max(len(layers), 3), list(zip(names, drawn, strict=True))
    sheet = Sheet(_TOP + size + key_height(names))
    for place, (title, position) in enumerate(layers.items()):
        left, half = MARGIN + place * size, size / 2 - _INSET
        x, y = layer_map(model, samples.inputs, position).T * half + [[left + size / 2], [_TOP + size / 2]]
        sheet.heading(left + size / 2, 12, fitted(title, size, 10), ha="center")
        for number, pen in enumerate(drawn):
            sheet.dots(x[groups == number], y[groups == number], 2.6 if len(samples) > 200 else 4.2, pen)
            if position == -1 and has_classes:
                middle, above = np.median(x[groups == number]), np.quantile(y[groups == number], 0.2) - 9
                sheet.write(float(middle), float(above), short(names[number], 10), 8, ha="center", bbox=_BACKING)
    draw_key(sheet, _TOP + size, key)
    aim = "the classes coming apart" if has_classes else "the values sorting themselves"
    sheet.caption = (
        f"Each point is one of {counted(len(samples), 'sample')}, placed near those that the layer finds most like it. "
        f"The labels only colour the points. Look for {aim} from one map to the next. Which points lie together "
        f"means something, but the distances between groups do not.{note}"
    )
    return sheet


def _chosen(model: Model, samples: Split) -> tuple[Split, str]:
    if not model.task.has_classes:
        note = f" The colours are those of {short(model.task.output_names[0])}." if samples.labels.ndim > 1 else ""
        return samples.some(MOST_SAMPLES), note
    classes, counts = np.unique(samples.labels, return_counts=True)
    if len(classes) <= MOST_CLASSES:
        return samples.some(MOST_SAMPLES), ""
    commonest = classes[np.argsort(-counts, kind="stable")[:MOST_CLASSES]]
    note = f" These are of the {MOST_CLASSES} commonest of the {len(classes):,} classes."
    return samples[np.isin(samples.labels, commonest)].some(MOST_SAMPLES), note


def _classes(labels: Array) -> tuple[list[str], Array]:
    classes, groups = np.unique(labels, return_inverse=True)
    return class_names(classes), groups


def _bands(values: Array) -> tuple[list[str], Array]:
    """Groups of about equal size, from the lowest values to the highest."""
    edges = np.quantile(values.astype(float), np.arange(1, BANDS) / BANDS)
    bands, groups = np.unique(np.searchsorted(edges, values), return_inverse=True)
    members = [values[groups == number].tolist() for number in range(len(bands))]
    return [f"{answer(min(each))} to {answer(max(each))}" for each in members], groups
