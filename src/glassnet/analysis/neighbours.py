"""The training photos that a model finds most like others, and the test photos that nearly repeat one."""

from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from glassnet.analysis.images import as_images
from glassnet.analysis.responses import slice_size
from glassnet.compute import Array
from glassnet.model.features import has_backbone
from glassnet.model.model import Model

# The similarity of a near-duplicate's features, times that of its thumbnail. Either alone is high for many other pairs.
DUPLICATE = 0.7
DUPLICATE_FROM_SCRATCH = 0.85  # With no backbone, most photos of a class have much the same features.
_THUMBNAIL = 8, 8


class Neighbours(NamedTuple):
    positions: Array  # (n, count), among the training photos, the nearest first.
    similarities: Array  # The cosine of the angle between their features.


class Duplicate(NamedTuple):
    test: int
    train: int
    similarity: float


def nearest_photos(model: Model, photos: Any, train: Any, count: int = 5) -> Neighbours:
    """By the inputs of the model's last layer, measured from their mean over the training photos."""
    known, asked = _features(model, train), _features(model, photos)
    centre, size = known.mean(axis=0), slice_size(len(known))
    known, asked = _unit_rows(known - centre), _unit_rows(asked - centre)
    slices = (asked[start : start + size] @ known.T for start in range(0, len(asked), size))
    positions = np.vstack([np.argsort(-each, axis=1, kind="stable")[:, :count] for each in slices])
    return Neighbours(positions, np.einsum("nf,nkf->nk", asked, known[positions]))


def duplicate_photos(model: Model, test: Any, train: Any) -> list[Duplicate]:
    """Test photos that are a training photo again, perhaps resized, trimmed or mirrored. The most alike are first."""
    positions, similarities = (each[:, 0] for each in nearest_photos(model, test, train, count=1))
    least = DUPLICATE if model.encoder.is_pretrained or has_backbone(model.network) else DUPLICATE_FROM_SCRATCH
    pairs = [
        Duplicate(place, int(positions[place]), float(similarities[place]))
        for place in np.argsort(-similarities, kind="stable").tolist()
        if similarities[place] >= least
    ]
    return [each for each in pairs if each.similarity * _likeness(model, test[each.test], train[each.train]) >= least]


def _features(model: Model, photos: Any) -> Array:
    return model.output(photos, -min(2, len(model.network.bound_layers))).reshape(len(photos), -1)


def _unit_rows(rows: Array) -> Array:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)


def _likeness(model: Model, first: Array, second: Array) -> float:
    """The correlation of two photos' grey thumbnails, with one mirrored if that fits better."""
    images = as_images(np.stack([first, second]), model.sample_shape)
    greys = np.einsum("nhwc->nhw", images, dtype=np.float32)  # Far quicker than a mean over so short an axis.
    a, b = (np.asarray(Image.fromarray(each).resize(_THUMBNAIL, Image.Resampling.BILINEAR)) for each in greys)
    rows = np.stack([a, b, b[:, ::-1]]).reshape(3, -1)
    rows = _unit_rows(rows - rows.mean(axis=1, keepdims=True))
    return float((rows[1:] @ rows[0]).max())
