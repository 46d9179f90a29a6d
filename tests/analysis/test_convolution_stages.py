import pytest

import glassnet as gn
from glassnet.analysis.units import convolutions, maps_before, unit_layers


def test_a_convolution_ends_where_its_maps_are_used():
    first = [gn.Dropout(), gn.Conv(4), gn.BatchNorm(), gn.ReLU(), gn.MaxPool()]
    network = gn.Network([*first, gn.Conv(4, 1), gn.Conv(4), gn.Tanh(), gn.GlobalAvgPool(), gn.Dense(2)], (12, 12))
    assert [layer[:3] for layer in convolutions(network)] == [("W1", 1, 4), ("W3", 5, 5), ("W4", 6, 7)]


@pytest.mark.parametrize(
    ("between", "expected"),
    [
        ([], (4, 6, 3)),
        ([gn.Flatten(), gn.BatchNorm()], (4, 6, 3)),
        ([gn.GlobalAvgPool()], (4, 6, 3)),
        ([gn.Dense(3)], None),
    ],
)
def test_a_dense_layer_hides_the_maps(between, expected):
    network = gn.Network([gn.Conv(3), *between, gn.Dense(2)], (6, 8))
    assert maps_before(network, len(between) + 1) == expected


def test_a_map_of_the_images_size_is_not_the_image():
    assert not unit_layers(gn.Network([gn.Conv(1, padding="same"), gn.Dense(2)], (6, 6)))[0].sees_inputs
