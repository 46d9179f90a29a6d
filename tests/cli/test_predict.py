import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import glassnet as gn
from glassnet.cli import app


@pytest.fixture
def glassnet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_a_table_from_training_to_answers(glassnet, python, tmp_path):
    x = np.arange(100) % 10
    table = pd.DataFrame(
        {"CustomerId": np.arange(100) * 3, "x": x, "ward": x % 3, "結果": np.where(x < 5, "=low()", "高い")}
    )
    table.to_csv(tmp_path / "my 100% $data.csv", index=False, encoding="shift-jis")
    table[["ward", "x", "CustomerId"]][3:7].to_csv(tmp_path / "new.csv", index=False, sep=";")
    flags = ["--label", "結果", "--encoding", "shift-jis", "--column", "ward=category"]
    said = glassnet("train", "my 100% $data.csv", *flags, "--out", "run", "--no-report").stderr
    assert all(part in said for part in ("80 to train, 20 to test", "Dropped CustomerId: an id", "of ward (3)"))
    answers = json.loads(python("-m", "glassnet", "predict", "run", "new.csv", "--json", "--out", "out.csv").stdout)
    assert answers["labels"] == ["=low()", "=low()", "高い", "高い"] and min(answers["confidences"]) > 0.5
    assert (tmp_path / "out.csv").read_text(
        "utf-8"
    ) == "\ufeffCustomerId,結果\n9,'=low()\n12,'=low()\n15,高い\n18,高い\n"
    assert json.loads(glassnet("evaluate", "run", "my 100% $data.csv", "--json").stdout)["count"] == 20
    for precious in ("new.csv", "my 100% $data.csv", "run/history.csv"):
        with pytest.raises(gn.InputError, match="write over"):
            glassnet("predict", "run", "new.csv", "--out", precious)
    table.to_json(tmp_path / "new.json")
    table.rename(columns={"ward": "Wards"}).to_csv(tmp_path / "renamed.csv")
    for arguments, message in [
        ("run new.csv --out answers.xlsx", "such as answers.csv"),
        ("new.csv run", "before any data"),
        ("run new.json", "is JSON"),
        ("run renamed.csv", "If 'Wards' is 'ward', rename it"),
    ]:
        with pytest.raises(gn.InputError, match=message):
            glassnet("predict", *arguments.split())


def test_kaggles_files(glassnet, tmp_path, mnist):
    pixels = pd.DataFrame(
        np.concatenate([mnist.train.inputs[:500], mnist.test.inputs[:7]]).reshape(-1, 784)
    ).add_prefix("pixel")
    pixels.assign(label=[*mnist.train.labels[:500], *mnist.test.labels[:7]]).to_csv(tmp_path / "train.csv", index=False)
    pixels[:3].to_csv(tmp_path / "test.csv", index=False)
    done = glassnet("train", "train.csv", "--test", "mnist", "--steps", "300", "--out", "run", "--no-report")
    assert "7 of the 10,000 test samples are also training samples" in done.stdout
    gn.fit("relu-100", mnist, steps=2000, eval_every=0).save(tmp_path / "from-idx")
    for model in ("run", "from-idx"):
        glassnet("predict", model, "test.csv", "--out", "submission.csv")
        assert (tmp_path / "submission.csv").read_text() == "ImageId,Label\n1,5\n2,0\n3,4\n"
    with pytest.raises(gn.InputError, match="no labels"):
        glassnet("evaluate", "run", "test.csv")


def test_regression(glassnet, tmp_path):
    np.savetxt(tmp_path / "line.txt", [[x, 100 + 3 * x] for x in np.linspace(0, 10, 200)])
    (tmp_path / "new.txt").write_text("2.5\n7.5\n")
    results = json.loads(glassnet("train", "line.txt", "--label", "2", "--out", "run", "--no-report", "--json").stdout)
    assert results["test_r2"] > 0.99 and results["test_rmse"] < 1 and "test_accuracy" not in results
    answers = json.loads(glassnet("predict", "run", "new.txt", "--json").stdout)
    assert answers["labels"] == pytest.approx([107.5, 122.5], abs=0.6) and answers["confidences"] == [None, None]
