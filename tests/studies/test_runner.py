import contextlib
import csv
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import glassnet as gn
from glassnet.studies.conditions import conditions
from glassnet.studies.findings import findings

SMALL = gn.Study(
    {"noise": [0, 20]},
    "relu-100",
    set={"steps": 60, "eval_every": 0},
    test={"noise": [20], "corruptions": ["blur:2"]},
    repeats=2,
)
FILE = "repeats = {repeats}\n[set]\nsteps = {steps}\neval_every = 0\n[grid]\nhidden = [10, 20]\n[test]\nnoise = [10]\n"


def models(folder):
    return {path.parent.name: path.read_bytes() for path in folder.glob("trials/*/model.safetensors")}


def counted(study, data, folder, **options):
    """The results, and how many trials were already there."""
    done = []
    return gn.run_study(
        study, data, out=folder, overwrite=True, jobs=1, progress=lambda _, count, __: done.append(count), **options
    ), done[0]


def test_each_trial_is_the_run_that_its_recipe_gives(digits, tmp_path):
    results = gn.run_study(SMALL, digits, out=tmp_path, jobs=1)
    rows = list(csv.DictReader((tmp_path / "results.csv").read_text().splitlines()))
    assert len(rows) == 4 * 3
    row = next(row for row in rows if (row["noise"], row["seed"], row["test"]) == ("20", "1", "noise"))
    with gn.threads(1):
        alone = gn.fit("relu-100", digits, steps=60, noise=20, seed=1)
    assert float(row["accuracy"]) == alone.evaluate(digits.test, under=gn.Noise(20)).accuracy
    assert np.array_equal(gn.load(tmp_path / row["run"]).parameters["W1"], alone.parameters["W1"])
    same = [float(each["accuracy"]) for each in rows if (each["noise"], each["test"]) == ("20", "blur")]
    assert results.score({"noise": 20}, ("blur", 2)).mean == pytest.approx(np.mean(same))


def test_bits_do_not_depend_on_jobs(digits, tmp_path):
    for jobs in (1, 2):
        gn.run_study(SMALL, digits, out=tmp_path / str(jobs), jobs=jobs)
    assert models(tmp_path / "1") == models(tmp_path / "2") != {}
    assert (tmp_path / "1" / "results.csv").read_text() == (tmp_path / "2" / "results.csv").read_text()


def test_only_unchanged_trials_are_reused(digits, tmp_path):
    assert counted(SMALL, digits, tmp_path)[1] == 0
    assert counted(SMALL.changed(repeats=3), digits, tmp_path)[1] == 4
    assert counted(SMALL.changed({"lr": 0.2}), digits, tmp_path)[1] == 0
    assert counted(SMALL.changed(test={"noise": [5]}), digits, tmp_path)[1] == 0
    assert counted(SMALL, gn.Dataset(digits.train[1:], digits.test), tmp_path)[1] == 0


def test_ones_own_code_reaches_the_workers_and_an_edit_is_noticed(python, root, idx_folder, tmp_path):
    for name in ("own_study.toml", "own_parts.py"):
        (tmp_path / name).write_text((root / "examples" / name).read_text("utf-8"), "utf-8")

    def run():
        flags = [
            "--plugin",
            "own_parts.py",
            "--set",
            "steps=20",
            "--repeats",
            1,
            "--jobs",
            2,
            "--out",
            "s",
            "--overwrite",
        ]
        done = python("-m", "glassnet", "study", "own_study.toml", idx_folder, *flags, "--no-report", "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout), next(line for line in done.stderr.splitlines() if "trials in" in line)

    first, (again, progress) = run()[0], run()
    assert again == first and "4/4" in progress and ["stripes", 1] in first["tests"]
    with (tmp_path / "own_parts.py").open("a") as file:
        file.write("Stripes.apply = lambda self, images, rng: images * 0\n")
    changed, progress = run()
    assert "0/4" in progress and changed["accuracy"][0][1] < 0.2 < first["accuracy"][0][1]


def test_a_trial_that_diverges_is_a_marked_row(digits, tmp_path):
    results = gn.run_study(SMALL.changed(grid={"lr": [0.1, 1e6]}), digits, out=tmp_path, jobs=1)
    assert {(row["lr"], row["status"], row["accuracy"] is None) for row in results.rows()} == {
        (0.1, "ok", False),
        (1e6, "diverged", True),
    }
    assert "2 of the trials diverged" in findings(results)[-1]


def test_folds_test_every_sample_once(digits, tmp_path):
    results = gn.run_study(SMALL.changed(grid={}, folds=3), digits, out=tmp_path, jobs=1)
    assert results.outcomes({}).shape == (2, 1330)
    tests = [run.dataset.test for run in results.runs({})[:3]]
    everything = np.concatenate([digits.train.inputs, digits.test.inputs])
    assert sorted(image.tobytes() for test in tests for image in test.inputs) == sorted(
        map(bytes, everything.reshape(1330, -1))
    )
    assert np.ptp([np.bincount(test.labels) for test in tests], axis=0).max() == 1


def test_the_probes_see_what_a_hidden_layer_adds(tmp_path):
    points = np.random.default_rng(0).uniform(-1, 1, (1500, 2))
    data = gn.Dataset.from_arrays(points, points.prod(axis=1) > 0)
    study = gn.Study(
        set={"steps": 1500, "optimizer": "adam", "lr": 0.01, "eval_every": 0},
        test={"corruptions": ["blur:1"]},
        repeats=1,
        probe=True,
    )
    results = gn.run_study(study, data, out=tmp_path, jobs=1)
    assert results.measures({}, "linear_on_inputs") < 0.7 and results.measures({}, "linear_on_hidden") > 0.95
    assert any(text.startswith("Left out: blur") for text in findings(results))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[grid]\nlr = 0.1", "must be a list"),
        ("lr = 0.1", r"under \[set\] or \[grid\]"),
        ("[grid]\nlabel = ['a', 'b']", "cannot vary label"),
        ("[variants]\na = { image_size = 8 }", "cannot change image_size"),
        ("[for_tables.grid]\nlr = [1]", "for_tables holds only"),
        ("[grid]\nhiden = [1]", "Did you mean 'hidden'"),
        ("[test]\ncorruptions = ['blurr']", "Did you mean 'Blur'"),
        (f"[grid]\nlr = {list(range(1, 101))}\nhidden = {list(range(1, 101))}", "30,000 trials"),
    ],
)
def test_a_mistake_is_named_before_any_training(tmp_path, text, message):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(gn.InputError, match=message):
        gn.run_study(tmp_path / "s.toml", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_noise_studys_json(python, idx_folder):
    done = python(
        "-m",
        "glassnet",
        "study",
        "noise",
        idx_folder,
        "--recipe",
        "relu-100",
        "--set",
        "steps=150",
        "--repeats",
        1,
        "--jobs",
        1,
        "--json",
    )
    found = json.loads(done.stdout)
    assert (found["train_noise"], found["test_noise"]) == ([0, 5, 10, 15, 20, 25], list(range(26)))
    assert np.shape(found["accuracy"]) == (6, 26) and found["accuracy"][5][25] > found["accuracy"][0][25]
    assert "Warning" not in done.stderr


def test_compare_scores_saved_runs_on_the_same_images(digits, tmp_path):
    runs = [gn.train(digits, "relu-100", out=tmp_path / str(noise), steps=50, noise=noise) for noise in (0, 20)]
    found = gn.compare(runs)
    assert found.differences == {"noise": [None, 20]}
    assert found.score(1, ("noise", 20)).mean == runs[1].results["noisy_test_accuracy"]
    with pytest.raises(gn.InputError, match="different test data"):
        gn.compare([runs[0], gn.train(gn.Dataset(digits.train, digits.test[1:]), out=tmp_path / "other", steps=1)])


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def start(*arguments, folder):
    return subprocess.Popen(
        [sys.executable, "-m", *map(str, arguments)], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def test_a_killed_study_goes_on(python, idx_folder, tmp_path):
    (tmp_path / "s.toml").write_text(FILE.format(repeats=4, steps=2000))
    command = ["glassnet", "study", "s.toml", idx_folder, "--jobs", 1, "--no-report"]
    process = start(*command, folder=tmp_path)
    wait_for(lambda: any(tmp_path.glob("studies/*/trials/*/scores.safetensors")))
    process.kill()
    process.wait()
    assert " 0/8" not in python("-m", *command).stderr
    python("-m", *command, "--out", "whole")
    (resumed,) = tmp_path.glob("studies/*")
    assert (resumed / "results.csv").read_text() == (tmp_path / "whole" / "results.csv").read_text()


@pytest.mark.slow
def test_a_dask_cluster_that_loses_a_worker(python, root, idx_folder, tmp_path):
    pytest.importorskip("distributed")
    (tmp_path / "s.toml").write_text(
        FILE.format(repeats=5, steps=1500).replace("[grid]", 'activation = "Swish"\n[grid]')
    )
    for name in ("scheduler", "a", "b"):
        (tmp_path / name).mkdir()
    contact, quiet = (
        tmp_path / "scheduler.json",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    cluster = [
        start("dask", "scheduler", "--port", 0, *quiet, "--scheduler-file", contact, folder=tmp_path / "scheduler")
    ]
    try:
        wait_for(lambda: contact.exists() and contact.read_text().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        cluster += [
            start("dask", "worker", address, *quiet, "--nthreads", 1, "--no-nanny", folder=tmp_path / name)
            for name in "ab"
        ]
        from distributed import Client

        with Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        plugin = tmp_path / "mine.py"
        plugin.write_text((root / "examples" / "own_parts.py").read_text("utf-8"), "utf-8")
        command = ["glassnet", "study", "s.toml", idx_folder, "--plugin", plugin, "--no-report"]
        python("-m", *command, "--out", "local")
        cluster.append(study := start(*command, "--out", "remote", "--scheduler", address, folder=tmp_path))
        wait_for(lambda: (tmp_path / "remote" / "trials").exists())
        plugin.unlink()  # From here on, only the client has the code and the data.
        idx_folder.rename(tmp_path / "gone")
        wait_for(lambda: len(models(tmp_path / "remote")) >= 2)
        assert study.poll() is None
        os.kill(cluster[1].pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        assert study.wait(300) == 0
    finally:
        for process in cluster:
            process.kill()
            process.wait()
    assert models(tmp_path / "remote") == models(tmp_path / "local")
    assert (tmp_path / "remote" / "results.csv").read_text() == (tmp_path / "local" / "results.csv").read_text()


def test_a_train_size_that_a_fold_cannot_fill_is_named(digits, tmp_path):
    pooled = len(digits.train) + len(digits.test)
    study = gn.Study({"train_size": [20, pooled]}, "relu-100", set={"steps": 2}, repeats=1, folds=2)
    results = gn.run_study(study, digits, out=tmp_path, jobs=1)
    assert results.shortfalls == {pooled: pooled // 2}
    assert any(f"stands for {pooled // 2:,} samples" in line for line in findings(results))


def test_a_bare_attack_has_five_severities_in_any_case():
    assert list(conditions({"attacks": ["PGD"]}))[1:] == [("pgd", each) for each in (0.01, 0.03, 0.1, 0.2, 0.3)]


@pytest.mark.skipif(sys.platform != "linux", reason="It finds the workers in /proc.")
@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_workers_end_with_their_study(idx_folder, tmp_path, stop):
    def is_alive(pid):
        with contextlib.suppress(OSError):
            return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"

    (tmp_path / "s.toml").write_text(FILE.format(repeats=200, steps=500))
    process = start("glassnet", "study", "s.toml", idx_folder, "--jobs", 2, "--no-report", folder=tmp_path)
    try:
        wait_for(lambda: any(tmp_path.glob("studies/*/trials/*/scores.safetensors")))
        children = [
            pid for each in Path(f"/proc/{process.pid}/task").glob("*/children") for pid in each.read_text().split()
        ]
    finally:
        getattr(process, stop)()
        process.wait()
    assert len(children) >= 2
    wait_for(lambda: not any(map(is_alive, children)))
