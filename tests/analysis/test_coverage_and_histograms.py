import numpy as np
import pytest

from glassnet.analysis.coverage import coverage
from glassnet.analysis.histograms import histogram


def test_coverage_on_paper():
    found = coverage(np.array([0.9, 0.4, 0.6, 0.6]), np.array([True, False, True, False]))
    assert found.thresholds.tolist() == [0.4, 0.6, 0.9]
    assert found.answered.tolist() == [4, 3, 1]
    assert found.accuracy == pytest.approx([2 / 4, 2 / 3, 1])


def test_a_histogram_agrees_with_numpys():
    values = np.random.default_rng(0).standard_t(3, 5000)
    found = histogram(np.append(values, [np.nan, np.inf]))
    limit = 4 * np.sqrt(np.mean(values**2))
    assert found.limit == pytest.approx(limit)
    assert found.shares == pytest.approx(np.histogram(values.clip(-limit, limit), 41, (-limit, limit))[0] / 5000)


def test_zeros_lie_in_the_middle_bin():
    assert histogram(np.zeros((300, 300)), bins=5).shares.tolist() == [0, 0, 1, 0, 0]
