import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="The cap on memory is Linux's.")
@pytest.mark.parametrize("trials", [300, pytest.param(6000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", ["models", "recipes", "studies", "data_files", "lab_requests"])
def test_each_outcome_is_a_result_or_a_refusal(python, kind, trials):
    done = python(Path(__file__).with_name("fuzzer.py"), kind, trials)
    assert done.returncode == 0, done.stderr
    assert 0.2 * trials < int(done.stdout) < 0.98 * trials
