"""The vision transformer, whose dense layers give a row for each patch."""

import math
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import glassnet as gn
from glassnet.analysis.responses import unit_outputs
from glassnet.analysis.units import hidden_layers
from glassnet.lab.opening import opened
from glassnet.lab.query import Query
from glassnet.lab.views import follow


def test_a_unit_counts_once_however_many_patches_there_are(digits):
    model = gn.Trainer(gn.load_recipe("vit"), digits).model
    layer, images = hidden_layers(model.network)[3], digits.test.inputs[:2]
    with gn.eager():
        found, whole = next(unit_outputs(model, images, layer.output_position)), model.outputs(images)
    assert found.shape == (2, model.parameters[layer.weights].shape[-1])
    assert_allclose(found, whole[layer.output_position].mean(axis=1))


def test_the_lab_follows_a_linear_layer_at_one_position(digits):
    layers = [gn.Conv(4, size=14, stride=14), gn.Reshape((-1, 4)), gn.Linear(3), gn.Dense(10)]
    session = opened([gn.Model(gn.Network(layers, (28, 28)), digits.classes, digits.encoder)], digits, {}, ())

    def step(number):
        return follow.step(session, Query({"run": 1, "sample": {"test": 0}, "step": number, "weights": "W2"}))

    with gn.eager():
        numbers = [at for at, each in enumerate(step(0)["steps"]) if each["name"] in ("Linear", "One weight")]
        workings = [step(number)["lines"] for number in numbers]
    assert len(workings) == 3
    for *terms, result in workings:
        factors = [re.findall(r"-?\d[\d.e-]*", term.replace("−", "-")) for term in (*terms, result)]
        values = [math.prod(map(float, each)) for each in factors]
        assert sum(values[:-1]) == pytest.approx(values[-1], rel=0.02)


def test_patches_that_miss_the_edges_are_named_with_a_cure():
    images, labels = np.zeros((10, 32, 28), np.uint8), np.arange(10) % 2
    with pytest.warns(UserWarning, match='cover only 28×28 of these 32×28 images.* image_size="35x28"'):
        gn.Trainer(gn.load_recipe("vit"), gn.Dataset.from_arrays(images, labels))
    gn.Trainer(gn.load_recipe("vit"), gn.Dataset.from_arrays(images, labels, image_size="35x28"))
