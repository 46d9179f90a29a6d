import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn
from glassnet.compute import Rows
from glassnet.data.scaling import Scaling
from glassnet.nn.numerical import central_differences
from glassnet.perturb import objectives
from glassnet.perturb.attacker import Attacker
from glassnet.perturb.gradient_search import apgd
from glassnet.perturb.square_search import square
from glassnet.studies.conditions import conditions

SHAPE = 5, 6, 3


@pytest.fixture(autouse=True)
def few_queries(monkeypatch):
    monkeypatch.setattr("glassnet.perturb.attacks.QUERIES", 200)


def linear(classes, count=4):
    """A model, and mid-grey colour images with its own answers as their labels."""
    network = gn.Network([gn.Dense(classes)], SHAPE)
    network.parameters["W1"] -= network.parameters["W1"].mean(axis=0)
    model = gn.Model(network, np.arange(classes), Scaling(1, is_pixels=True))
    images = np.random.default_rng(0).uniform(0.3, 0.7, (count, *SHAPE)).astype(np.float32)
    return model, gn.Split(images, model.predict(images))


def distances(model, samples, norm):
    """The least ε that flips each sample of a linear model."""
    W, (Z,) = model.parameters["W1"], model.outputs(samples.inputs)
    gaps = Z.max(axis=1, keepdims=True) - Z
    slopes = np.linalg.norm(W.T[None] - W.T[samples.labels][:, None], 1 if norm == "linf" else 2, axis=-1)
    return np.where(gaps > 0, gaps / np.maximum(slopes, 1e-9), np.inf).min(axis=1)


@pytest.mark.parametrize(("classes", "norm"), [(2, "l2"), (3, "linf"), (6, "l2")])
def test_it_flips_exactly_the_samples_of_a_linear_model_that_can_be_flipped(classes, norm):
    model, samples = linear(classes, 24)
    needed = distances(model, samples, norm)
    epsilon = float(np.median(needed))
    moved = model.stressed(samples, gn.AutoAttack(epsilon, norm=norm)).inputs
    assert_array_equal(model.predict(moved) == samples.labels, needed > epsilon)
    sizes = np.linalg.norm((moved - samples.inputs).reshape(24, -1), np.inf if norm == "linf" else 2, axis=1)
    assert sizes.max() == pytest.approx(epsilon, rel=1e-4)


@pytest.mark.parametrize("norm", ["linf", "l2"])
@pytest.mark.parametrize(
    ("search", "share"), [(apgd, 0.999), (lambda attacker, key: square(attacker, key, range(500)), 0.5)]
)
def test_each_search_alone_nears_the_worst_point(search, share, norm):
    model, samples = linear(2)
    attacker, sign = Attacker(model.network, norm, False, 4), 1 - 2 * samples.labels
    attacker.load(Rows(samples.inputs), range(4), samples.labels, 0.1)
    search(attacker, 0)
    gained = sign * np.diff(attacker.logits("adversarial") - attacker.logits("clean"))[:, 0]
    most = 0.1 * np.linalg.norm(np.diff(model.parameters["W1"])[:, 0], 1 if norm == "linf" else 2)
    assert (share * most < gained).all() and (gained < 1.001 * most).all()


@pytest.mark.parametrize("kind", [gn.FGSM, gn.PGD])
def test_in_l2_the_simple_attacks_follow_the_gradient(kind):
    model, samples = linear(2)
    towards = np.diff(model.parameters["W1"])[:, 0] * (1 - 2 * samples.labels[:, None])
    moved = model.stressed(samples, kind(0.2, norm="l2"), transfer=True).inputs - samples.inputs
    assert_allclose(moved.reshape(4, -1), 0.2 * towards / np.linalg.norm(towards[0]), atol=0.01)


class Rounding(gn.Layer):
    """Its gradient is 0 wherever it has one."""

    @gn.compiled
    def forward(self, X):
        return np.floor(2 * X)

    @gn.compiled
    def backward(self, dY):
        return 0 * dY


def test_a_masked_gradient_stops_pgd_but_not_auto():
    network = gn.Network([Rounding(), gn.Dense(2)], (4, 4))
    network.parameters.update({"W1": np.tile([0.0, 1.0], (16, 1)), "b1": [14.5, 0]})
    model, samples = gn.Model(network, [0, 1], Scaling(1, is_pixels=True)), gn.Split(np.full((4, 4, 4), 0.45), [0] * 4)
    assert [model.evaluate(samples, under=each(0.1)).accuracy for each in (gn.PGD, gn.AutoAttack)] == [1, 0]


@pytest.mark.parametrize("attack", [gn.AutoAttack(0.008), gn.PGD(0.008, 3, restarts=2)], ids=repr)
def test_a_sample_gets_the_same_attack_in_any_batch(attack):
    model, samples = linear(3, 24)
    together = model.stressed(samples, attack).inputs
    assert 0 < (model.predict(together) == samples.labels).mean() < 1
    assert_array_equal(model.stressed(samples[::-4], attack).inputs, together[::-4])


@pytest.mark.parametrize("classes", [2, 3, 6])
def test_the_objectives_and_their_gradients(classes):
    Z, (T, target) = np.random.default_rng(0).normal(size=(1, classes)), np.eye(classes)[:2, None]
    for objective in (lambda: objectives.soft_margin(Z, T), lambda: objectives.targeted_dlr(Z, T, target)):
        assert_allclose(objective()[1], central_differences(lambda f=objective: f()[0].item(), Z), atol=1e-6)
    z = np.sort(Z[0])[::-1]
    spread = z[0] - (z[2] + z[3]) / 2 if classes > 3 else 1
    assert objectives.targeted_dlr(Z, T, target)[0].item() == pytest.approx((Z[0, 1] - Z[0, 0]) / spread)
    assert np.logaddexp(0, objectives.soft_margin(Z, T)[0].item()) == pytest.approx(gn.cross_entropy(gn.softmax(Z), 0))


def test_only_a_length_may_pass_the_range():
    assert gn.AutoAttack(2, norm="l2").epsilon == 2
    with pytest.raises(gn.InputError, match="norm"):
        gn.AutoAttack(0.1, norm="l1")


def test_a_study_takes_it_by_its_short_name():
    assert list(conditions({"attacks": ["auto:0.1"]}).values()) == [None, gn.AutoAttack(0.1)]
