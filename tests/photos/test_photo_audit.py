import csv
import shutil

import glassnet as gn


def test_a_backbones_features_find_a_misfiled_photo(photos, resnet, tmp_path):
    folder = shutil.copytree(photos, tmp_path / "photos")
    (folder / "red/red07.jpg").rename(folder / "blue/red07.jpg")
    with gn.eager():
        found = gn.audit(folder, backbone=str(resnet), test="none", steps=40, lr=0.03)
    assert found.rows(1)[0]["file"] == str(folder / "blue/red07.jpg")


def test_photos_that_a_table_lists_are_named_by_it(photos, tmp_path):
    rows = [[shutil.copy(file, tmp_path) and file.name, file.parent.name] for file in photos.glob("*/*.jpg")]
    with (tmp_path / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["image", "label"], *rows])
    for source in (tmp_path, tmp_path / "labels.csv"):
        with gn.eager():
            found = gn.audit(source, image_size=8, hidden=[4], steps=1)
        assert all(row["image"][:-6] == row["given"] for row in found.rows())
