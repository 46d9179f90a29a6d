"""Sequences, attention and residual blocks, against PyTorch and against eager mode."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn
from glassnet.nn.attention import rotate
from glassnet.nn.generation import Decoder

TOKENS = np.random.default_rng(0).integers(11, size=(3, 10))
X, T = TOKENS[:, :-1], TOKENS[:, 1:]


def gpt(length=9, dtype=np.float64, rotary=False):
    attend = gn.Residual(gn.LayerNorm(), gn.Attention(8, heads=2, causal=True, rotary=rotary))
    think = gn.Residual(gn.RMSNorm(), gn.Linear(12), gn.GELU(), gn.Linear(8))
    ends = [gn.Shared("tokens", layer) for layer in (gn.Embedding(11, 8, init=0.5), gn.Unembedding(11))]
    return gn.Network([ends[0], gn.Positions(0.5), attend, think, ends[1]], length, dtype=dtype)


def test_a_whole_gpt_passes_the_gradient_check():
    assert gn.check_gradients(gpt(rotary=True), X, T).passed


def test_no_position_sees_a_later_one():
    changed = np.where(np.arange(9) >= 5, (X + 1) % 11, X)
    before, after = (gpt(dtype=np.float32).probabilities(each) for each in (X, changed))
    assert before.shape == (3, 9, 11)
    assert_array_equal(before[:, :5], after[:, :5])
    assert np.abs(before - after)[:, 5:].max(axis=-1).min() > 1e-4


def test_rotary_scores_depend_only_on_the_distance():
    q, k = np.random.default_rng(0).normal(size=(2, 1, 6))
    scores = [(rotate(q, np.array([i])) @ rotate(k, np.array([j])).T).item() for i, j in ((3, 1), (9, 7), (9, 1))]
    assert scores[0] == pytest.approx(scores[1]) and scores[0] != pytest.approx(scores[2])


def test_a_token_outside_the_table_is_refused():
    with pytest.raises(gn.InputError, match="from 0 to 10, not 11"):
        gpt().probabilities(np.full(9, 11))
    with pytest.raises(gn.InputError, match="from 0 to 10, not 11"):
        gn.Model(gn.Network([gn.Embedding(11, 2), gn.Dense(2)], 9), range(2)).predict(np.full(9, 11))


def test_clipping_and_the_l1_penalty_worked_out_on_paper():
    values = {"W1": np.array([[3.0], [0.01]]), "b1": np.array([0.0])}
    network = gn.Network([gn.Dense(1)], 2, gn.MeanSquaredError(), values=values)
    state = gn.TrainState(network, gn.SGD())
    state.step(network.batch([0.75, 0], [-1.75]), lr=1.0, clip=1.0)  # dW and db are 3 and 4, with the length 5.
    assert_allclose([*network.parameters["W1"][:, 0], *network.parameters["b1"]], [2.4, 0.01, -0.8], rtol=1e-6)
    state.step(network.batch([0, 0], [-0.8]), lr=0.5, l1=0.2)
    assert_allclose(network.parameters["W1"][:, 0], [2.3, 0], rtol=1e-6)


@pytest.mark.parametrize("rotary", [False, True])
def test_the_key_value_cache_gives_what_a_whole_pass_gives(rotary, monkeypatch):
    monkeypatch.setattr("glassnet.nn.generation.SMALLEST_CACHE", 4)
    monkeypatch.setattr("glassnet.compute.passes.HUGE_MATRIX", 1 if rotary else 1000)
    network, text = gpt(12, np.float32, rotary), TOKENS.ravel()[:13].tolist()
    decoder, whole = Decoder(network), network.outputs([text[:12], text[7:] + [0] * 6])[-1]
    for start, stop in pairwise([0, 2, 11, 12]):
        assert_allclose(decoder.feed(text[start:stop]), whole[0, stop - 1], atol=1e-4)
    assert_allclose(decoder.feed(text[12:]), whole[1, 5], atol=1e-4)  # The older half is forgotten.


def leaves(torch, network):
    return {name: torch.tensor(np.array(W), requires_grad=True) for name, W in network.parameters.items()}


def assert_same_gradients(network, X, T, loss, tensors):
    loss.backward()
    assert network.loss(X, T, step=1) == pytest.approx(loss.item())
    for name, gradient in network.gradients(X, T, step=1).items():
        assert_allclose(gradient, tensors[name].grad, atol=1e-9, err_msg=name)


@pytest.mark.crosscheck
def test_a_gpt_agrees_with_pytorch():
    torch = pytest.importorskip("torch")
    F, network = torch.nn.functional, gpt()
    p = leaves(torch, network)
    h = p["W1"][torch.tensor(X)] + p["P2"]
    qkv = F.layer_norm(h, (8,), p["gamma3"], p["beta3"]) @ p["W4"] + p["b4"]
    found = F.scaled_dot_product_attention(*qkv.view(3, 9, 3, 2, 4).permute(2, 0, 3, 1, 4), is_causal=True)
    h = h + found.transpose(1, 2).flatten(2) @ p["W5"] + p["b5"]
    hidden = F.gelu(F.rms_norm(h, (8,), p["gamma6"], 1e-5) @ p["W7"] + p["b7"], approximate="tanh")
    logits = (h + hidden @ p["W8"] + p["b8"]) @ p["W1"].T
    assert_same_gradients(network, X, T, F.cross_entropy(logits.flatten(0, 1), torch.tensor(T).flatten()), p)


@pytest.mark.crosscheck
def test_a_projection_block_padded_pools_and_upsampling_agree_with_pytorch():
    torch = pytest.importorskip("torch")
    F = torch.nn.functional
    body = [gn.Conv(4, stride=2, padding=1, bias=False), gn.BatchNorm(), gn.Tanh()]
    block = gn.Residual(*body, shortcut=gn.Conv(4, size=1, stride=2))
    layers = [block, gn.MaxPool(3, 2, 1), gn.Upsample((2, 3)), gn.AvgPool(3, 2, 1), gn.GlobalAvgPool()]
    network = gn.Network(layers, (9, 8, 2), dtype=np.float64)
    images, classes, p = np.random.default_rng(0).normal(size=(3, 9, 8, 2)), np.arange(3), leaves(torch, network)
    x = torch.tensor(images).permute(0, 3, 1, 2)
    h = F.conv2d(x, p["W1"].permute(3, 2, 0, 1), stride=2, padding=1)
    h = F.batch_norm(h, None, None, p["gamma2"], p["beta2"], training=True).tanh()
    h = F.max_pool2d(h + F.conv2d(x, p["W3"].permute(3, 2, 0, 1), p["b3"], stride=2), 3, 2, 1)
    logits = F.avg_pool2d(F.interpolate(h, scale_factor=(2, 3)), 3, 2, 1).mean((2, 3))
    assert_same_gradients(network, images, classes, F.cross_entropy(logits, torch.tensor(classes)), p)


@pytest.mark.crosscheck
@pytest.mark.parametrize("name", ["RMSProp", "Muon"])
def test_an_optimizer_agrees_with_pytorch(name):
    torch = pytest.importorskip("torch")
    network, rng = gn.Network([gn.Dense(6), gn.Dense(9), gn.Dense(2)], 4), np.random.default_rng(0)
    state, W = gn.TrainState(network, getattr(gn, name)(0.01, weight_decay=0.1)), leaves(torch, network)["W2"]
    if name == "Muon":
        peer = torch.optim.Muon([W], 0.01, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
    else:
        peer = torch.optim.RMSprop([W], 0.01, weight_decay=0.1)
    for gradient in rng.standard_normal((3, 6, 9), np.float32):
        state.apply_gradients({"W2": gradient})
        W.grad = torch.tensor(gradient)
        peer.step()
    # PyTorch orthogonalises in bfloat16. A step moves a weight by about 0.002.
    assert_allclose(network.parameters["W2"], W.detach(), atol=3e-4 if name == "Muon" else 1e-6)
