import numpy as np
import pytest
from numpy.testing import assert_allclose

import glassnet as gn
from glassnet.nn.schedules import SCHEDULES

GOOD = [0.1, 0.05, 0.6, 0, 0.05, 0.1, 0, 0.1, 0, 0]
BAD = [0.1, 0.05, 0.1, 0, 0.05, 0.1, 0, 0.6, 0, 0]


@pytest.mark.parametrize("t", [2, [2], np.eye(10)[2]])
@pytest.mark.parametrize(("y", "squared", "entropy"), [(GOOD, 0.0975, 0.5108), (BAD, 0.5975, 2.3026)])
def test_losses_worked_out_on_paper(y, t, squared, entropy):
    assert gn.squared_error(y, t) == pytest.approx(squared)
    assert gn.cross_entropy(y, t) == pytest.approx(entropy, abs=5e-5)


@pytest.mark.parametrize("t", [[2, 2], [[2], [2]], np.eye(10)[[2, 2]]])
def test_a_batch_gives_the_mean(t):
    assert gn.squared_error([GOOD, BAD], t) == pytest.approx(0.3475)
    assert gn.cross_entropy([GOOD, BAD], t) == pytest.approx(1.4067, abs=5e-5)


def test_softmax_and_sigmoid():
    assert_allclose(gn.softmax(np.log([1, 3])), [0.25, 0.75])
    assert_allclose(gn.softmax([[0, 0], [1e4, -1e4]]), [[0.5, 0.5], [1, 0]])
    assert_allclose(gn.sigmoid([-1000, 0, np.log(3), 1000]), [0, 0.5, 0.75, 1])
    assert gn.sigmoid(0) == 0.5


def test_a_probability_of_zero_has_a_finite_loss():
    assert 50 < gn.cross_entropy(GOOD, 3) < np.inf


@pytest.mark.parametrize("t", [10, -1, 2.5, [1, 2], np.ones(10)])
def test_bad_targets_are_refused(t):
    with pytest.raises(gn.InputError):
        gn.cross_entropy(GOOD, t)


@pytest.mark.parametrize(
    ("name", "factors"),
    [
        ("constant", [1, 1, 1, 1]),
        ("step", [1, 1, 0.1, 0.01]),
        ("cosine", [1, 0.9045, 0.5, 0]),
        ("one-cycle", [0.04, 1, 0.625, 0]),
    ],
)
def test_schedules(name, factors):
    assert_allclose([SCHEDULES[name](done) for done in (0, 0.2, 0.5, 1)], factors, atol=1e-4)
