"""What goes wrong for people with other tools, where no part's own tests cover it."""

import csv
import mimetypes
import os
from pathlib import Path

import httpx
import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import glassnet as gn
from glassnet.cli import app
from glassnet.compute import cores as counting
from glassnet.data.scaling import Scaling


def blocks(labels):
    """Each row is 1 in its own class's column, so a single layer learns them all."""
    _, numbers = np.unique(labels, axis=0, return_inverse=True)
    inputs = np.eye(numbers.max() + 1)[numbers.ravel()]
    return gn.Dataset.from_arrays(inputs, labels, test=(inputs, labels))


def learnt(data):
    return gn.fit([gn.Dense()], data, steps=60, lr=0.1)


def test_a_run_first_prints_its_layers_optimizer_and_rate(idx_folder, tmp_path):
    flags = ["--hidden", "7", "--optimizer", "sgd", "--steps", "2", "--no-report", "--out", str(tmp_path / "run")]
    said = CliRunner().invoke(app, ["train", str(idx_folder), *flags]).output
    before_training = said[: said.index("step 1/2")]
    assert "Dense(units=7" in before_training and "SGD at rate 0.1 " in before_training
    assert "Warning" not in before_training


def test_a_loss_that_never_falls_at_a_usual_rate_is_named(digits):
    with pytest.warns(UserWarning, match=r"hardly learnt.*\(lr\).*init=he"):
        gn.fit([gn.Dense(7, init=0.0), gn.ReLU(), gn.Dense(init=0.0)], digits, optimizer="sgd", steps=100)


@pytest.mark.parametrize("size", [4, 99])
def test_metrics_do_not_depend_on_the_batch_size(size):
    inputs, labels = np.random.default_rng(0).normal(size=(10, 3)), np.arange(10) % 3
    data = gn.Dataset.from_arrays(inputs, labels, test=(inputs, labels))
    model = gn.fit([gn.Dense()], data, optimizer=gn.SGD(1e-12), epochs=1, batch_size=size)
    logits = (inputs - inputs.mean(axis=0)) / inputs.std(axis=0) @ model.start["W1"]
    loss = np.mean(np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(10), labels])
    sizes = np.diff([*range(0, 10, size), 10])
    assert np.average(model.history["batch_loss"][1], weights=sizes) == pytest.approx(loss, rel=1e-5)
    assert model.history["train_loss"][1][-1] == pytest.approx(loss, rel=1e-5)


def test_dropout_and_batch_normalisation_do_not_weaken_an_attack():
    rng = np.random.default_rng(0)
    plain = gn.Network([gn.Dense(3)], (2, 2))
    guarded = gn.Network([gn.Dropout(0.9), gn.Dense(3), gn.BatchNorm(1e-12)], (2, 2))
    guarded.parameters["W1"] = plain.parameters["W1"]  # In prediction, the two are now the same function.
    images = rng.uniform(0.3, 0.7, (20, 2, 2))
    samples = gn.Split(images, plain.probabilities(images).argmax(axis=1))
    expected, found = (
        gn.Model(network, [0, 1, 2], Scaling(1, is_pixels=True)).stressed(samples, gn.FGSM(0.2)).inputs
        for network in (plain, guarded)
    )
    assert_allclose(np.abs(found - images), 0.2, atol=1e-6)
    assert_array_equal(found, expected)


@pytest.mark.parametrize("arrange", [np.asfortranarray, lambda images: images.repeat(2, axis=2)[:, :, ::2]])
def test_odd_read_only_arrays_train_alike_and_are_unchanged(digits, arrange):
    images, labels = digits.test.inputs, digits.test.labels
    odd = arrange(images)
    odd.flags.writeable = False
    expected, found = (
        gn.fit([gn.Dense()], gn.Dataset.from_arrays(each, labels, test=(each, labels)), steps=3, noise=10)
        for each in (images, odd)
    )
    assert_array_equal(found.probabilities(odd), expected.probabilities(images))
    assert_array_equal(odd, images)


@pytest.mark.parametrize(
    ("labels", "answers"),
    [
        (list(range(1, 27)), list(range(1, 27))),
        ([9, 3, 7], [9, 3, 7]),
        ([[6.0], [1.0], [2.0]], [6, 1, 2]),
        ([True, False], [True, False]),
        ([[0, 0, 1], [1, 0, 0], [0, 1, 0]], [2, 0, 1]),
    ],
)
def test_predictions_come_back_in_the_users_labels(labels, answers):
    data = blocks(labels * 20)
    found = learnt(data).predict(data.test.inputs).tolist()
    assert found == answers * 20 and type(found[0]) is type(answers[0])


@pytest.mark.parametrize("litter", [".DS_Store", "desktop.ini", ".Trashes/0.png", "$RECYCLE.BIN/0.png"])
def test_what_macos_and_windows_leave_is_neither_class_nor_sample(tmp_path, litter):
    strays = [f"{folder}/{litter}" for folder in (".", "cat")]
    for number, name in enumerate([f"{kind}/{n}.png" for kind in ("cat", "dog") for n in range(5)] + strays):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".png":
            Image.new("L", (8, 8), 20 * number).save(path)
        else:
            path.write_bytes(b"\0\0\0\1Bud1")
    data = gn.load_dataset(tmp_path)
    assert (data.classes.tolist(), len(data.train) + len(data.test)) == (["cat", "dog"], 10)


@pytest.mark.parametrize(
    ("limits", "cores"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000\n"}, 8),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 8),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
    ],
)
def test_a_containers_quota_and_a_jobs_limit_are_kept(tmp_path, monkeypatch, limits, cores):
    (tmp_path / "cpu").mkdir()
    for name, text in limits.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(counting, "Path", lambda _, name: tmp_path / name)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert counting.allowed_cores.__wrapped__() == cores
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert counting.allowed_cores.__wrapped__() == min(2, cores)


def test_answers_survive_a_legacy_code_page(python, tmp_path):
    learnt(blocks(["犬", "猫"])).save(tmp_path / "model")
    np.save(tmp_path / "new.npy", np.eye(2))
    legacy = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = python("-m", "glassnet", "predict", "model", "new.npy", env=legacy)
    assert done.returncode == 0, done.stderr
    assert "犬" in done.stdout and "猫" in done.stdout


def test_a_study_keeps_names_as_text_and_loses_nothing_to_an_open_spreadsheet(digits, tmp_path, monkeypatch):
    replace = Path.replace

    def as_on_windows(path, target):
        if target.name == "results.csv":
            raise PermissionError(13, "The file is being used by another process")
        return replace(path, target)

    study = gn.Study(variants={"=1+1": {"steps": 2, "hidden": [7]}}, repeats=1)
    gn.run_study(study, digits, out=tmp_path, jobs=1)
    monkeypatch.setattr(Path, "replace", as_on_windows)
    with pytest.warns(UserWarning, match=r"results-new\.csv"):
        gn.run_study(study, digits, out=tmp_path, jobs=1)
    _, row = csv.reader((tmp_path / "results-new.csv").read_text("utf-8-sig").splitlines())
    assert "'=1+1" in row and "=1+1" not in row


def test_the_labs_scripts_are_served_as_scripts_whatever_the_system_says(monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    data = blocks(["a", "b"])
    with gn.open_lab(learnt(data), data=data, port=0, browser=False) as lab:
        served = httpx.get(f"{lab.url}main.js", trust_env=False)
    assert served.headers["content-type"].startswith("text/javascript")


def test_a_script_with_no_main_guard_runs_once(python, tmp_path):
    (tmp_path / "script.py").write_text("""
import multiprocessing
import numpy as np, glassnet as gn
multiprocessing.set_start_method("spawn")  # As on Windows and macOS.
print("began")
data = gn.Dataset.from_arrays(np.eye(2), [0, 1], test=(np.eye(2), [0, 1]))
gn.run_study(gn.Study(set={"steps": 2, "hidden": []}, repeats=2), data, out="study", jobs=2)
""")
    done = python("script.py")
    assert (done.returncode, done.stdout) == (0, "began\n"), done.stderr
    assert len(list(tmp_path.glob("study/trials/*/model.safetensors"))) == 2
