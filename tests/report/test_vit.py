"""The vision transformer, whose dense layers give a row for each patch."""

from numpy.testing import assert_allclose

import glassnet as gn
from glassnet.analysis.responses import unit_outputs
from glassnet.analysis.units import hidden_layers


def test_a_unit_counts_once_however_many_patches_there_are(digits):
    model = gn.Trainer(gn.load_recipe("vit"), digits).model
    layer, images = hidden_layers(model.network)[3], digits.test.inputs[:2]
    with gn.eager():
        found, whole = next(unit_outputs(model, images, layer.output_position)), model.outputs(images)
    assert found.shape == (2, model.parameters[layer.weights].shape[-1])
    assert_allclose(found, whole[layer.output_position].mean(axis=1))
