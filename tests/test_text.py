"""Language models: reading a text, training on it, scoring it and continuing it."""

import json
import math
import tracemalloc
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn
from glassnet.analysis.language import attention_weights, counting_losses
from glassnet.cli import app
from glassnet.model.language import sample

LAYERS = [
    "Shared('t', Embedding(width=16, init=0.3))",
    "Positions",
    "Residual(LayerNorm, Attention(16, heads=2, causal=True))",
    "Shared('t', Unembedding)",
]
KEYS = {"layers": LAYERS, "context": 8, "steps": 150, "batch_size": 8, "lr": 0.02, "warmup": 5, "eval_every": 50}
RECIPE = gn.load_recipe("gpt-tiny").with_keys(KEYS)
VERSE = "いろはにほへと、ちりぬるを。\n"


def written(folder, text, name="book.txt"):
    (folder / name).write_bytes(text.encode())
    return folder / name


def command(*arguments):
    return CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")
    return gn.train(written(folder, VERSE * 99 + "猫" + VERSE), "gpt-tiny", out=folder / "run", **KEYS)


def test_the_last_tenth_is_scored_character_by_character(run):
    text, model = VERSE * 99 + "猫" + VERSE, run.model
    test = text[int(0.9 * len(text)) :]
    assert str(run.dataset.test) == test and run.results["test_count"] == len(test)
    assert "'猫'" in run.record["data_summary"][-1]
    tokens = [model.encoder.start, *model.encoder.encode(test)]
    losses = []
    for place in range(len(test)):
        window = tokens[place - place % 8 : place + 1]
        padded = window + [0] * (8 - len(window))
        losses.append(-math.log(model.network.probabilities(padded)[0, place % 8, tokens[place + 1]]))
    assert_allclose(model.surprisal(test), losses, atol=1e-4)
    assert run.results["test_loss"] == pytest.approx(np.mean(losses), abs=1e-5) and np.median(losses) < 0.1


def test_on_random_text_the_loss_stays_at_chance(tmp_path):
    text = "".join(np.random.default_rng(0).choice(list(VERSE), 20_000))
    dataset = gn.load_dataset(written(tmp_path, text))
    with pytest.warns(UserWarning, match="hardly learnt"):
        model = gn.fit(RECIPE, dataset)
    chance = math.log(len(VERSE))
    assert chance - 0.01 < model.evaluate(dataset.test).loss < chance + 0.05
    assert model.history["batch_loss"][1][-50:].mean() > chance - 0.03


def test_generating(run):
    model = run.model
    assert model.generate("いろ", 28, temperature=0) == VERSE * 2 == model.generate("いろ", 28, 5, top_k=1)
    wild = [model.generate(length=200, temperature=9, seed=seed) for seed in (1, 1, 2)]
    assert wild[0] == wild[1] != wild[2] and set(wild[0]) == set(VERSE)
    flags = "generate", run.folder, "--prompt", "いろ", "--length", 3, "--temperature", 0
    assert command(*flags).stdout == "いろはにほ\n"
    assert json.loads(command(*flags, "--json").stdout) == {"text": "いろはにほ"}
    with pytest.raises(gn.InputError, match=r"never saw '猫' \(U\+732B\)"):
        model.stream("いろ猫")
    with pytest.raises(gn.InputError, match="temperature"):
        model.generate(temperature=-1)
    with pytest.raises(gn.InputError, match="glassnet generate"):
        gn.predict_all(model, run.recipe.data)


@pytest.mark.parametrize(("temperature", "top_k", "odds"), [(1, 0, [1, 4, 2]), (0.5, 0, [1, 16, 4]), (1, 2, [0, 4, 2])])
def test_tokens_are_drawn_in_proportion(temperature, top_k, odds):
    rng, logits = np.random.default_rng(0), np.log([1, 4, 2], dtype=np.float32) + 500
    counts = np.bincount([sample(logits, temperature, top_k, rng) for _ in range(3000)])
    assert_allclose(counts / 3000, np.divide(odds, sum(odds)), atol=0.025)


def test_a_resumed_run_equals_the_unbroken_one(run, tmp_path):
    def stop(run, trainer):
        for step in trainer:
            yield step
            if step.number == 70:
                checkpoint.save(trainer, run.folder / "checkpoint.safetensors")
                raise KeyboardInterrupt

    from glassnet.training import checkpoint

    with pytest.raises(KeyboardInterrupt):
        gn.train(run.recipe.data, "gpt-tiny", out=tmp_path, watcher=stop, **KEYS)
    resumed = gn.train(out=tmp_path, resume=True)
    assert resumed.results["resumed_from_step"] == 70
    assert_array_equal(resumed.model.parameters.vector, run.model.parameters.vector)
    assert resumed.model.history.samples == run.model.history.samples
    assert list(run.model.history.samples) == [0, 50, 100, 150]


def test_another_text_is_scored_whole_and_learnt_from_a_backbone(run, tmp_path):
    other = written(tmp_path, VERSE[::-1] * 30, "other.csv")
    before = json.loads(command("evaluate", run.folder, other, "--json").stdout)
    assert before["count"] == 30 * len(VERSE) and before["loss"] > 3 and not before["overlap"]
    tuned = gn.train(other, task="text", backbone=str(run.folder), out=tmp_path / "tuned", context=4, lr=0.05)
    assert gn.load(tuned.folder).context == 4 and tuned.results["test_loss"] < before["loss"] / 2


def test_runs_with_different_contexts_are_compared_and_studied(run, tmp_path):
    study = gn.Study(recipe=RECIPE, set={"steps": 2}, grid={"context": [4, 8]}, repeats=1)
    results = gn.run_study(study, run.recipe.data, out=tmp_path / "study", jobs=1)
    trials = sorted((results.folder / "trials").iterdir())
    comparison = gn.compare([run, *trials])
    assert comparison.outcomes.shape == (3, 1, len(run.dataset.test))
    assert comparison.score(0).mean == pytest.approx(run.results["test_loss"], rel=1e-4)


def test_validation_is_the_end_of_the_training_text():
    rest, held = gn.Text("abcdefghij").hold_out(0.2)
    assert (str(rest), str(held)) == ("abcdefgh", "ij")


def test_memory_does_not_grow_with_the_context(tmp_path):
    dataset = gn.load_dataset(written(tmp_path, VERSE * 20_000))
    tracemalloc.start()
    trainer = gn.Trainer(RECIPE.with_keys({"context": 256}), dataset)
    batch = next(trainer._batches())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40 * len(dataset.train)
    assert_array_equal(batch.source.values[batch.indices][:, 1:], batch.targets[:, :-1])


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("Hello, world.", {}, "too short: it has 11 characters to train on, and a context of 128"),
        ("Hello.", {}, "too short to hold out"),
        ("a" * 500, {}, "only the character 'a'"),
        (VERSE * 20, {"recipe": "mlp"}, "begin with an Embedding"),
        (VERSE * 20, {"layers": ["Embedding()", "Dense()"]}, "logits at each position"),
        (VERSE * 20, {"noise": 5}, "needs pixels"),
        ("x,label\n" + "1,a\n2,b\n3,a\n" * 20, {"recipe": "gpt"}, "is for text, and this data is for classification"),
        ("x,y,label\n" + "1,2,a\n3,4,b\n" * 20 + "5,a\n1,2,b\n", {}, 'row 42 has 2 cells.*task="text"'),
    ],
    ids=range(8),
)
def test_what_cannot_be_learnt_is_refused(tmp_path, text, keys, message):
    with pytest.raises(gn.InputError, match=message):
        gn.train(written(tmp_path, text), out=tmp_path / "run", **keys)


def lines(pattern):
    colours, sizes = ["red", "green", "blue"], ["big", "small"]
    return "".join(pattern.format(n=n * 7 % 11, c=colours[n % 3], s=sizes[n % 2]) + "\n" for n in range(60))


@pytest.mark.parametrize(
    "pattern", ["{n} {n}.5 {s}", "{c} {c}ish {s}", "{c},{s}", "{c}, {n}, {s}.", "{n}\tA {c} one.\t{s}"]
)
def test_a_table_stays_a_table(tmp_path, pattern):
    header = pattern.format(n="x", c="colour", s="label").replace("label.", "label")
    path = written(tmp_path, f"{header}\n{lines(pattern)}")
    assert gn.load_dataset(path).task == "classification"
    assert gn.load_dataset(path, task="text").task == "text"


@pytest.mark.parametrize(
    "pattern", ["The {s} hat, it is {c}.", "{c}{s}", "{c}:\r\nI am {s}, and {n} years old", "猫は{c}。"]
)
def test_prose_is_read_as_text(tmp_path, pattern):
    dataset = gn.load_dataset(written(tmp_path, "\ufeff" + lines(pattern)))
    assert str(dataset.train) + str(dataset.test) == lines(pattern).replace("\r", "")


def test_a_short_text_gets_fewer_steps(tmp_path):
    short, long = (gn.default_recipe(gn.load_dataset(written(tmp_path, VERSE * count))) for count in (1000, 100_000))
    assert short.warmup < short.steps < long.steps / 10 and long == gn.load_recipe("gpt")


def test_counting_pairs_worked_out_on_paper():
    # a is followed by b twice, and b by a once. With one added to each count, a, b and c have 3/7, 3/7 and 1/7.
    found = counting_losses(np.array([0, 1, 0, 1]), np.array([0, 2]), size=3)
    assert_allclose(np.exp(-2 * np.array(found)), [1 / 9, 3 / 7 * 1 / 7, (1 + 3 / 7) / 2 * (1 / 7) / 3])


def test_the_attention_that_is_shown_is_what_the_network_uses(run):
    tokens = run.model.encoder.encode(VERSE[:8])
    (weights,) = attention_weights(run.model, tokens)
    mixed, attended = (each[0] for each in run.model.outputs(tokens)[3:5])
    assert_allclose(np.hstack([weights[0] @ mixed[:, 32:40], weights[1] @ mixed[:, 40:]]), attended, atol=1e-4)


def test_the_report_shows_the_text_as_text(run):
    page = gn.write_report(run).read_text("utf-8")
    assert all(f'<section id="{name}">' in page for name in run.model.task.report_sections)
    assert "いろはにほへと" in page
    hostile = gn.plots.surprisal(run.model, "<b>$a$ &\x01\u0301").to_svg()
    assert "".join(ElementTree.fromstring(hostile).itertext()).count("<") == 1


def test_onnx_gives_the_same_logits(run, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    gn.interop.export(run.model, tmp_path / "model.onnx")
    session, tokens = onnxruntime.InferenceSession(tmp_path / "model.onnx"), run.model.encoder.encode(VERSE[:8])
    (logits,) = session.run(None, {"inputs": tokens[None].astype(np.int64)})
    assert_allclose(logits, run.model.output(tokens, -1), atol=1e-4)
    assert json.loads(session.get_modelmeta().custom_metadata_map["characters"]) == "".join(sorted(VERSE))
