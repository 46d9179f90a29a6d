"""Installs what is committed into clean environments, outside the checkout."""

import json
import os
import shutil
import subprocess
import sys

import pytest


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_shell_completes_commands_flags_and_paths(python):
    def offered(words):
        asked = {"COMP_WORDS": words, "COMP_CWORD": str(words.count(" ")), "_GLASSNET_COMPLETE": "bash_complete"}
        return python("-m", "glassnet", env=os.environ | asked).stdout.split()

    assert offered("glassnet pre") == ["plain,predict"]
    assert offered("glassnet train --lab") == ["plain,--label"]
    assert offered("glassnet train ir") == ["file,ir"]


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="It uses POSIX paths and permissions.")
@pytest.mark.parametrize(
    ("installer", "source"), [("pip", "wheel"), ("pip", "git"), ("uv", "wheel"), ("uv", "git"), ("oldest", "folder")]
)
def test_it_installs_and_runs_the_main_job(installer, source, root, tmp_path):
    if not shutil.which("uv"):
        pytest.skip("uv is not installed.")
    environment, clone = tmp_path / "environment", tmp_path / "clone"
    run("git", "clone", root, clone)
    run("uv", "build", "--wheel", "--out-dir", tmp_path, clone)
    target = {"wheel": next(tmp_path.glob("*.whl")), "git": f"git+{clone.as_uri()}", "folder": clone}[source]
    run(sys.executable, "-m", "venv", environment)
    if installer == "pip":
        run(environment / "bin/pip", "install", "--no-compile", target)
    else:
        oldest = ["--resolution", "lowest-direct", "-r", clone / "pyproject.toml"] * (installer == "oldest")
        run("uv", "pip", "install", "--link-mode", "copy", "--python", environment, *oldest, target)
    shutil.rmtree(clone)
    run("chmod", "-R", "a-w", environment)
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    glassnet = [*as_user, environment / "bin/glassnet"]
    assert json.loads(run(*glassnet, "train", "--out", "run", "--json", cwd=tmp_path))["test_accuracy"] > 0.98
    assert "<svg" in (tmp_path / "run/report.html").read_text("utf-8")
    assert run(*glassnet, "--version") == run(environment / "bin/python", "-m", "glassnet", "--version")
    assert list(environment.glob("lib/*/site-packages/glassnet/py.typed"))
    missing = subprocess.run([*glassnet, "export", "run", "a.onnx"], cwd=tmp_path, capture_output=True, text=True)
    assert missing.returncode == 2 and "pip install onnx" in missing.stderr
    run("chmod", "-R", "u+w", environment)
    shutil.rmtree(environment)
