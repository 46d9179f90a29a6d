"""Images stored with negative pixels are damaged exactly as the same images from 0 to 1 are."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn

RANGES = [(-1, 1), (-0.42, 2.82), (-80, 0)]


def stored_in(digits, low, high):
    splits = (gn.Split(low + (high - low) / 255 * each.inputs, each.labels) for each in (digits.train, digits.test))
    return gn.Dataset(*splits)


@pytest.mark.parametrize(("low", "high"), RANGES)
def test_corruptions_follow_the_range(digits, tmp_path, low, high):
    unit, signed = stored_in(digits, 0, 1), stored_in(digits, low, high)
    gn.fit([gn.Dense()], signed, steps=1).save(tmp_path / "model")
    plain, model = gn.fit([gn.Dense()], unit, steps=1), gn.load(tmp_path / "model")
    for corruption in (each() for each in gn.battery.BATTERY):
        found = model.stressed(signed.test, corruption).inputs
        expected = plain.stressed(unit.test, corruption).inputs
        assert_allclose((found - low) / (high - low), expected, atol=1e-5, err_msg=str(corruption))
    changed = model.stressed(signed.test, gn.Noise(10)).inputs != signed.test.inputs.astype(np.float32)
    assert_array_equal(changed.sum(axis=(1, 2)), 78)


@pytest.mark.parametrize(("low", "high"), RANGES)
def test_epsilon_is_a_share_of_the_range(digits, low, high):
    data = stored_in(digits, low, high)
    model = gn.fit([gn.Dense()], data, steps=50, lr=0.003)
    for attack in (gn.FGSM(0.1), gn.PGD(0.1, 10)):
        moved = model.stressed(data.test, attack, transfer=True).inputs
        assert np.abs(moved - data.test.inputs).max() == pytest.approx(0.1 * (high - low), rel=1e-4)
        assert (moved.min(), moved.max()) == pytest.approx((low, high), abs=1e-4)
        assert model.evaluate(data.test, under=attack).accuracy < model.evaluate(data.test).accuracy


@pytest.mark.parametrize("keys", [{}, {"fresh_noise": True}, {"fresh_noise": True, "flip": True}], ids=str)
def test_training_batches_span_the_range(digits, keys):
    data = stored_in(digits, -1, 1)
    blank = gn.Dataset(gn.Split(np.where(data.train.inputs > 0.99, 1.0, -1.0), data.train.labels), data.test)

    def first_batch(**more):
        batch = next(gn.Trainer(gn.load_recipe("mlp").with_keys({"steps": 1, **keys, **more}), blank)._batches())
        return batch.source.values[batch.indices]

    noisy = first_batch(noise=100)
    assert (noisy.min(), noisy.mean(), noisy.max()) == pytest.approx((-1, 0, 1), abs=0.02)
    clean, attacked = first_batch(noise=10), first_batch(noise=10, adversarial=0.1)
    assert np.abs(attacked - clean.reshape(attacked.shape)).max() == pytest.approx(0.2, rel=1e-4)
    assert attacked.min() == -1


def test_the_range_and_the_background_are_checked(digits):
    data = stored_in(digits, -1, 1)
    model = gn.fit([gn.Dense()], data, steps=1)
    with pytest.raises(gn.InputError, match="scale of -1 to 1"):
        model.predict(digits.test.inputs)
    with pytest.raises(gn.InputError, match="light ground"):
        model.predict(-data.test.inputs.reshape(-1, 784))
