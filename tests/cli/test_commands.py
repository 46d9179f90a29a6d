import csv
import json
import os
import subprocess
import sys
import time

import numpy as np
import pytest
from click.testing import CliRunner

from glassnet.cli import app
from glassnet.errors import InputError, naming_flags


@pytest.fixture
def glassnet(python):
    return lambda *arguments, **options: python("-m", "glassnet", *arguments, **options)


def test_the_main_job(glassnet, tmp_path):
    trained = glassnet("train", "--recipe", "relu-100", "--json")
    results, run = json.loads(trained.stdout), tmp_path / "runs" / "relu-100-1"
    assert "SGD at rate 0.1" in trained.stderr and "Warning" not in trained.stderr
    assert (results["steps"], results["resumed_from_step"], results["classes"]) == (4000, 0, list(range(10)))
    assert np.trace(results["confusion"]) / 10_000 == results["test_accuracy"] > 0.959
    assert np.sum(results["confusion"], axis=1)[:2].tolist() == [980, 1135]
    history = list(csv.DictReader((run / "history.csv").read_text().splitlines()))
    assert len(history) == 4001 and float(history[0]["test_accuracy"]) < 0.3
    assert sum(bool(row["test_accuracy"]) for row in history) == 81
    evaluated = json.loads(glassnet("evaluate", run / "model.safetensors", "--json").stdout)
    assert (evaluated["accuracy"], evaluated["count"]) == (results["test_accuracy"], 10_000)
    page = (run / "report.html").read_text("utf-8")
    assert f"{results['test_accuracy']:.2%}" in page and any((run / "figures").iterdir())


def test_help_loads_nothing_heavy(python):
    imported = python("-X", "importtime", "-m", "glassnet", "train", "--help")
    assert "--recipe" in imported.stdout
    assert not [
        name for name in ("numpy", "numba", "matplotlib", "scipy", "sklearn") if f" {name}\n" in imported.stderr
    ]


@pytest.mark.parametrize(
    ("command", "code", "message"),
    [
        ("train --recipe relu100", 2, "Did you mean 'relu-100'"),
        ("train --plugin missing.py --activation mine", 2, "missing.py"),
        ("train --recipe relu-100 --lr 1e6", 1, "Lower --lr"),
    ],
)
def test_each_kind_of_error_gets_one_message_and_its_exit_code(glassnet, command, code, message):
    done = glassnet(*command.split())
    assert (done.returncode, done.stdout) == (code, "")
    assert message in done.stderr.splitlines()[-1] and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train --set dropuot=0.1", "Did you mean 'dropout'"),
        ("train --hidden 3,x", "hidden"),
        ("train --steps 1 --epochs 1", "not both"),
        ("train nowhere", "nowhere' does not exist"),
        ("train --resume", "no unfinished run"),
        ("train xor --hidden 400,400 --set gradients=numerical", "--hidden 10"),
        ("train xor --backbone 2024", "2024 does not exist"),
        ("evaluate nothing", "nothing"),
        ("report .", "not a run folder"),
    ],
)
def test_a_mistake_is_named(command, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with naming_flags(), pytest.raises(InputError, match=message):
        CliRunner().invoke(app, command.split(), catch_exceptions=False)


def test_a_rate_that_does_not_suit_the_optimizer_is_named(glassnet, idx_folder):
    done = glassnet(
        "train",
        idx_folder,
        "--lr",
        0.1,
        "--steps",
        2,
        "--no-report",
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        encoding="cp1252",
    )
    assert done.returncode == 0 and "very high for AdamW. Try --lr 0.001" in done.stderr


def test_after_kill_a_resumed_run_has_the_same_bits(glassnet, idx_folder, tmp_path):
    flags = ["train", str(idx_folder), "--steps", "3000", "--no-report", "--json"]
    often = "import glassnet.training.session as s, glassnet.cli as c; s.CHECKPOINT_SECONDS = 0.02; c.main()"
    glassnet(*flags, "--out", "whole")
    process = subprocess.Popen([sys.executable, "-c", often, *flags], cwd=tmp_path, stderr=subprocess.PIPE)
    next(line for line in process.stderr if line.startswith(b"[########"))
    time.sleep(0.02)
    process.kill()
    process.communicate()
    assert "--resume" in glassnet("evaluate", "runs/mlp-1").stderr
    assert 0 < json.loads(glassnet("train", "--resume", "--no-report", "--json").stdout)["resumed_from_step"] < 3000
    for name in ("model.safetensors", "history.csv"):
        assert (tmp_path / "runs" / "mlp-1" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_the_model_is_saved_when_drawing_fails(python, idx_folder, tmp_path):
    broken = "import sys, glassnet.cli as c; sys.modules['matplotlib'] = None; c.main()"
    done = python("-c", broken, "train", idx_folder, "--steps", 2, "--out", "r")
    assert "report failed" in done.stderr and (tmp_path / "r" / "model.safetensors").exists()


def test_ones_own_layer_works_in_every_command(glassnet, root, idx_folder):
    plugin = ("--plugin", root / "examples" / "own_parts.py")
    assert "dbeta" in glassnet("gradcheck", f"{plugin[1]}:Swish(0.5)").stdout
    trained = glassnet("train", idx_folder, *plugin, "--activation", "swish", "--steps", 60, "--out", "r", "--json")
    assert "Warning" not in trained.stderr
    assert "--plugin" in glassnet("evaluate", "r").stderr
    accuracy = json.loads(glassnet("evaluate", "r", *plugin, "--json").stdout)["accuracy"]
    assert accuracy == json.loads(trained.stdout)["test_accuracy"] > 0.7


def test_gradcheck_passes_the_built_in_and_fails_the_wrong(glassnet, tmp_path):
    assert glassnet("gradcheck").returncode == 0
    (tmp_path / "a:b.py" if os.name != "nt" else tmp_path / "b.py").write_text(
        "import glassnet as gn\nclass Mine(gn.Tanh):\n    def backward(self, Y, dY):\n        return dY * (1 - Y)\n"
    )
    done = glassnet("gradcheck", f"{next(tmp_path.glob('*b.py'))}:Mine")
    assert done.returncode == 1 and "FAIL  Mine()" in done.stdout


def test_ctrl_c_ends_any_command_with_130(python):
    script = "import glassnet.cli as c, glassnet.model.loading as s, signal as g\ns.load = lambda *_: g.raise_signal(2)"
    assert python("-c", f"{script}\nc.main()", "evaluate", "run").returncode == 130


def test_evaluate_needs_only_the_test_files_and_notices_a_change_in_them(glassnet, idx_folder, idx_bytes, digits):
    def write(kind, array):
        (idx_folder / f"t10k-{kind}-ubyte.gz").write_bytes(idx_bytes(array))

    write("images-idx3", np.concatenate([digits.train.inputs[:3], digits.test.inputs[3:]]))
    trained = json.loads(glassnet("train", idx_folder, "--steps", 20, "--out", "r", "--no-report", "--json").stdout)
    (idx_folder / "train-images-idx3-ubyte.gz").write_bytes(b"")
    scored = json.loads(glassnet("evaluate", "r", "--json").stdout)
    assert (scored["accuracy"], scored["overlap"]) == (trained["test_accuracy"], 3)
    (idx_folder / "train-images-idx3-ubyte.gz").write_bytes(idx_bytes(digits.train.inputs))
    write("images-idx3", digits.test.inputs)
    assert "no longer what" in glassnet("evaluate", "r").stderr
    assert json.loads(glassnet("evaluate", "r", idx_folder, "--json").stdout)["overlap"] is None
