import json
from pathlib import Path

import pytest

from glassnet.model import folders, migrations, tensors

SAVED = Path(__file__).parents[1] / "saved"
OLD_RUN = {"format": 2, "data_checksum": "0" * 32, "threads": 1}


@pytest.mark.parametrize("version", [1, 2])
def test_old_files_are_read_in_the_newest_format(version):
    saved = SAVED / f"format-{version}"
    run, study = folders.find_record(saved / "run", "run"), folders.find_record(saved / "study", "study")
    model = tensors.read(saved / "model.safetensors", "model")[1]
    assert run["format"] == study["format"] == model["format"] == migrations.FORMAT
    assert (not run["dataset"], run["imported"], run["history"]) == (version > 1, False, "history.csv")
    assert (study["measure"], study["is_table"], model["task"][0]) == ("accuracy", False, "classification")
    assert set((saved / "run").iterdir()) <= folders.own_files(saved / "run", "run")
    assert json.loads((saved / "run" / "run.json").read_text())["format"] == version


def test_a_large_confusion_matrix_becomes_a_list():
    matrix = [[0] * 1001 for _ in range(1001)]
    matrix[3][7] = 2
    results = {"classes": list(range(1, 1002)), "confusion": matrix}
    assert migrations.upgraded(OLD_RUN | {"results": results}, "run", Path())["results"]["confusion"] == [[4, 8, 2]]


@pytest.mark.parametrize("record", [[], {"format": 1}, {"format": 2, "threads": 4}, {"format": 1, "trials": []}])
def test_another_programs_record_has_no_kind(record):
    assert migrations.kind_of(record) is None
