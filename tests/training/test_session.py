import csv
import signal
from pathlib import Path

import numpy as np
import pytest

import glassnet as gn
from glassnet.training import session

KEYS = {
    "noise": 5,
    "fresh_noise": True,
    "shift": 1,
    "adversarial": 0.05,
    "adversarial_steps": 2,
    "hidden": [40],
    "dropout": 0.2,
    "epochs": 30,
    "lr": 0.02,
    "validation": 0.2,
    "patience": 4,
}


def interrupt_at(number):
    def watcher(run, trainer):
        for step in trainer:
            if step.number == number:
                signal.raise_signal(signal.SIGINT)
            yield step

    return watcher


def contents(run):
    return [(run.folder / name).read_bytes() for name in ("model.safetensors", "history.csv", "confusion.csv")]


@pytest.mark.parametrize("stop", [1, 14, 21])
def test_a_resumed_run_ends_with_the_same_bits(digits, tmp_path, stop):
    whole = gn.train(digits, out=tmp_path / "whole", **KEYS)
    with pytest.raises(KeyboardInterrupt):
        gn.train(digits, out=tmp_path / "parts", watcher=interrupt_at(stop), **KEYS)
    parts = gn.train(digits, out=tmp_path / "parts", resume=True, **(KEYS if stop == 14 else {}))
    assert (parts.results["resumed_from_step"], whole.results["resumed_from_step"]) == (stop, 0)
    assert contents(parts) == contents(whole)


def test_resuming_refuses_what_has_changed(digits, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        gn.train(digits, out=tmp_path, watcher=interrupt_at(3), threads=2, **KEYS)
    with pytest.raises(gn.InputError, match=r"lr was 0\.02 and is now 0\.5"):
        gn.train(digits, out=tmp_path, resume=True, lr=0.5)
    with pytest.raises(gn.InputError, match="threads was 2"):
        gn.train(digits, out=tmp_path, resume=True, threads=1)
    with pytest.raises(gn.InputError, match="no longer what"):
        gn.train(gn.Dataset(digits.train[1:], digits.test), out=tmp_path, resume=True)


def test_nothing_is_overwritten_unasked(digits, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = (gn.train(digits, steps=2) for _ in range(2))
    assert (first.folder, second.folder) == (Path("runs/mlp-1"), Path("runs/mlp-2"))
    before = contents(first)
    with pytest.raises(gn.InputError, match="Replace it with overwrite=True"):
        gn.train(digits, out=first.folder, steps=3)
    assert contents(first) == before
    (first.folder / "notes.txt").write_text("mine")
    assert gn.train(digits, out=first.folder, steps=3, overwrite=True).results["steps"] == 3
    assert (first.folder / "notes.txt").read_text() == "mine"
    (tmp_path / "figures").mkdir()
    with pytest.raises(gn.InputError, match="figures"):
        gn.train(digits, out=tmp_path, steps=3, overwrite=True)


def test_two_runs_cannot_share_a_folder(digits, tmp_path):
    def watcher(run, trainer):
        with pytest.raises(gn.InputError, match="Another glassnet"):
            gn.train(digits, out=tmp_path, resume=True)
        return trainer

    assert gn.train(digits, out=tmp_path, steps=2, watcher=watcher).is_finished


def test_a_run_that_diverges_keeps_a_good_checkpoint(digits, tmp_path, monkeypatch):
    from safetensors.numpy import load_file

    monkeypatch.setattr(session, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(session, "CHECKPOINT_COST", 1e9)
    with pytest.raises(gn.DivergedError, match="Lower lr"):
        gn.train(digits, "relu-100", out=tmp_path, lr=1e6)
    kept = load_file(tmp_path / "checkpoint.safetensors")
    assert np.isfinite(kept["now.W1"]).all() and len(kept["history"]) > 1
    assert not (tmp_path / "model.safetensors").exists()


def test_the_saved_recipe_repeats_the_run(digits, tmp_path):
    first = gn.train(digits, out=tmp_path / "a", optimizer=gn.Nesterov(0.05, 0.8), steps=20, seed=4)
    assert contents(gn.train(digits, tmp_path / "a" / "recipe.toml", out=tmp_path / "b")) == contents(first)


def test_class_names_stay_text_in_a_spreadsheet(tmp_path):
    data = gn.Dataset.from_arrays(np.eye(2), ["=1+1", "猫,"], test=(np.eye(2), ["=1+1", "猫,"]))
    gn.train(data, out=tmp_path, steps=1)
    rows = list(csv.reader((tmp_path / "confusion.csv").read_text("utf-8-sig").splitlines()))
    assert rows[0][1:] == [row[0] for row in rows[1:]] == ["'=1+1", "猫,"]


def test_a_table_that_is_open_in_a_spreadsheet_loses_nothing(digits, tmp_path, monkeypatch):
    gn.train(digits, out=tmp_path, steps=2)
    before = (tmp_path / "history.csv").read_bytes()

    def as_on_windows(act):
        def guarded(*paths, **options):
            if paths[-1] == tmp_path / "history.csv":
                raise PermissionError(13, "The file is being used by another process")
            return act(*paths, **options)

        return guarded

    for name in ("unlink", "replace"):
        monkeypatch.setattr(Path, name, as_on_windows(getattr(Path, name)))
    with pytest.warns(UserWarning, match=r"history-new\.csv"):
        gn.train(digits, out=tmp_path, steps=5, overwrite=True)
    assert len(gn.Run(tmp_path).model.history) == 5 and (tmp_path / "history.csv").read_bytes() == before
