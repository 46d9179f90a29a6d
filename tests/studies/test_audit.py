import csv
import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import glassnet as gn
from glassnet.cli import app
from glassnet.data.groups import Groups
from glassnet.report.audit_page import write_audit
from glassnet.studies.audit import audit

QUICK = {"steps": 60, "hidden": [16], "lr": 0.03}
NAMES = ["=1+1", "<script>猫"]


def clusters(count=200):
    labels = np.arange(count) % 2
    return (np.random.default_rng(0).normal(size=(count, 3)) + 6 * labels[:, None]).round(4), labels


def test_the_command_names_the_rows_whose_labels_were_changed(tmp_path):
    inputs, labels = clusters()
    labels[[10, 51]] ^= 1
    rows = [[*row, NAMES[label]] for row, label in zip(inputs.tolist(), labels, strict=True)]
    rows[3][-1] = ""  # A row with no label is no sample, and moves the later ones up.
    rows.append([*rows[0][:3], NAMES[1]])  # A copy of the first row, with the other label.
    with (tmp_path / "data.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["a", "b", "c", "label"], *rows])
    flags = ["audit", str(tmp_path / "data.csv"), "--test", "none", "--set", "steps=60", "--set", "hidden=16"]
    done = CliRunner().invoke(app, [*flags, "--set", "lr=0.03", "--out", str(tmp_path / "out"), "--json"])
    assert not done.exception
    suspects = json.loads(done.stdout)["suspects"]
    assert sorted(suspects) == list(range(200)) and set(suspects[:3]) == {9, 50, 199}
    table = list(csv.DictReader((tmp_path / "out/suspects.csv").read_text("utf-8-sig").splitlines()))
    found = {row["row"]: (row["given"], row["likely"]) for row in table[:3]}
    assert found == {"11": (NAMES[1], "'=1+1"), "52": ("'=1+1", NAMES[1]), "201": (NAMES[1], "'=1+1")}
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "&lt;script&gt;猫" in page and "<script>" not in page


@pytest.mark.parametrize("has_broken_file", [False, True])
def test_images_are_named_by_their_files_despite_a_test_split_and_a_copy(tmp_path, has_broken_file):
    pictures = np.random.default_rng(0).integers(256, size=(20, 8, 8), dtype=np.uint8)
    pictures[19] = pictures[2]
    for number, picture in enumerate(pictures):
        (folder := tmp_path / "data" / "ab"[number // 10]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(folder / f"{number}.png")
    if has_broken_file:
        (tmp_path / "data/a/1b.png").write_text("no picture")
    found = audit(tmp_path / "data", **QUICK | {"steps": 2})
    train = found.dataset.train
    for row in found.rows():
        assert (np.array(Image.open(row["file"])) == train.inputs[row["position"]]).all()
        assert row["file"].startswith(str(tmp_path / "data" / row["given"]))
    assert write_audit(found, tmp_path / "out").read_text("utf-8").count("<img") == len(train) == 16


def test_a_table_with_ids_is_named_by_them(tmp_path):
    lines = [f"p{number},{number / 7},{'uvw'[number % 3]},{'ab'[number % 2]}" for number in range(40)]
    (tmp_path / "data.csv").write_text("\n".join(["id,x,kind,label", *lines]))
    dataset = gn.load_dataset(tmp_path / "data.csv", split="random")
    assert dataset.train.ids.heading == "id"
    assert dataset.train.ids.tolist() == [f"p{round(7 * x)}" for x in dataset.train.inputs.column("x")]


@pytest.mark.parametrize("are_copies", [True, False])
def test_neither_copies_nor_a_group_vouch_for_a_label(are_copies):
    """The labels are random, so only a leak could predict them."""
    rng = np.random.default_rng(0)
    inputs, labels = rng.normal(size=(60, 40)).repeat(4, axis=0), rng.integers(2, size=60).repeat(4)
    inputs += 0 if are_copies else rng.normal(0, 0.01, inputs.shape)

    def accuracy(groups):
        train = gn.Split(inputs, labels, groups)
        return audit(gn.Dataset(train, train), **QUICK).metrics.accuracy

    assert accuracy(None if are_copies else Groups(np.arange(240) // 4)) < 0.7
    assert are_copies or accuracy(None) > 0.9


@pytest.mark.parametrize("task", ["regression", "multilabel"])
def test_other_labels_are_ranked_by_their_loss(task, tmp_path):
    inputs, kinds = clusters()
    labels = inputs.sum(axis=1) if task == "regression" else np.column_stack([kinds, kinds])
    labels[7] = -20 if task == "regression" else 0
    found = audit(gn.Dataset.from_arrays(inputs, labels, test="none", task=task), **QUICK)
    assert found.rows(1)[0]["position"] == 7
    assert "<td>7</td>" in write_audit(found, tmp_path).read_text("utf-8")


def test_refusals(tmp_path):
    images = gn.Dataset.from_arrays(np.random.default_rng(0).random((20, 8, 8)), task="reconstruct")
    with pytest.raises(gn.InputError, match="needs samples with labels"):
        audit(images)
    with pytest.raises(gn.InputError, match="Leave out train_size"):
        audit(gn.Dataset.from_arrays(*clusters()), train_size=10)
    (tmp_path / "suspects.csv").write_text("mine")
    done = CliRunner().invoke(app, ["audit", "--out", str(tmp_path)])
    assert "already has suspects.csv" in str(done.exception) and (tmp_path / "suspects.csv").read_text() == "mine"
