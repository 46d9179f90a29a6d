import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn
from glassnet.analysis.signals import layer_signals
from glassnet.data.pixels import Perturbed
from glassnet.studies import denoising
from glassnet.studies.findings import findings
from glassnet.studies.study import load_study


@pytest.fixture(scope="module")
def small(digits):
    splits = digits.train[:200], digits.test[:50]
    return gn.Dataset(*(gn.Split(split.inputs[:, 6:22:2, 6:22:2].copy(), split.labels) for split in splits))


def test_signals_agree_with_finite_differences(small):
    network = gn.Network([gn.Dense(3), gn.Tanh(), gn.Dense(10)], (8, 8), seed=4, dtype=np.float64)
    model, samples = gn.Model(network, list(range(10)), small.encoder), small.train[:20]
    X, found = samples.inputs.reshape(20, -1) / 255, layer_signals(model, samples)
    numerical = network.numerical_gradients(X, samples.labels)
    assert_allclose(found.gradient_norms, [np.linalg.norm(numerical[name]) for name in ("W1", "W2")], rtol=1e-5)
    assert found.activations[0] == pytest.approx(np.sqrt(np.mean(np.tanh(X @ network.parameters["W1"]) ** 2)))
    network.parameters.vector[:] = 0
    assert_array_equal(layer_signals(model, samples, seed=4).gradient_norms, found.gradient_norms)
    assert gn.plots.signals(model, samples).to_svg()  # A size of 0 has no place on a logarithmic axis.


def test_the_depth_study_sets_networks_apart_by_their_shortcuts_alone(small, tmp_path):
    grid = {"depth": [2, 4], "residual": [False, True]}
    study = load_study("depth").changed({"steps": 2, "hidden": 8}, grid=grid, repeats=1)
    networks = [gn.Network(trial.recipe.layers_for(10), (8, 8)) for trial in study.trials()[2:]]
    assert ["Residual" in repr(network) for network in networks] == [False, True]
    assert_array_equal(networks[0].parameters.vector, networks[1].parameters.vector)
    results = gn.run_study(study, small, out=tmp_path, jobs=1)
    cell = {"depth": 4, "residual": True}
    after = layer_signals(results.runs(cell)[0].model, small.train).gradient_norms
    assert len(after) == 6 and np.allclose(results.gradient_norms(cell, "after"), after)
    assert "Do shortcuts help? At depth 4" in findings(results)[2] and "gradient norm" in findings(results)[3]
    assert gn.plots.depth_scores(results).caption and len(gn.plots.depth_gradients(results).axes) == 5
    with pytest.raises(gn.InputError, match="even number"):
        study.changed(grid={"depth": [3]}).trials()


def test_denoising_first_scores_a_clean_network_on_denoised_images(small, tmp_path, monkeypatch):
    monkeypatch.setattr("glassnet.studies.denoising.STEPS", 20)
    monkeypatch.setattr("glassnet.studies.denoising.WIDTH", 16)
    fields = {"grid": {"noise": [0, 25]}, "test": {"noise": [25]}, "repeats": 1, "denoise": True}
    results = gn.run_study(
        load_study("noise").changed({"steps": 20, "hidden": 8}, **fields), small, out=tmp_path, jobs=1
    )
    cell = {"defence": "denoised first", "noise": 25}
    run, clean = results.runs(cell)[0], results.runs({"defence": "trained on noise", "noise": 0})[0]
    assert_array_equal(run.model.parameters.vector, clean.model.parameters.vector)
    images = gn.load(run.folder / "denoiser.safetensors").predict(run.model.stressed(small.test, gn.Noise(25)).inputs)
    is_right = run.model.output(images.view(Perturbed), -1).argmax(axis=1) == small.test.labels
    assert_array_equal(results.outcomes(cell, ("noise", 25))[0], is_right)
    assert "denoise first?" in findings(results)[1] and gn.plots.denoising(results).caption
    with pytest.raises(gn.InputError, match="varies noise"):
        load_study("width").changed(denoise=True)


def test_the_denoiser_never_sees_the_images_of_the_test_fold(small, monkeypatch):
    monkeypatch.setattr(denoising, "fit", lambda recipe, dataset: recipe.splits_of(dataset).train)
    recipe = gn.Recipe(fold=(1, 3), noise=10)
    assert_array_equal(denoising.train_denoiser(recipe, small).inputs, recipe.splits_of(small).train.inputs)
