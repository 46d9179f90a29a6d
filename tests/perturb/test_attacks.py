import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn
from glassnet.data.scaling import Scaling


@pytest.fixture(scope="module")
def model(digits):
    layers = [gn.Conv(8, 5, 2), gn.BatchNorm(), gn.ReLU(), gn.Dense(30), gn.ReLU(), gn.Dropout(), gn.Dense()]
    return gn.fit(layers, digits, steps=150, lr=0.005)


@pytest.mark.parametrize("attack", [gn.FGSM(0.2), gn.PGD(0.2, 10)], ids=repr)
@pytest.mark.parametrize("confidence", [1, 1e4])
def test_the_best_attack_on_a_linear_model_is_found(attack, confidence):
    network = gn.Network([gn.Dense(2)], (2, 2))
    network.parameters.update(
        {"W1": confidence * np.array([[1, 0], [-1, 0], [1, 0], [-1, 0]]), "b1": [9 * confidence, 0]}
    )
    samples = gn.Split([[[0.5, 0.5], [0.1, 0.9]]], [0])
    moved = gn.Model(network, [0, 1], Scaling(1, is_pixels=True)).stressed(samples, attack)
    assert_allclose(moved.inputs, [[[0.3, 0.7], [0, 1]]], atol=1e-6)


def test_attacks_stay_within_reach_and_change_nothing_in_the_model(model, digits):
    before = model.probabilities(digits.test.inputs)
    moved = model.stressed(digits.test, gn.PGD(0.1, 10, restarts=2)).inputs
    assert np.abs(moved - digits.test.inputs).max() == pytest.approx(25.5, abs=1e-3)
    assert (moved.min(), moved.max()) == (0, 255)
    assert_array_equal(model.probabilities(digits.test.inputs), before)
    assert_array_equal(model.stressed(digits.test, gn.PGD(0.1, 10, restarts=2)).inputs, moved)


def test_more_effort_is_stronger(model, digits):
    attacks = [gn.FGSM(0), gn.FGSM(0.08), gn.PGD(0.08), gn.PGD(0.08, restarts=4), gn.PGD(1)]
    clean, one_step, many, restarted, unbounded = (model.evaluate(digits.test, under=each).accuracy for each in attacks)
    assert model.evaluate(digits.test).accuracy == clean > one_step > many >= restarted > unbounded == 0


def test_examples_made_for_transfer_fool_another_model_more(model, digits):
    source = gn.fit("mlp", digits, steps=100)
    barely, fully = (
        model.evaluate(source.stressed(digits.test, gn.PGD(0.25), transfer=each)) for each in (False, True)
    )
    assert fully.accuracy < barely.accuracy - 0.1


def test_adversarial_training_helps(digits):
    plain, hardened = (
        gn.fit("mlp", digits, steps=300, adversarial=epsilon, adversarial_steps=3) for epsilon in (0, 0.1)
    )
    a, b = (each.evaluate(digits.test, under=gn.PGD(0.1)).accuracy for each in (plain, hardened))
    assert b > a + 0.25


def test_epsilon_in_pixel_units_is_refused():
    with pytest.raises(gn.InputError, match="fraction of the pixel range"):
        gn.PGD(8)


def in_pytorch(model):
    torch = pytest.importorskip("torch")
    W1, b1, W2, b2 = (torch.tensor(each.copy()).double() for each in model.parameters.values())

    class Twin(torch.nn.Module):
        def forward(self, x):
            return torch.relu(x.flatten(1).double() @ W1 + b1) @ W2 + b2

    return Twin().eval()


@pytest.mark.crosscheck
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("norm", "epsilon"), [("linf", 0.06), ("l2", 1.2)])
def test_auto_flips_all_that_its_authors_code_does(mnist, norm, epsilon):
    torch, peer = pytest.importorskip("torch"), pytest.importorskip("pyautoattack")
    model, test = gn.fit("relu-100", mnist, eval_every=0), mnist.test[:60]
    twin = in_pytorch(model)
    twin.register_forward_hook(lambda module, images, logits: logits.float())
    adversary = peer.AutoAttack(twin, norm=norm.capitalize(), eps=epsilon, seed=0)
    adversary.attacks_to_run = ["apgd-ce", "apgd-t", "square"]
    x, t = torch.tensor(test.inputs / 255).float()[:, None], torch.tensor(test.labels).long()
    theirs = (twin(adversary.run_standard_evaluation(x, t)[0]).argmax(dim=1) == t).numpy()
    ours = model.predict(model.stressed(test, gn.AutoAttack(epsilon, norm=norm)).inputs) == test.labels
    assert 0 < ours.sum() < 50 and theirs[ours].all()


@pytest.mark.crosscheck
@pytest.mark.filterwarnings("ignore")
def test_attacks_agree_with_foolbox(mnist):
    torch, foolbox = pytest.importorskip("torch"), pytest.importorskip("foolbox")
    model, test = gn.fit("relu-100", mnist, eval_every=0), mnist.test[:2000]
    twin = foolbox.PyTorchModel(in_pytorch(model), bounds=(0, 1))
    x, t = torch.tensor(test.inputs / 255), torch.tensor(test.labels).long()
    _, theirs, _ = foolbox.attacks.FGSM()(twin, x, t, epsilons=0.05)
    was_right = model.predict(test.inputs) == test.labels
    differs = np.abs(model.stressed(test, gn.FGSM(0.05)).inputs / 255 - theirs.numpy()) > 1e-5
    assert differs[was_right].mean() < 1e-4
    for epsilon in (0.02, 0.05, 0.08):
        _, _, fooled = foolbox.attacks.LinfPGD(rel_stepsize=2.5 / 40, steps=40)(twin, x, t, epsilons=epsilon)
        assert model.evaluate(test, under=gn.PGD(epsilon)).accuracy == pytest.approx(
            1 - fooled.numpy().mean(), abs=0.01
        )
