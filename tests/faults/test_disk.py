"""Whenever the disk fails or the process dies, what is on disk opens, and going on gives the unbroken result."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from itertools import count

import numpy as np
import pytest

import glassnet as gn
from glassnet.model import folders, tensors
from glassnet.training import session

STUDY = "[set]\nsteps = 60\nhidden = 16\neval_every = 0\n[grid]\nnoise = [0, 10]\n[test]\nnoise = [5]\n"
OFTEN = """
import glassnet.cli, glassnet.training.session as session
session.CHECKPOINT_SECONDS, session.CHECKPOINT_COST = 0, 0.5
glassnet.cli.main()
"""


def train(data, out):
    gn.train(data, "mlp", out=out, resume=True, steps=6, hidden=[8])


def study(data, out):
    gn.run_study(gn.Study({"noise": [0, 10]}, "mlp", {"steps": 2, "hidden": [8]}, repeats=1), data, out=out, jobs=1)


def outcome(folder):
    names = ("model.safetensors", "history.csv", "results.csv")
    return {path.relative_to(folder): path.read_bytes() for name in names for path in folder.rglob(name)}


def check_it_opens(folder):
    for path in folder.rglob("*"):
        if path.name == "model.safetensors":
            gn.load(path)
        elif path.suffix == ".safetensors":
            tensors.read(path, "checkpoint" if path.stem == "checkpoint" else "trial")
        elif path.suffix == ".json":
            assert folders.find_record(path.parent, path.stem)
        elif path.suffix == ".toml":
            gn.load_recipe(path)


@pytest.mark.filterwarnings("ignore:Could not write")
@pytest.mark.parametrize("job", [train, study])
def test_a_disk_that_fills_at_any_write(job, digits, tmp_path, monkeypatch):
    monkeypatch.setattr(session, "CHECKPOINT_SECONDS", 0 if job is train else 100)
    monkeypatch.setattr(session, "CHECKPOINT_COST", 1e9)
    job(digits, tmp_path / "whole")
    for room in count():
        folder, writes = tmp_path / str(room), iter(range(room))

        def fsync(file, writes=writes):
            if next(writes, None) is None:
                os.ftruncate(file, 10)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        with monkeypatch.context() as full:
            full.setattr(os, "fsync", fsync)
            try:
                job(digits, folder)
                break
            except OSError as error:
                assert error.errno == errno.ENOSPC and error.filename
        check_it_opens(folder)
        job(digits, folder)
        assert outcome(folder) == outcome(tmp_path / "whole")
    assert room > 10


@pytest.mark.skipif(sys.platform != "linux", reason="Permissions are taken from root with Linux's setpriv.")
@pytest.mark.parametrize("command", [["train", "--resume", "--steps", "6"], ["study", "width"], ["report"]])
def test_a_read_only_folder_is_named_and_left_as_it_was(command, idx_folder, tmp_path):
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if as_user and not shutil.which("setpriv"):
        pytest.skip("root may write anywhere.")
    folder = tmp_path / "shut"
    folder.mkdir()
    if command == ["report"]:
        train(idx_folder, folder)
    before = outcome(folder)
    folder.chmod(0o555)
    place = [folder] if command == ["report"] else [idx_folder, "--out", folder]
    done = subprocess.run(
        [*as_user, sys.executable, "-m", "glassnet", *command, *place], capture_output=True, text=True
    )
    assert done.returncode == 2 and "shut" in done.stderr and "Permission denied" in done.stderr, done.stderr
    assert outcome(folder) == before


def test_two_studies_cannot_share_a_folder(digits, tmp_path):
    def intrude(*_):
        with pytest.raises(gn.InputError, match="Another glassnet"):
            study(digits, tmp_path)

    assert gn.run_study(gn.Study(set={"steps": 2}, repeats=1), digits, out=tmp_path, jobs=1, progress=intrude).cells


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "killpg"), reason="There are no process groups here.")
@pytest.mark.parametrize("kind", ["train", "study"])
def test_fifty_kills(kind, idx_folder, tmp_path):
    (tmp_path / "grid.toml").write_text('recipe = "mlp"\n' + STUDY)
    flags = (
        ["train", idx_folder, "--steps", "1500", "--resume"]
        if kind == "train"
        else ["study", "grid.toml", idx_folder, "--jobs", "1"]
    )

    def start(folder):
        command = [sys.executable, "-c", OFTEN, *flags, "--no-report", "--out", folder]
        process = subprocess.Popen(
            command, cwd=tmp_path, start_new_session=True, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL
        )
        while not folder.exists() and process.poll() is None:
            time.sleep(0.001)
        return process, time.monotonic()

    for name in ("warm", "whole"):
        process, began = start(tmp_path / name)
        assert process.wait() == 0
    span, rng, kills = time.monotonic() - began, np.random.default_rng(0), 0
    while kills < 50:
        process, _ = start(folder := tmp_path / "killed")
        time.sleep(rng.uniform(0, span))
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        kills += process.wait() == -signal.SIGKILL
        check_it_opens(folder)
        assert start(folder)[0].wait() == 0
        assert outcome(folder) == outcome(tmp_path / "whole")
        shutil.rmtree(folder)
