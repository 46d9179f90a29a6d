"""A flat map of samples as one layer sees them. Samples that are neighbours in the layer's output lie together.

It is a neighbour embedding, like UMAP and t-SNE: each point is pulled towards its neighbours, and pushed from random
others. So groups on the map mean something, and the distances between groups very little. Labels play no part.
"""

from typing import Any

import numpy as np

from glassnet.analysis.responses import sliced_outputs
from glassnet.compute import Array
from glassnet.model.model import Model
from glassnet.seeds import stream

MOST_LANDMARKS = 1500  # Only so many samples are laid out. Each of the others goes among its nearest ones.
MOST_WIDTH = 1024
NEIGHBOURS, NEGATIVE_SAMPLES, ROUNDS = 10, 8, 150
_SLICE = 1000


def layer_map(model: Model, inputs: Any, position: int | None) -> Array:
    """(n, 2) coordinates within ±1, for the output of `network.bound_layers[position]`, or with None for the inputs."""
    if model.encoder.is_pretrained and position is not None:  # A slice of so few features would be of many photos.
        return flat_map(_sketched(model.output(inputs, position)))
    return flat_map(np.concatenate([_sketched(outputs) for outputs in sliced_outputs(model, inputs, position)]))


def flat_map(points: Array) -> Array:
    """(n, 2) coordinates within ±1, for any rows of numbers."""
    points = points - points.mean(axis=0)
    if not points.any():
        return np.zeros((len(points), 2))
    points /= np.abs(points).max()
    chosen, others = np.split(stream(0, "landmarks").permutation(len(points)), [MOST_LANDMARKS])
    landmarks, places = points[chosen], np.empty(len(points), np.complex64)  # A place is x + iy.
    places[chosen] = _laid_out(landmarks)
    for start in range(0, len(others), _SLICE):
        part = others[start : start + _SLICE]
        nearest, squares = _nearest(points[part], landmarks, 4)
        weights = (squares.min(axis=1, keepdims=True) / squares) ** 4
        places[part] = np.average(places[chosen][nearest], axis=1, weights=weights)
    flat = np.column_stack([places.real, places.imag]).astype(float)
    flat -= (flat.min(axis=0) + flat.max(axis=0)) / 2
    return flat / (np.abs(flat).max() or 1)


def _sketched(outputs: Array) -> Array:
    """Adding up a wide layer's numbers in groups, with random signs, nearly keeps the distances between samples."""
    rows = outputs.reshape(len(outputs), -1).astype(np.float32)
    width = rows.shape[1]
    if width <= MOST_WIDTH:
        return rows
    rows *= stream(0, "signs").choice(np.array([-1, 1], np.float32), width)
    return np.add.reduceat(rows, np.arange(MOST_WIDTH) * width // MOST_WIDTH, axis=1)


def _nearest(points: Array, among: Array, count: int) -> tuple[Array, Array]:
    """The indices of each point's nearest, in no order, and their squared distances."""
    squares = (points**2).sum(axis=1)[:, None] - 2 * (points @ among.T) + (among**2).sum(axis=1)
    nearest = np.argpartition(squares, count - 1, axis=1)[:, :count]
    return nearest, np.maximum(np.take_along_axis(squares, nearest, 1), 1e-12)


def _principal_plane(points: Array, rng: np.random.Generator) -> Array:
    """Roughly the first two principal components, by power iteration."""
    directions = rng.standard_normal((points.shape[1], 2), np.float32)
    for _ in range(6):
        directions = np.linalg.qr(points.T @ (points @ directions))[0]
    flat = points @ directions
    return flat[:, 0] + 1j * flat[:, -1]


def _laid_out(points: Array) -> Array:
    rng, count = stream(0, "layout"), len(points)
    places = _principal_plane(points, rng)
    places *= 4 / (places.std() or 1)
    places += rng.normal(0, 0.01, count) + 1j * rng.normal(0, 0.01, count)  # Equal samples must be able to part.
    neighbours = _nearest(points, points, min(NEIGHBOURS + 1, count))[0].T.copy()  # A point is its own nearest.
    for rate in np.linspace(1, 0, ROUNDS, endpoint=False).tolist():
        towards = places[neighbours] - places
        pulls = towards / (1 + np.abs(towards) ** 2)
        away = places - places[rng.integers(count, size=(NEGATIVE_SAMPLES, count))]
        squares = np.abs(away) ** 2
        pushes = away / ((0.1 + squares) * (1 + squares))
        forces = pulls.sum(axis=0) + 4 * pushes.sum(axis=0)
        np.subtract.at(forces, neighbours.ravel(), pulls.ravel())  # A pull moves both its ends.
        places += 0.3 * rate * forces
    return places
