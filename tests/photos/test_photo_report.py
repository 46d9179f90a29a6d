"""Where a network looked, the photos nearest to a mistake, and copies across the split."""

import re
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image, ImageOps

import glassnet as gn
from glassnet import interop
from glassnet.analysis.attribution import integrated_gradients
from glassnet.analysis.feature_cache import with_feature_cache
from glassnet.analysis.neighbours import duplicate_photos, nearest_photos
from glassnet.analysis.saliency import saliency_maps


@pytest.fixture(autouse=True)
def eager():
    with gn.eager():
        yield


def test_grad_cam_lights_what_spoke_for_the_answer():
    """One filter finds red and one blue. Each is a class's only evidence."""
    network = gn.Network([gn.Conv(2, size=1), gn.ReLU(), gn.GlobalAvgPool(), gn.Dense(2)], (4, 4, 3))
    network.parameters = {"W1": np.eye(3)[None, None][..., [0, 2]], "W2": np.eye(2)}
    photos = np.zeros((2, 4, 4, 3))
    photos[:, 0, 1, 0], photos[:, 3, 2, 2] = [1, 0.5], [0.5, 1]
    found = saliency_maps(gn.Model(network, ["red", "blue"]), photos)
    assert np.argwhere(found.maps).tolist() == [[0, 0, 1], [1, 3, 2]] and not found.is_attention


def test_attention_is_the_class_tokens_in_the_last_block(dinov2):
    model, photo = interop.from_pretrained(dinov2), np.random.default_rng(0).integers(0, 256, (28, 28, 3))
    last = max(place for place, bound in enumerate(model.network.bound_layers) if bound.layer.kind == "attention")
    Q, K, _ = model.output(photo, last - 1)[0].reshape(17, 3, 2, 4).swapaxes(0, 1)
    shares = gn.softmax(np.einsum("hd,nhd->hn", Q[0], K) / 2).mean(axis=0)[1:]
    assert_allclose(saliency_maps(model, photo).maps[0].ravel(), shares / shares.max(), atol=1e-5)


def test_a_dark_object_on_white_gets_the_attribution():
    model, image = gn.Model(gn.Network([gn.Dense(2)], (6, 6)), ["a", "b"]), np.ones((6, 6))
    image[2:4, 2:4] = 0
    assert np.array_equal(integrated_gradients(model, image).values != 0, image == 0)


def test_the_report_finds_a_copy_and_a_wrong_label(photos, dinov2, tmp_path):
    train, test = shutil.copytree(photos, tmp_path / "data" / "train"), tmp_path / "data" / "test"
    (test / "blue").mkdir(parents=True)
    ImageOps.scale(Image.open(train / "red" / "red07.jpg"), 0.8).save(test / "blue" / "copy.png")
    Image.new("RGB", (99, 99), "blue").save(test / "blue" / "plain.png")
    run = gn.train(tmp_path / "data", out=tmp_path / "run", backbone=str(dinov2), steps=20, lr=0.02, weight_decay=0.01)
    data = run.dataset
    assert [pair[:2] for pair in duplicate_photos(run.head, data.test.inputs, data.train.inputs)] == [(0, 15 + 7)]
    assert nearest_photos(run.model, data.train.inputs[:3], data.train.inputs).positions[:, 0].tolist() == [0, 1, 2]
    page = gn.write_report(run.folder).read_text("utf-8")
    assert all(f'<section id="{name}">' in page for name in ("saliency", "nearest_to_mistakes", "near_duplicates"))
    assert re.search(r"Frozen: \d+ layers", page) and "of them frozen" in page and str(tmp_path) not in page
    assert "Copies of training photos" in page and "blue taken for red" in page and 'id="filters"' not in page


@pytest.mark.parametrize("middle", [[gn.GlobalAvgPool()], [gn.Dense(5), gn.ReLU()]])
def test_a_feature_cache_changes_no_answer_and_sees_each_photo_once(middle, monkeypatch):
    model = gn.Model(gn.Network([gn.Conv(2), gn.ReLU(), *middle, gn.Dense(3)], (40, 40, 3)), [0, 1, 2])
    photos, cached = np.random.default_rng(0).random((4, 40, 40, 3), np.float32), with_feature_cache(model)
    for position, expected in enumerate(model.outputs(photos)):
        assert_allclose(cached.output(photos, position), expected, atol=1e-5)
    P, loss = model.probabilities(photos), model.evaluate(photos, [0, 1, 2, 0]).loss
    monkeypatch.setattr(gn.Conv, "forward", None)
    assert_allclose(cached.probabilities(photos[1:3]), P[1:3], atol=1e-5)
    assert cached.evaluate(photos, [0, 1, 2, 0]).loss == pytest.approx(loss, 1e-5)


def test_an_imported_resnet_has_a_report(resnet, tmp_path):
    run = interop.save_run(interop.from_pretrained(resnet), None, tmp_path / "run")
    assert '<section id="filters">' in gn.write_report(run).read_text("utf-8")
