import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm

import glassnet as gn
from glassnet.nn.more_activations import ELU, GELU, SiLU, Softplus

X = np.array([-1e4, -30, -2, -0.5, 0, 0.5, 2, 30, 1e4])


@pytest.mark.parametrize(
    ("layer", "expected", "tolerance"),
    [
        (ELU(), np.maximum(X, 0) + np.expm1(np.minimum(X, 0)), 1e-6),
        (Softplus(), np.logaddexp(0, X), 1e-6),
        (SiLU(), X * expit(X), 1e-6),
        (GELU(), X * norm.cdf(X), 1e-3),
    ],
)
def test_smooth_activations_are_right_and_finite_far_out(layer, expected, tolerance):
    network = gn.Network([layer], len(X))
    np.testing.assert_allclose(network.outputs(X)[0][0], expected, atol=tolerance)
    np.testing.assert_allclose(layer.forward(X), expected, atol=tolerance)
    assert np.isfinite(network.input_gradient(X, 0)).all()
