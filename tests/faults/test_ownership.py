"""No command loses a file: neither the user's, nor a run's before its replacement is complete."""

import os
import shutil
import signal
import stat
import sys
import threading
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import glassnet as gn
from glassnet import files
from glassnet.interop import export, save_run
from glassnet.training import session

STUDY = gn.Study({"noise": [0]}, "mlp", {"steps": 2, "hidden": [4]}, repeats=1)
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes, pipes or plain symlinks.")


def contents(folder):
    found = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
    return {str(name): path.read_bytes() for name, path in found.items() if not name.parts[0].startswith(".glassnet")}


def interrupt(run, trainer):
    for step in trainer:
        if step.number == 2:
            signal.raise_signal(signal.SIGINT)
        yield step


@pytest.fixture
def train(digits, tmp_path):
    return lambda out="run", **keys: gn.train(digits, out=tmp_path / out, **{"hidden": [4], "steps": 3} | keys)


@pytest.fixture
def run(train):
    return train()


def test_a_run_stays_whole_until_its_replacement_is_resumed_to_the_end(run, train):
    before = contents(run.folder)
    with pytest.raises(gn.DivergedError):
        train(overwrite=True, optimizer="sgd", lr=1e9, steps=50)
    assert contents(run.folder) == before and not run.is_stopped
    with pytest.raises(KeyboardInterrupt):
        train(overwrite=True, steps=6, watcher=interrupt)
    assert contents(run.folder) == before and gn.Run(run.folder).results["steps"] == 3
    resumed = train(resume=True, overwrite=True, steps=6)
    assert (resumed.folder, resumed.results["resumed_from_step"]) == (run.folder, 2)
    whole = contents(train("whole", steps=6).folder)
    assert contents(run.folder) | {"run.json": 0} == whole | {"run.json": 0}
    assert not any(path.is_dir() for path in run.folder.iterdir())


@pytest.mark.filterwarnings("ignore:Could not write")
def test_a_replacement_may_fail_at_any_rename(run, train, tmp_path, monkeypatch):
    old, new, rename = contents(run.folder), contents(train("whole", steps=6).folder), Path.replace
    for room in count():
        folder, renames = shutil.copytree(run.folder, tmp_path / str(room)), iter(range(room))

        def failing(source, target, renames=renames):
            if next(renames, None) is None:
                raise OSError(5, "Input/output error")
            return rename(source, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", failing)
            try:
                train(folder, overwrite=True, steps=6)
                break
            except OSError:
                pass
        assert contents(folder) == old or gn.Run(folder).latest.is_finished
        train(folder, overwrite=True, resume=gn.Run(folder).is_stopped, steps=6)
        assert contents(folder) | {"run.json": 0} == new | {"run.json": 0}
    assert room > 10


@pytest.mark.parametrize("saved", ["format-1", "format-2", None])
def test_overwriting_removes_the_old_report_and_nothing_of_the_users(train, root, tmp_path, saved):
    folder = shutil.copytree(root / "tests" / "saved" / saved / "run", tmp_path / "run") if saved else train().folder
    (folder / "figures").mkdir()
    mine = ["figures/mine.png", "figures/weights.svg", "history-new.csv", ".film.part", ".lock"]
    for name in mine:
        (folder / name).write_text("mine")
    with pytest.warns(UserWarning, match="weights.* is not the report's own"):
        gn.write_report(gn.Run(folder))
    assert (folder / "figures" / "curves.svg").exists()
    train(overwrite=True)
    assert [(folder / name).read_text() for name in mine] == ["mine"] * len(mine)
    assert len(list((folder / "figures").iterdir())) == 2 and not (folder / "report.html").exists()


@pytest.mark.parametrize("name", ["run.json", "study.json", "report.html", "results.csv"])
def test_a_strangers_file_is_not_ours(train, digits, tmp_path, name):
    (tmp_path / "trials").mkdir()
    (tmp_path / name).write_text('{"format": 1}')
    with pytest.raises(gn.InputError, match=name):
        gn.run_study(STUDY, digits, out=tmp_path, overwrite=True, jobs=1)
    for keys in ({}, {"overwrite": True}, {"resume": True}) if name != "results.csv" else ():
        with pytest.raises(gn.InputError, match=name):
            train(tmp_path, **keys)
    assert list(contents(tmp_path)) == [name]


def test_a_page_of_the_users_in_a_run_is_kept(run):
    (run.folder / "report.html").write_text("mine")
    with pytest.raises(gn.InputError, match="not written by glassnet"):
        gn.write_report(run)


def test_a_study_replaces_another_only_when_told_to(digits, tmp_path):
    gn.run_study(STUDY, digits, out=tmp_path, jobs=1)
    assert len(gn.run_study(STUDY.changed(repeats=2), digits, out=tmp_path, jobs=1).rows()) == 2
    before, other = contents(tmp_path), STUDY.changed({"lr": 0.5})
    with pytest.raises(gn.InputError, match="another study"):
        gn.run_study(other, digits, out=tmp_path, jobs=1)
    assert contents(tmp_path) == before
    assert len(gn.run_study(other, digits, out=tmp_path, overwrite=True, jobs=1).rows()) == 1


def test_an_import_that_replaces_another_keeps_its_data_with_it(run, digits, tmp_path):
    for data in (digits, gn.Dataset(digits.train, digits.test[1:])):
        save_run(run.model, data, tmp_path / "imported", overwrite=True)
        assert len(gn.Run(tmp_path / "imported").dataset.test) == len(data.test)
    gn.train(tmp_path / "imported" / "run-data.npz", out=tmp_path / "imported", overwrite=True, hidden=4, steps=1)
    assert len(gn.Run(tmp_path / "imported").dataset.test) == len(digits.test) - 1


def test_no_output_replaces_a_part_of_a_run_or_a_read_only_file(run, train, digits, python, tmp_path):
    other = train("other", seed=1)
    (shut := tmp_path / "shut.npz").write_text("mine")
    shut.chmod(0o444)
    np.save(tmp_path / "x.npy", digits.test.inputs[:2])
    before = contents(tmp_path)
    for name, reason in (("other/model.safetensors", "part of the run"), ("shut.npz", "read-only")):
        assert reason in python("-m", "glassnet", "predict", "run", "x.npy", "--out", name).stderr
        with pytest.raises(gn.InputError, match=reason):
            run.model.save(tmp_path / name)
    with pytest.raises(gn.InputError, match="read-only"):
        export(run.model, shut)
    assert contents(tmp_path) == before
    for _ in range(2):
        run.model.save(other.folder / "copy.safetensors")


def test_the_files_in_a_folder_of_data_are_inputs(run, tmp_path):
    for name in ("test.csv", "cat.png", "submission.csv"):
        (tmp_path / name).touch()
    for name in ("test.csv", "cat.png"):
        with pytest.raises(gn.InputError, match="an input"):
            run.check_output(tmp_path / name, tmp_path)
    run.check_output(tmp_path / "submission.csv", tmp_path)


@posix_only
def test_an_output_stays_the_kind_of_file_that_it_was(run, tmp_path):
    expected = (run.folder / "model.safetensors").read_bytes()
    (private := tmp_path / "private").touch(0o600)
    (link := tmp_path / "link").symlink_to(private)
    run.model.save(link)
    assert link.is_symlink() and private.read_bytes() == expected and stat.S_IMODE(private.stat().st_mode) == 0o600
    (into_run := tmp_path / "into-run").symlink_to(run.folder / "history.csv")
    with pytest.raises(gn.InputError, match="part of the run"):
        run.model.save(into_run)
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=run.model.save, args=[pipe], daemon=True).start()
    assert pipe.read_bytes() == expected and pipe.is_fifo()


def test_explanations_replace_only_explanations(python, mnist, tmp_path):
    from PIL import Image

    Image.fromarray(mnist.test.inputs[0]).save(tmp_path / "logo.png")
    command = ("-m", "glassnet", "read", "logo.png", "--explain", ".")
    assert [python(*command).returncode for _ in range(2)] == [0, 0]
    (tmp_path / "logo.svg").write_text("mine")
    assert "not an explanation" in python(*command).stderr and (tmp_path / "logo.svg").read_text() == "mine"


def deny(monkeypatch, name, times):
    """As Windows does while another program has the file open."""
    denials = iter(range(times))

    def guarded(act):
        def attempt(*paths, **options):
            if paths[-1].name == name and next(denials, None) is not None:
                raise PermissionError(13, "Access is denied")
            return act(*paths, **options)

        return attempt

    monkeypatch.setattr(files, "RETRY_PAUSES", (0, 0))
    for method in ("unlink", "replace"):
        monkeypatch.setattr(Path, method, guarded(getattr(Path, method)))


def test_a_file_that_is_open_for_a_moment_is_replaced(tmp_path, monkeypatch):
    deny(monkeypatch, "file", 2)
    files.replace(tmp_path / "file", "new")
    assert contents(tmp_path) == {"file": b"new"}


def test_a_checkpoint_that_stays_open_does_not_end_the_run(train, monkeypatch):
    monkeypatch.setattr(session, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(session, "CHECKPOINT_COST", 1e9)
    deny(monkeypatch, "checkpoint.safetensors", 10**6)
    with pytest.warns(UserWarning, match="Could not write"):
        assert train().is_finished


@pytest.mark.skipif(sys.platform != "win32", reason="Only Windows denies access to an open file.")
def test_a_checkpoint_that_is_really_open(train, monkeypatch):
    def holding(run, trainer):
        held.append((run.folder / "checkpoint.safetensors").open("rb"))
        return trainer

    held = []
    monkeypatch.setattr(session, "CHECKPOINT_SECONDS", 0)
    with pytest.warns(UserWarning, match="Could not write"):
        assert train(watcher=holding).is_finished
    held[0].close()
