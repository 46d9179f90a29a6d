import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn

HEIGHT, WIDTH = 31, 45
DOWN, ACROSS = np.indices((HEIGHT, WIDTH))
# Two channels that hold each pixel's own place. Interpolation is exact on them, so they show where it was read from.
PLACES = np.broadcast_to(np.stack([ACROSS, DOWN], axis=-1), (400, HEIGHT, WIDTH, 2))


def linear_maps(**changes):
    read = gn.Augmentation(**changes)(PLACES)
    assert_allclose(read[:, 15, 22], [[22, 15]] * 400, atol=1e-4)
    return np.stack([read[:, 15, 27] - read[:, 15, 22], read[:, 20, 22] - read[:, 15, 22]], axis=-1) / 5


def assert_uniform(values, reach):
    assert_allclose(np.quantile(values, [0, 0.25, 0.5, 0.75, 1]) / reach, [-1, -0.5, 0, 0.5, 1], atol=0.13)
    assert np.abs(values).max() < reach * 1.001


def test_no_change_changes_nothing():
    assert_array_equal(gn.Augmentation()(PLACES), PLACES)


def test_a_shift_moves_whole_pixels_and_brings_in_zeros():
    image = np.random.default_rng(0).random((7, 9)).astype(np.float32)
    possible = {np.pad(image, 2)[y : y + 7, x : x + 9].tobytes() for y, x in np.ndindex(5, 5)}
    assert {each.tobytes() for each in gn.Augmentation(shift=2)([image] * 400)} == possible


@pytest.mark.parametrize("degrees", [20, 180])
def test_rotation(degrees):
    maps = linear_maps(rotation=degrees)
    assert_allclose(maps @ maps.transpose(0, 2, 1), [np.eye(2)] * 400, atol=2e-4)
    assert_uniform(np.degrees(np.arctan2(maps[:, 1, 0], maps[:, 0, 0])), degrees)


def test_scale_and_shear():
    scaled, sheared = linear_maps(scale=0.2), linear_maps(shear=0.3)
    for axis in range(2):
        assert_uniform(1 / scaled[:, axis, axis] - 1, 0.2)
    assert_uniform(sheared[:, 0, 1], 0.3)
    assert_allclose(np.linalg.det(sheared), 1, atol=1e-4)


def test_elastic_distortion_is_smooth_and_as_strong_as_asked():
    moved = (gn.Augmentation(elastic=1.5)(PLACES) - PLACES)[:, 7:-7, 7:-7]
    assert (moved.mean(), moved.std()) == pytest.approx((0, 1.5), abs=0.1)
    assert np.diff(moved, axis=2).std() < 0.25
    assert abs(np.corrcoef(moved[..., 0].ravel(), moved[..., 1].ravel())[0, 1]) < 0.06


def test_flip_and_erase_each_take_half_of_the_images():
    flipped = gn.Augmentation(flip=True)(PLACES)
    is_mirrored = (flipped == PLACES[:, :, ::-1]).all(axis=(1, 2, 3))
    assert is_mirrored.mean() == pytest.approx(0.5, abs=0.08) and (flipped[~is_mirrored] == PLACES[0]).all()
    blanks = (gn.Augmentation(erase=0.5)(np.ones((400, 20, 20))) == 0).sum(axis=(1, 2))
    assert ((blanks > 0).mean(), blanks.max()) == pytest.approx((0.5, 100), abs=0.08)


def test_it_is_seeded_and_the_same_on_any_threads(digits):
    change, images = gn.Augmentation(2, 10, 0.1, 0.1, 1), digits.train.inputs
    with gn.threads(1):
        alone = change(images, seed=3)
    assert_array_equal(change(images, seed=3), alone)
    assert not np.array_equal(change(images, seed=4), alone)


def test_each_batch_is_drawn_afresh_and_scores_are_on_unchanged_images(digits):
    keys = {"optimizer": gn.SGD(1e-12), "batch_size": 2000, "steps": 3, "eval_on": "train"}
    plain, changed = (gn.fit([gn.Dense()], digits, shift=shift, **keys).history for shift in (0, 3))
    assert np.ptp(plain["batch_loss"][1]) < 1e-5 and np.abs(np.diff(changed["batch_loss"][1])).min() > 1e-4
    assert_allclose(changed["train_loss"][1], plain["train_loss"][1], rtol=1e-6)


def test_rows_that_are_not_images_are_refused():
    with pytest.raises(gn.InputError, match="needs images"):
        gn.Augmentation(shift=1)(np.zeros((3, 784)))
