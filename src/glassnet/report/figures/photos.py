"""A model of photographs: where it looked, what its mistakes resemble, and test photos that it had already seen."""

from typing import Any

import numpy as np
from matplotlib.colors import to_rgb

from glassnet.analysis.images import takes_photos
from glassnet.analysis.neighbours import duplicate_photos, nearest_photos
from glassnet.analysis.saliency import saliency_maps
from glassnet.analysis.worst import worst_samples
from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.data.stacking import resized
from glassnet.display import counted
from glassnet.errors import InputError
from glassnet.model.model import Model
from glassnet.report.mosaic import INDEX_WIDTH, ROOM, Panel, Strips, in_rows, sheet_of
from glassnet.report.needs import spaced
from glassnet.report.sheet import MARGIN, NothingToDraw, Sheet
from glassnet.report.style import ORANGE, styled
from glassnet.report.tiles import sample_tiles
from glassnet.report.wording import fitted, origins
from glassnet.tasks import Metrics

ACROSS, MOST_MISTAKES = 8, 12
_SIZE = (ROOM - INDEX_WIDTH) / ACROSS
_NEIGHBOURS = 3  # With its mistake, these fill half a row.
_GAIN, _OPACITY = 1.1, 0.75  # Of the colour, at a map's peak.


@styled
def saliency(model: Model, samples: Split, evaluation: Metrics | None = None) -> Sheet:
    """Grad-CAM or attention, for some right answers and the worst ones. The samples' `evaluation` saves time."""
    samples, evaluation, worst = _evaluated(model, samples, evaluation, ACROSS)
    others = np.setdiff1d(np.arange(len(samples)), worst)
    if model.task.has_classes:
        others = others[evaluation.sample_scores[others] > 0]
    others = others[np.argsort(samples.labels.reshape(len(samples), -1)[others, 0], kind="stable")]
    usual = np.array(spaced(others.tolist(), ACROSS), int)
    photos = samples.inputs[np.concatenate([usual, worst])]
    try:
        found = saliency_maps(model, photos)
    except InputError as error:
        raise NothingToDraw(str(error)) from error
    tiles = _tiles(model, photos)
    # Grad-CAM's maps are broad, and squared they leave the photo visible.
    lit = _lit(tiles, found.maps if found.is_attention else found.maps**2)
    answers = _texts(model, model.predict(photos), "→ ")
    labels = _texts(model, samples.labels[np.concatenate([usual, worst])])
    groups = {
        "Right answers" if model.task.has_classes else "A range of photos": slice(0, len(usual)),
        "The most confident mistakes" if model.task.has_classes else "The largest errors": slice(len(usual), None),
    }
    panels = [
        Panel(title, Strips(_SIZE, (tiles[part], labels[part]), (lit[part], answers[part])))
        for title, part in groups.items()
        if labels[part]
    ]
    sheet = sheet_of(in_rows(panels))
    method = (
        "the patches to which the class token attends in the last block, whatever the answer"
        if found.is_attention
        else "the places that spoke most for that answer, by Grad-CAM"
    )
    sheet.caption = (
        f"Under each photo and its label is the same photo with the network's answer. Orange marks {method}. Look for "
        "it on a background, a hand or a watermark: the network may have learnt that, and not the subject."
    )
    return sheet


@styled
def nearest_to_mistakes(model: Model, train: Split, samples: Split, evaluation: Metrics | None = None) -> Sheet:
    """The worst answers for the `samples`, each beside the training photos whose features are most like its own."""
    samples, evaluation, worst = _evaluated(model, samples, evaluation, MOST_MISTAKES)
    if not len(worst):
        raise NothingToDraw("There are no mistakes.")
    photos, known = samples.inputs[worst], model.task.as_labels(train.labels)
    nearest, panels = nearest_photos(model, photos, train.inputs, _NEIGHBOURS).positions, []
    for place, photo, answer, positions in zip(worst, photos, model.predict(photos), nearest, strict=True):
        true, given = (model.task.answer_text(each) for each in (samples.labels[place], answer))
        tiles = _tiles(model, np.concatenate([photo[None], train.inputs[positions]]))
        strip = tiles, [*_names(samples, np.array([place])), *_texts(model, known[positions])]
        panels.append(Panel(fitted(f"{true} taken for {given}", ROOM / 2 - 40, 10), _half_row(strip)))
    sheet = sheet_of(in_rows(panels, 2))
    wrong = int(np.count_nonzero(evaluation.sample_scores == 0)) if model.task.has_classes else 0
    which = (
        f"{len(worst)} of the {counted(wrong, 'mistake')}, the most confident first" if wrong else "the largest errors"
    )
    sheet.caption = (
        f"These are {which}. After each come the training photos that are most like it to the network, above their "
        "labels. Look for a wrong label among them, and for a likeness that is only in the background. If none is "
        "much like it, add photos of its kind."
    )
    return sheet


@styled
def near_duplicates(model: Model, train: Split, test: Split) -> Sheet:
    """Test photos that repeat a training photo, and so flatter the score."""
    _check(model)
    pairs = duplicate_photos(model, test.inputs, train.inputs)
    if not pairs:
        sheet = Sheet(30, caption="A copy of a training photo, even if resized or mirrored, would flatter the score.")
        sheet.write(MARGIN, 15, f"None of the {counted(len(test), 'test photo')} nearly repeats a training photo.")
        return sheet
    rows = []
    for split, places in ((test, [each.test for each in pairs]), (train, [each.train for each in pairs])):
        shown = np.array(places[:ACROSS])
        labels = _names(split, shown)
        rows.append((_tiles(model, split.inputs[shown]), labels))
    sheet = sheet_of([[Panel("Test photos, each above the training photo that it repeats", Strips(_SIZE, *rows))]])
    sheet.caption = (
        f"Near-duplicates of a training photo are {len(pairs):,} of the {counted(len(test), 'test photo')}, and they "
        "flatter the score. Keep the copies of a photo, and the shots of one scene, on one side of the split. Under "
        "each is its file's name, or else its position in its split."
    )
    return sheet


def _check(model: Model) -> None:
    if not takes_photos(model):
        raise NothingToDraw("This figure is for photographs, and a backbone or a convolutional network.")


def _evaluated(model: Model, samples: Split, evaluation: Metrics | None, most: int) -> tuple[Split, Metrics, Array]:
    """With the positions of the worst answers."""
    _check(model)
    samples = samples.for_task(model.task)
    evaluation = evaluation or model.evaluate(samples)
    return samples, evaluation, worst_samples(model, samples.inputs, evaluation, most)


def _half_row(strip: tuple[Array, list[str]]) -> Strips:
    return Strips((ROOM / 2 - INDEX_WIDTH) / (1 + _NEIGHBOURS), strip)


def _names(samples: Split, positions: Array) -> list[str]:
    heading, names = origins(samples, positions)
    return [fitted(name if heading == "file" else f"{heading or 'photo'} {name}", _SIZE, 7) for name in names]


def _texts(model: Model, labels: Any, prefix: str = "") -> list[str]:
    return [fitted(prefix + model.task.answer_text(each), _SIZE - 8, 7) for each in labels]


def _tiles(model: Model, photos: Array) -> Array:
    return sample_tiles(photos, model.sample_shape, photos)


def _lit(tiles: Array, maps: Array) -> Array:
    """In orange on the photo in pale grey, so that it shows as well on a dark subject as on a light one."""
    heat = np.clip(_GAIN * resized(maps, tiles.shape[1:3]), 0, _OPACITY)[..., None]
    grey = 90 + 0.6 * tiles[..., :3].mean(axis=3, keepdims=True)
    lit = tiles.copy()
    lit[..., :3] = (1 - heat) * grey + heat * 255 * np.array(to_rgb(ORANGE))
    return lit
