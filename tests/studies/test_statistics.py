import numpy as np
import pytest

from glassnet.studies.findings import in_words
from glassnet.studies.statistics import ACCURACY, MEASURES, estimate, share


def test_seeds_alone_give_students_interval():
    assert estimate(np.array([[1.0], [2], [3]])) == pytest.approx(
        (2, 2 - 4.3027 / 3**0.5, 2 + 4.3027 / 3**0.5, 3), abs=1e-4
    )


def test_identical_seeds_leave_the_test_sets_own_error():
    found = estimate(np.tile(np.arange(10_000) < 9000, (3, 1)).astype(float))
    assert found.high - found.mean == pytest.approx(1.96 * (0.9 * 0.1 / 10_000) ** 0.5, rel=1e-3)


@pytest.mark.parametrize(("seed_spread", "samples"), [(0.0, 300), (0.02, 300), (0.05, 3000)])
def test_intervals_cover_the_truth(seed_spread, samples):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(600):
        chance = rng.choice([0.15, 0.85], samples) + seed_spread * rng.normal(size=(3, 1))
        found = estimate((rng.random((3, samples)) < chance).astype(float))
        covered += found.low < 0.5 < found.high
    assert 0.9 < covered / 600 < 0.99


def test_no_hit_at_all_still_leaves_doubt():
    assert share(np.zeros((3, 100))) == pytest.approx((0, 0, 0.0362, 3), abs=1e-4)


def test_words():
    assert in_words(ACCURACY, estimate(np.array([[0.10], [0.11], [0.12]]))).startswith("11.00 points higher")
    assert in_words(ACCURACY, estimate(np.array([[-0.1], [0.0], [0.2]]))).startswith("no clear difference")
    assert in_words(ACCURACY, estimate(np.array([[0.5] * 99, [np.nan] * 99]))).startswith("+50.00 points with one seed")


def test_an_interval_of_r2_may_be_negative_but_ends_at_one():
    poor, good = MEASURES["r2"].mean(np.array([[-3.0, -1, -2, -2]])), MEASURES["r2"].mean(np.array([[1.0, 1, 1, 0.6]]))
    assert poor[:3] == pytest.approx((-2, -3.299, -0.701), abs=1e-3) and good.high == 1
    assert "-2.000 in R² with one seed" in in_words(MEASURES["r2"], poor)


def test_a_change_that_rounds_to_zero_has_no_minus():
    assert [ACCURACY.number(change, 1, "+") for change in (-0.0001, -0.001)] == ["+0.0", "-0.1"]


def test_a_difference_of_shares_stays_within_100_points():
    changes = np.array([[0.32], [0.51]])
    assert estimate(changes).high > 1.5
    assert ACCURACY.difference(changes)[:3] == pytest.approx((0.415, 0.415 - 12.706 * 0.095, 1), abs=1e-3)
    assert MEASURES["r2"].difference(changes) == estimate(changes)
    assert "over 100 points wide" in in_words(ACCURACY, ACCURACY.difference(changes))
