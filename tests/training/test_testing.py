import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import glassnet as gn
from glassnet.training import testing


def write(path, numbers, columns=("x", "town", "label")):
    table = {
        "x": [n / 4 for n in numbers],
        "town": ["ab"[n % 3 > 0] for n in numbers],
        "label": np.remainder(numbers, 2),
    }
    pl.DataFrame(table).select(columns).write_csv(path)


@pytest.mark.parametrize(
    ("test_columns", "keys", "count"),
    [(("x", "town", "label"), {}, 12), (("x", "town", "label"), {"fold": [1, 2]}, 26), (("x", "town"), {}, 8)],
    ids=["its own test file", "a fold", "a test file with no labels"],
)
def test_a_run_is_scored_on_the_samples_that_tested_it(tmp_path, test_columns, keys, count):
    (tmp_path / "data").mkdir()
    write(tmp_path / "data" / "train.csv", range(40))
    write(tmp_path / "data" / "test.csv", range(36, 48), test_columns)
    trained = gn.train(tmp_path / "data", out=tmp_path / "run", steps=1, **keys)
    found = testing.test_set(gn.Run(trained.folder), trained.model)
    assert (len(found.samples), found.overlap) == (count, trained.dataset.overlap)
    assert_array_equal(found.samples.inputs, trained.dataset.test.inputs)


def test_a_renamed_category_in_the_test_file_is_noticed(tmp_path):
    train, test = tmp_path / "a.csv", tmp_path / "b.csv"
    write(train, range(40))
    write(test, range(36, 48))
    trained = gn.train(train, test=test, out=tmp_path / "run", steps=1)
    train.rename(tmp_path / "aside")
    assert testing.test_set(gn.Run(trained.folder), trained.model).overlap == 4
    (tmp_path / "aside").rename(train)
    test.write_text(test.read_text().replace(",b,", ",c,"))
    with pytest.raises(gn.InputError, match="no longer what"):
        testing.test_set(gn.Run(trained.folder), trained.model)


@pytest.mark.parametrize("keys", [{}, {"fold": [1, 2]}])
def test_data_that_has_moved_is_known_by_its_content(tmp_path, keys):
    write(tmp_path / "data.csv", range(40))
    trained = gn.train(tmp_path / "data.csv", out=tmp_path / "run", steps=1, **keys)
    (tmp_path / "data.csv").rename(moved := tmp_path / "moved.csv")
    found = testing.test_set(gn.Run(trained.folder), trained.model, str(moved))
    assert_array_equal(found.samples.inputs, trained.dataset.test.inputs)
    write(moved, range(40, 80))
    assert len(testing.test_set(gn.Run(trained.folder), trained.model, str(moved)).samples) == 40


@pytest.mark.parametrize("later_encoding", ["cp1252", "utf-8"])
def test_later_files_are_read_with_the_runs_options(tmp_path, later_encoding):
    def table(numbers):
        return "größe;art;label\n" + "".join(f"{n},{n % 7}25;{n % 3};{['süß', 'sauer'][n > 20]}\n" for n in numbers)

    (tmp_path / "data.csv").write_text(table(range(1, 41)), "cp1252")
    (later := tmp_path / "later.csv").write_text(table([2, 30, 39]), later_encoding)
    run = gn.train(tmp_path / "data.csv", out=tmp_path / "run", steps=1, encoding="cp1252", decimal=",")
    found = testing.test_set(run, run.model, str(later)).samples
    assert found.labels.tolist() == ["süß", "sauer", "sauer"]
    assert found.inputs.column("größe").tolist() == pytest.approx([2.225, 30.225, 39.425])
    assert len(gn.predict_all(run.model, later).ids) == 3
