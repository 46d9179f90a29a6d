import numpy as np
import pytest

import glassnet as gn
from glassnet.analysis import layer_map as maps
from glassnet.analysis.layer_map import layer_map


@pytest.fixture(scope="module")
def model(mnist):
    return gn.fit("relu-100", mnist, steps=1500, eval_every=0)


def neighbours_agree(places, labels):
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    return np.mean(labels[np.argsort(distances, axis=1)[:, 1:6]] == labels[:, None])


@pytest.mark.parametrize(("landmarks", "width"), [(1500, 1024), (400, 80)])
def test_classes_come_apart_layer_by_layer(model, mnist, monkeypatch, landmarks, width):
    monkeypatch.setattr(maps, "MOST_LANDMARKS", landmarks)
    monkeypatch.setattr(maps, "MOST_WIDTH", width)
    samples = mnist.test.some(800)
    pixels, hidden, logits = (
        neighbours_agree(layer_map(model, samples.inputs, at), samples.labels) for at in (None, 1, 2)
    )
    assert 0.35 < pixels < hidden < logits and logits > 0.8


@pytest.mark.parametrize("chosen", [[0], [0, 0, 0], [0, 1], [0, 0, 1], range(40)])
def test_any_samples_get_the_same_map_each_time(model, mnist, chosen):
    first, second = (layer_map(model, mnist.test.inputs[list(chosen)], 1) for _ in range(2))
    assert first.shape == (len(chosen), 2) and np.abs(first).max() <= 1 and (first == second).all()
