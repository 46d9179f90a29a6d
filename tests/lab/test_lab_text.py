"""The Text view, against a GPT that is written out here."""

import base64
import json
from dataclasses import dataclass

import numpy as np
import pytest

import glassnet as gn
from glassnet import interop
from glassnet.analysis.prompts import PromptReader, as_classifier
from glassnet.compute import cache
from glassnet.model.language import LanguageModel

PROMPT = {"prompt": "<b> a\nb"}


def softmax(Z):
    return np.exp(Z) / np.exp(Z).sum(axis=-1, keepdims=True)


def on_paper(model, text, off=()):
    """Each head's attention, and the probabilities at each stage and position."""
    p = {name: values.astype(float) for name, values in model.parameters.items()}
    x, heads = p["W1"][model.encoder.encode(text)] + p["P2"][: len(text)], []

    def norm(x, n):
        return (x - x.mean(1)[:, None]) / np.sqrt(x.var(1)[:, None] + 1e-5) * p[f"gamma{n}"] + p[f"beta{n}"]

    def linear(x, n):
        return x @ p[f"W{n}"] + p[f"b{n}"]

    stream = [x]
    for n in (3, 9):
        q, k, v = np.hsplit(linear(norm(x, n), n + 1), 3)
        for own in (slice(0, 4), slice(4, 8)):
            A = softmax(np.where(np.tri(len(x)), q[:, own] @ k[:, own].T / 2, -np.inf))
            v[:, own] = 0 if len(heads) in off else A @ v[:, own]
            heads.append(A)
        stream.append(x := x + linear(v, n + 2))
        u = linear(norm(x, n + 3), n + 4)
        stream.append(x := x + linear(u * (1 + np.tanh(np.sqrt(2 / np.pi) * (u + 0.044715 * u**3))) / 2, n + 5))
    return np.array(heads), np.array([softmax(norm(each, 15) @ p["W1"].T) for each in stream])


@pytest.mark.parametrize(("off", "position"), [([], 6), ([1, 2], 3)])
def test_attention_the_lens_and_heads_that_are_off(serve, gpt, off, position):
    model = gpt()
    found = serve(model)("text/read", sample=PROMPT, off=off, position=position)
    heads, lens = on_paper(model, PROMPT["prompt"], off)
    shown = np.frombuffer(base64.b64decode(found["attention"]["data"]), "<f4").reshape(heads.shape)
    assert np.nan_to_num(shown) == pytest.approx(heads, abs=1e-5)
    assert [row["stage"] for row in found["lens"]] == ["Embedding", "Attention 1", "MLP 1", "Attention 2", "MLP 2"]
    for row, P in zip([*found["lens"], found["next"]], [*lens[:, position], lens[-1, position]], strict=True):
        assert row["places"] == np.argsort(-P)[: len(row["places"])].tolist()
        assert row["values"] == pytest.approx(P[row["places"]], abs=1e-5)
    intact = on_paper(model, PROMPT["prompt"])[1][-1, position, found["next"]["places"]]
    assert (found["intact"] or found["next"]["values"]) == pytest.approx(intact, abs=1e-5)


def test_an_imported_model_needs_no_data_and_no_prompt_is_compiled(serve, gpt, tmp_path):
    lab = serve(interop.save_run(gpt(), None, tmp_path / "run"))
    assert set(lab("runs")["runs"][0]["views"]) - {"playground"} == {"text", "follow"}
    programs = sum(map(len, cache._cache.values()))
    for text, notice in {"": "no prompt", "aé\ud800": "never saw 'é'", "ab" * 9: "last 12 of the 18"}.items():
        query = json.dumps({"run": 1, "step": 999, "sample": {"prompt": text}})  # It escapes half a character.
        for path in ("text/read", "follow/step"):
            answer = lab.http.post(f"api/{path}", content=query).json()
            assert notice in answer["notices"][0]
    assert sum(map(len, cache._cache.values())) == programs
    assert "from 0 to 3" in lab.refusal("text/read", off=[4])


@dataclass(frozen=True)
class Delay(gn.Layer):
    """It works only at one length."""

    takes = "sequences"

    def forward(self, X):
        return X + np.eye(12, k=-1) @ X

    def backward(self, dY):
        return dY + np.eye(12, k=1) @ dY


def test_a_model_with_a_layer_of_its_own_is_read_at_its_full_length(gpt):
    usual = gpt()
    network = gn.Network([gn.Embedding(7, 4, init=1.0), Delay(), gn.Linear(7)], 12)
    model = LanguageModel(network, usual.task, usual.encoder)
    reader, tokens = PromptReader(model), model.encoder.encode("ab<")
    with gn.eager():
        expected = model.probabilities("ab<")[0]
        classifier, sample = as_classifier(model, tokens)
        assert classifier.probabilities(sample)[0] == pytest.approx(expected, abs=1e-6)
    assert reader.lens(reader.read(tokens))[-1] == pytest.approx(expected, abs=1e-6)


def test_text_in_the_browser(serve, tab, gpt):
    from playwright.sync_api import expect

    model = gpt()
    page = tab(serve(model).url)
    page.get_by_label("Prompt").fill("<b> a")
    expect(page.locator(".tokens button")).to_have_text(["<", "b", ">", "␣", "a"])
    page.get_by_role("button", name="Layer 2, head 1").dblclick()
    top = on_paper(model, "<b> a", off=[2])[1][-1, -1].max()
    expect(page.locator(".bar .value").first).to_contain_text(f"{top:.1%}was")
    page.locator(".tokens button").nth(2).click()
    expect(page.get_by_role("heading", name="After “>”")).to_be_visible()
    page.locator(".bar").get_by_role("button", name="b", exact=True).click()
    expect(page.get_by_label("Prompt")).to_have_value("<b>b")
    page.locator("nav a[data-key=follow]").click()
    page.get_by_label("Step").select_option(index=5)
    expect(page.locator(".equation h2")).to_contain_text("Attention")
    expect(page.locator(".active .row-names span")).to_have_text(["<", "b", ">", "b"])
