import json
from itertools import pairwise

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn
from glassnet.cli import app
from glassnet.model.registry import parse
from glassnet.perturb import battery
from glassnet.seeds import stream


@pytest.mark.parametrize(
    ("percent", "shape", "count"),
    [
        (25, (28, 28), 196),
        (1, (28, 28), 7),
        (29, (10, 10), 29),
        (100, (3, 5), 15),
        (0.1, (28, 28), 0),
        (10, (784,), 78),
    ],
)
def test_noise_replaces_exactly_its_share(percent, shape, count):
    noisy = gn.Noise(percent)(np.full((300, *shape), -1, np.float32), high=1)
    assert set((noisy >= 0).reshape(300, -1).sum(axis=1)) == {count}


def test_noise_is_uniform_in_place_and_value():
    noisy = gn.Noise(25)(np.zeros((8000, 28, 28), np.uint8))
    assert_allclose((noisy > 0).mean(axis=0), 0.25 * 255 / 256, atol=0.025)
    assert_allclose(np.bincount(noisy.ravel())[1:], 8000 * 196 / 256, rtol=0.06)
    assert abs(np.corrcoef(noisy[:-1].ravel(), noisy[1:].ravel())[0, 1]) < 0.002
    assert gn.Noise(100)(np.zeros((50, 8, 8), np.uint8), high=16).max() == 16


def test_in_colour_all_of_a_pixels_channels_are_replaced():
    noisy = gn.Noise(50)(np.full((200, 6, 7, 3), -1, np.float32), high=1)
    assert_array_equal((noisy >= 0).sum(axis=3) % 3, 0)
    assert (noisy >= 0).sum() == 200 * 21 * 3 and abs(np.corrcoef(noisy[noisy >= 0].reshape(-1, 3).T)[0, 1]) < 0.05


@pytest.mark.parametrize(
    "corruption", [gn.Noise(10), battery.GaussianNoise(), battery.Occlusion(), battery.Rotation()], ids=repr
)
def test_damage_is_a_function_of_seed_split_and_index(digits, corruption):
    images = digits.test.inputs.copy()
    whole = corruption(images)
    assert_array_equal(images, digits.test.inputs)
    assert_array_equal(corruption(images[:260]), whole[:260])
    for other in (corruption(images, seed=1), corruption(images, split="train")):
        assert (other != whole).any(axis=(1, 2)).mean() > 0.8


@pytest.mark.parametrize("kind", battery.BATTERY)
def test_each_severity_does_more_than_the_last(digits, kind):
    images = digits.test.inputs
    changes = [np.abs(kind(severity)(images).astype(int) - images).mean() for severity in range(1, 6)]
    assert all(0 < less < more for less, more in pairwise(changes))
    colour = np.random.default_rng(0).random((3, 9, 14, 3))
    damaged = kind()(colour, high=1)
    assert damaged.shape == colour.shape and 0 <= damaged.min() <= damaged.max() <= 1


@pytest.mark.parametrize("kind", [battery.GaussianNoise, battery.Rotation])
def test_the_number_of_threads_changes_nothing(digits, kind):
    with gn.threads(1):
        alone = kind()(digits.train.inputs)
    with gn.threads(3):
        assert_array_equal(kind()(digits.train.inputs), alone)


def test_a_warp_draws_each_block_as_a_new_augmentation_would(digits):
    images = digits.train.inputs[:1000] / np.float32(255)
    seed = int(stream(0, "test Shift", 750).integers(2**62))
    assert_array_equal(battery.Shift(2)(images, high=1)[750:], gn.Augmentation(shift=2)(images[750:], seed))


def test_corruptions_worked_out_on_paper():
    dot = np.zeros((1, 28, 28), np.uint8)
    dot[0, 14, 14] = 250
    assert battery.Thickness(2)(dot)[0, 13:16, 13:16].tolist() == [[0, 250, 0], [250, 250, 250], [0, 250, 0]]
    assert battery.Blur(1)(dot)[0, 14, 14] == round(250 / (2 * np.pi))
    assert battery.Contrast(2)(dot)[0, 14, 14] == 100
    assert_array_equal(battery.Inversion(5)(dot), 255 - dot)
    assert (battery.Occlusion(4)(dot * 0 + 9) == 0).sum() == 14 * 14
    grey = np.full((200, 28, 28), 128, np.uint8)
    assert [(battery.SaltAndPepper(4)(grey) == value).mean() for value in (0, 255)] == pytest.approx(
        [0.1, 0.1], abs=0.005
    )
    assert battery.GaussianNoise(1)(grey).std() == pytest.approx(25.5, abs=0.3)


def test_names():
    assert parse("salt-and-pepper:2", gn.Corruption) == battery.SaltAndPepper(2)
    with pytest.raises(gn.InputError, match="from 1 to 5"):
        parse("blur:6", gn.Corruption)


def test_training_noise_is_the_same_in_every_epoch_unless_it_is_fresh(digits):
    keys = {"optimizer": gn.SGD(1e-12), "batch_size": 2000, "epochs": 3}
    clean, fixed, fresh = (
        gn.fit([gn.Dense()], digits, **keys, **more).history["batch_loss"][1]
        for more in ({}, {"noise": 20}, {"noise": 20, "fresh_noise": True})
    )
    assert np.ptp(fixed) < 1e-5 and abs(fixed[0] - clean[0]) > 0.01
    assert np.abs(np.diff(fresh)).min() > 1e-4 and abs(fresh[0] - clean[0]) > 0.01


def test_train_and_evaluate_use_the_same_noise(idx_folder, tmp_path, monkeypatch):
    def glassnet(*arguments):
        return json.loads(CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False).stdout)

    monkeypatch.chdir(tmp_path)
    trained = glassnet("train", idx_folder, "--noise", 20, "--steps", 50, "--seed", 3, "--out", "r", "--no-report")
    assert glassnet("evaluate", "r")["accuracy"] == trained["test_accuracy"]
    assert glassnet("evaluate", "r", "--noise", 20)["accuracy"] == trained["noisy_test_accuracy"]
    assert glassnet("evaluate", "r", "--corruption", "inversion:5")["accuracy"] < 0.2
    assert glassnet("evaluate", "r", "--attack", "pgd", "--epsilon", 0.3, "--restarts", 2)["accuracy"] < 0.05
    both = glassnet("evaluate", "r", "--attack", "fgsm", "--certify", "--epsilon", 0.002)
    assert 0 < both["certified_accuracy"] < both["accuracy"] < trained["test_accuracy"]


def test_noise_matches_the_published_table(mnist):
    for level, expected in ((0, [96.4, 92.7, 70.1]), (25, [94.4, 93.7, 91.5])):
        model = gn.fit("relu-100", mnist, noise=level, eval_every=0)
        found = [100 * model.evaluate(mnist.test, under=gn.Noise(percent)).accuracy for percent in (0, 10, 25)]
        assert (np.abs(np.subtract(found, expected)) < [0.5, 2, 7 if level == 0 else 1]).all()


def test_blur_is_scipys():
    from scipy.ndimage import gaussian_filter

    images = np.random.default_rng(0).random((3, 28, 35, 3), np.float32)
    expected = gaussian_filter(images, 2, mode="nearest", axes=(1, 2))
    np.testing.assert_allclose(gn.battery.Blur(3)(images, high=1), expected, atol=1e-6)
