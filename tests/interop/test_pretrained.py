"""Importing GPT-2: a tiny generated one against its equations, and the real ones against transformers."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from safetensors.numpy import save_file

import glassnet as gn
from glassnet import interop
from glassnet.cli import app

TEXT = "The cat sat on the mat. 猫はマットに座った。\n"
CONFIG = {"model_type": "gpt2", "n_embd": 8, "n_head": 2, "n_layer": 2, "n_positions": 12, "bos_token_id": 0}
BLOCK = {
    "ln_1": (8,),
    "attn.c_attn": (8, 24),
    "attn.c_proj": (8, 8),
    "ln_2": (8,),
    "mlp.c_fc": (8, 32),
    "mlp.c_proj": (32, 8),
}


def tiny_weights():
    layers = {f"h.{number}.{name}": shape for number in range(2) for name, shape in BLOCK.items()} | {"ln_f": (8,)}
    shapes = {"wte.weight": (265, 8), "wpe.weight": (12, 8)}
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
    rng = np.random.default_rng(0)
    return {name: rng.normal(0, 0.5, shape).astype(np.float32) for name, shape in shapes.items()}


@pytest.fixture
def folder(tmp_path):
    from tokenizers import ByteLevelBPETokenizer

    (folder := tmp_path / "tiny gpt").mkdir()
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator([TEXT] * 3, vocab_size=265, special_tokens=["<|endoftext|>"], show_progress=False)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "config.json").write_text(json.dumps(CONFIG))
    save_file({f"transformer.{name}": each for name, each in tiny_weights().items()}, folder / "model.safetensors")
    return folder


def logits_on_paper(w, tokens):
    def norm(x, name):
        x = x - x.mean(axis=1, keepdims=True)
        return x / np.sqrt(x.var(axis=1, keepdims=True) + 1e-5) * w[f"{name}.weight"] + w[f"{name}.bias"]

    def linear(x, name):
        return x @ w[f"{name}.weight"] + w[f"{name}.bias"]

    x = w["wte.weight"][tokens] + w["wpe.weight"]
    for block in ("h.0", "h.1"):
        q, k, v = np.split(linear(norm(x, f"{block}.ln_1"), f"{block}.attn.c_attn"), 3, axis=1)
        heads = []
        for head in (slice(0, 4), slice(4, 8)):
            scores = np.tril(np.exp(q[:, head] @ k[:, head].T / 2))
            heads.append(scores / scores.sum(axis=1, keepdims=True) @ v[:, head])
        x = x + linear(np.hstack(heads), f"{block}.attn.c_proj")
        h = linear(norm(x, f"{block}.ln_2"), f"{block}.mlp.c_fc")
        x = x + linear(h / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (h + 0.044715 * h**3))), f"{block}.mlp.c_proj")
    return norm(x, "ln_f") @ w["wte.weight"].T


def command(*arguments):
    return json.loads(CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False).stdout)


def test_an_imported_model_is_whole_and_learns_further(folder, tmp_path):
    run, book = tmp_path / "run", tmp_path / "book.txt"
    book.write_text(TEXT * 40, "utf-8")
    with gn.eager():
        command("import", folder, "--out", run, "--no-report")
        folder.rename(tmp_path / "elsewhere")
        model = gn.load(run)
        tokens = model.encoder.encode(TEXT)
        assert model.encoder.decode(tokens) == TEXT
        assert_allclose(model.outputs(tokens[:12])[-1][0], logits_on_paper(tiny_weights(), tokens[:12]), atol=1e-4)
        assert_allclose(model.with_context(5).outputs(tokens[:5])[-1], model.outputs(tokens[:12])[-1][:, :5], atol=1e-4)
        assert command("generate", run, "--prompt", "猫", "--length", 5)["text"].startswith("猫")
        with pytest.raises(gn.InputError, match="no data of its own"):
            command("evaluate", run)
        before = command("evaluate", run, book)
        flags = "--steps", 30, "--lr", 0.03, "--set", "context=6", "--no-report", "--out", tmp_path / "tuned"
        after = command("train", book, "--backbone", run, *flags)
    assert before["count"] == 40 * len(tokens) and after["test_loss"] < 0.7 * before["loss"]
    assert gn.load(tmp_path / "tuned").encoder == model.encoder


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", json.dumps(CONFIG | {"model_type": "llama"}), "'llama', and glassnet imports only gpt2"),
        ("config.json", json.dumps(CONFIG | {"activation_function": "relu"}), "activation_function='relu'"),
        ("config.json", json.dumps(CONFIG | {"n_layer": 3}), "not a whole gpt2 model.*h.2.ln_1"),
        ("config.json", "<html>", "config.json of .* is damaged"),
        ("tokenizer.json", "{}", "tokenizer is damaged"),
        ("model.safetensors", "version https://git-lfs", "cut short or damaged"),
        ("model.safetensors", None, "has no model.safetensors. Other formats are pickles"),
    ],
    ids=range(7),
)
def test_a_faulty_folder_is_refused(folder, file, content, message):
    (folder / file).unlink()
    if content:
        (folder / file).write_text(content)
    with pytest.raises(gn.InputError, match=message):
        interop.from_pretrained(folder)


def test_without_a_network_the_cure_is_a_folder(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(gn.InputError, match=r"the network, or download .* and give their folder"):
        interop.from_pretrained("distilbert/distilgpt2")
    with pytest.raises(gn.InputError, match="neither a folder nor a name"):
        interop.from_pretrained("gpt2")


# GPT-2's logits pass 300, where the peer's own float32 result can be 1e-3 from its float64 one.
@pytest.mark.slow
@pytest.mark.parametrize(("name", "tolerance"), [("distilbert/distilgpt2", 1e-3), ("openai-community/gpt2", 2e-3)])
def test_the_real_models_agree_with_transformers(name, tolerance):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    model, peer = interop.from_pretrained(name), transformers.AutoModelForCausalLM.from_pretrained(name).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    text = "It is a truth universally acknowledged, that a network in possession of data must be in want of 猫. " * 2
    tokens = tokenizer(text, return_tensors="pt").input_ids
    assert model.encoder.encode(text).tolist() == tokens[0].tolist()
    with torch.no_grad():
        logits = peer(tokens).logits.numpy()
        greedy = peer.generate(tokens[:, :12], max_new_tokens=15, do_sample=False)
    padded = np.pad(tokens.numpy(), [(0, 0), (0, model.context - tokens.shape[1])])
    assert_allclose(model.output(padded, -1)[:, : tokens.shape[1]], logits, atol=tolerance, rtol=0)
    assert model.generate(tokenizer.decode(tokens[0, :12]), 15, temperature=0) == tokenizer.decode(greedy[0])
