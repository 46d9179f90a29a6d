"""Kaggle's layout: pictures in one folder, and a table of their names and labels."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import glassnet as gn
from glassnet.data import stacking
from glassnet.data.mapped import MappedImages


def pictures(folder, count=20, offset=0):
    """Picture n is all of the grey 10 n + offset."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        Image.new("L", (4, 4), 10 * number + offset).save(folder / f"{number:03}.png")


def table(path, header, row, numbers=range(19, -1, -1)):
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join([header, *(row.format(n=n, pet=("cat", "dog")[n % 2], kg=n + 0.5) for n in numbers)]))
    return path


@pytest.mark.parametrize(
    ("folder", "file", "name", "gives_folder"),
    [
        ("images", "labels.csv", "{n:03}.png", True),
        ("train", "train.csv", "{n:03}", True),
        ("train/train", "trainLabels.csv", "{n:03}", True),
        (".", "metadata.csv", "{n:03}.PNG", True),
        ("images", "train.csv", "C:\\old\\images\\{n:03}.png", False),
        ("images", "notes/pets.csv", "{n:03}.png", False),
    ],
)
def test_each_picture_gets_its_own_rows_label(tmp_path, folder, file, name, gives_folder):
    pictures(tmp_path / folder)
    pictures(tmp_path / "test", offset=5)
    table(tmp_path / "sample_submission.csv", "id,breed", "{n:03},cat")
    path = table(tmp_path / file, "id,breed", name + ",{pet}")
    data = gn.load_dataset(tmp_path if gives_folder else path)
    both = data.train.followed_by(data.test)
    assert sorted(zip(both.inputs[:, 0, 0].tolist(), both.labels.tolist(), strict=True)) == [
        (10 * n, ("cat", "dog")[n % 2]) for n in range(20)
    ]


def test_a_quantity_is_learnt_and_the_test_table_is_answered_by_its_names(tmp_path):
    pictures(tmp_path / "train")
    pictures(tmp_path / "test", 3, offset=5)
    table(tmp_path / "train.csv", "id,pet,kg", "{n:03},{pet},{kg}")
    table(tmp_path / "test.csv", "id,pet", "{n:03},{pet}", [2, 0])
    data = gn.load_dataset(tmp_path, label="kg")
    assert data.task == "regression" and "and not from pet" in " ".join(data.notes)
    with gn.eager():
        found = gn.predict_all(gn.fit([gn.Dense()], data, steps=300, lr=0.03), tmp_path / "test.csv")
    assert found.to_csv().startswith("id,kg") and found.ids == ["002", "000"]
    assert found.labels == pytest.approx([3, 1], abs=0.3)
    assert gn.load_dataset(tmp_path, label="kg", columns={"id": "drop"}).encoder.has_columns


def test_missing_and_doubtful_files_are_named(tmp_path):
    path = table(tmp_path / "set" / "labels.csv", "file,pet", "{n:03}.png,{pet}")
    with pytest.raises(gn.InputError, match=r"names pictures, such as '019\.png', but they are not in"):
        gn.load_dataset(path)
    pictures(tmp_path / "set" / "a", 19)
    assert "Left out 1 unreadable image" in gn.load_dataset(path).notes[0]
    pictures(tmp_path / "set" / "b", 1)
    with pytest.raises(gn.InputError, match=r"'000\.png', which may be .* or "):
        gn.load_dataset(path)


def test_class_folders_go_before_a_table_beside_them(tmp_path):
    pictures(tmp_path / "cats", 5)
    pictures(tmp_path / "dogs", 5)
    table(tmp_path / "labels.csv", "file,kg", "{n:03}.png,{kg}")
    assert gn.load_dataset(tmp_path).classes.tolist() == ["cats", "dogs"]


def test_many_pictures_are_split_without_a_copy(photos, monkeypatch):
    copied = gn.load_dataset(photos)
    monkeypatch.setattr(stacking, "_COPIED_BYTES", 0)
    monkeypatch.setattr(stacking, "_CHUNK", 7)
    data = gn.load_dataset(photos)
    assert isinstance(data.train.inputs, MappedImages) and data.checksum == copied.checksum
    assert np.array_equal(data.test.inputs[3], copied.test.inputs[3])


@pytest.fixture
def model(tmp_path):
    pictures(tmp_path / "train")
    pictures(tmp_path / "test", 3, offset=5)
    table(tmp_path / "train.csv", "id,kg", "{n:03},{kg}")
    with gn.eager():
        yield gn.fit([gn.Dense()], gn.load_dataset(tmp_path), steps=1)


def test_the_header_of_a_test_table_with_one_column_is_no_picture(model, tmp_path):
    assert gn.predict_all(model, table(tmp_path / "test.csv", "id", "{n:03}", [2, 0])).ids == ["002", "000"]
    with pytest.raises(gn.InputError, match=r"none that .* names were found"):
        model.predict(table(tmp_path / "test.csv", "id", "lost{n}"))


def test_paths_and_pillow_images_get_the_answers_of_their_folder(model, tmp_path):
    found = gn.predict_all(model, tmp_path / "test")
    assert found.ids == ["000.png", "001.png", "002.png"]
    paths = [tmp_path / "test" / name for name in found.ids]
    assert model.predict(paths) == pytest.approx(found.labels)
    assert model.predict(Image.open(paths[1]).resize((9, 7))) == pytest.approx(found.labels[1])
    assert gn.predict_all(model, [paths[1], tmp_path / "test"]).ids == [str(each) for each in (paths[1], *paths)]


def test_a_workbooks_measurements_start_no_search_for_pictures(tmp_path, monkeypatch):
    pictures(tmp_path / "holiday")
    pd.DataFrame({"kg": np.arange(20) + 0.5, "pet": ["cat", "dog"] * 10}).to_excel(tmp_path / "a.xlsx", index=False)
    monkeypatch.setattr("glassnet.data.tables.picture_names._index", lambda *_: pytest.fail("It listed the pictures."))
    assert gn.load_dataset(tmp_path / "a.xlsx", label="pet").train.inputs.shape == (16, 1)
