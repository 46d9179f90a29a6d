import numpy as np

import glassnet as gn
from glassnet.studies.probes import probe


def test_a_unit_that_fires_for_one_sample_in_thousands_is_alive():
    """Unit 0 copies the first input and unit 1 the second. Units 2 and 3 never fire."""
    network = gn.Network([gn.Dense(4), gn.ReLU(), gn.Dense(2)], 2)
    network.parameters["W1"] = [[1, 0, -1, 0], [0, 1, -1, 0]]
    labels = np.arange(3000) % 2
    inputs = np.column_stack([labels, np.arange(3000) == 7]).astype(np.float32)
    samples = gn.Split(inputs, labels)
    found = probe(gn.Model(network, [0, 1]), samples, samples)
    assert found == {"linear_on_inputs": 1, "linear_on_hidden": 1, "dead_share": 0.5}


def test_a_residual_network_is_probed_after_the_addition():
    """The branch gives only zeros, so all that the last layer reads comes along the shortcut."""
    network = gn.Network([gn.Residual(gn.Dense(2, init=0.0)), gn.Dense(2)], 2)
    samples = gn.Split(np.eye(2, dtype=np.float32)[np.arange(20) % 2], np.arange(20) % 2)
    found = probe(gn.Model(network, [0, 1]), samples, samples)
    assert (found["linear_on_hidden"], found["dead_share"]) == (1, 0)
