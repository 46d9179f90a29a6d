"""Scores that would flatter: groups, time, running numbers and copies of the label."""

import json

import numpy as np
import polars as pl
import pytest

import glassnet as gn
from glassnet.data.groups import Groups
from glassnet.training import testing
from glassnet.training.splits import clean_splits

ROWS = np.arange(300)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def visits(rng, codes, name="code"):
    """Five rows for each of 60 patients. `row` says where each came from."""
    label = rng.choice(["no", "yes"], 60)[ROWS // 5]
    return pl.DataFrame({name: codes, "row": ROWS + 0.5, "label": label}).sample(fraction=1, shuffle=True, seed=0)


def days(rng, dates):
    return pl.DataFrame({"day": dates, "row": ROWS + 0.5, "target": rng.normal(size=300)})


def rows(split):
    return split.inputs.column("row").astype(int)


def splits(data):
    found = clean_splits(gn.Recipe(validation=0.2), data)
    return [rows(found[name]) for name in ("train", "validation", "test")]


@pytest.mark.parametrize(
    ("name", "codes"), [("code", [f"P{n // 5}" for n in ROWS]), ("patient_id", ROWS // 5), ("case", 900 + ROWS // 5)]
)
def test_a_patient_is_on_one_side_of_every_split(rng, name, codes):
    data = gn.load_dataset(visits(rng, codes, name))
    assert [len(set(each // 5)) for each in splits(data)] == pytest.approx([38, 10, 12], abs=1)
    assert sum(len(set(each // 5)) for each in splits(data)) == 60 and f"60 codes in {name}" in " ".join(data.notes)
    folds = data.train.folds(4, seed=1)
    assert len(set(zip(rows(data.train) // 5, folds, strict=True))) == 48 and np.bincount(folds).tolist() == [60] * 4
    assert not set(rows(data.fold(0, 3).train) // 5) & set(rows(data.fold(0, 3).test) // 5)
    assert len(set(rows(gn.load_dataset(visits(rng, codes, name), group="none").test) // 5)) > 30


def test_a_measurement_or_a_category_that_decides_the_label_is_no_group(rng):
    age, town = rng.integers(20, 70, 300), ROWS % 6
    for column, label in ((age, age > 45), ([f"t{each}" for each in town], town % 2)):
        data = gn.load_dataset(pl.DataFrame({"a": column, "b": rng.normal(size=300), "label": label}))
        assert data.train.groups is None and data.train.inputs.names == ("a", "b")
    frame = pl.DataFrame({"a": age, "b": rng.normal(size=300), "label": age > 45})
    assert gn.load_dataset(frame, columns={"a": "drop"}).train.groups is None


def test_a_named_group_and_a_class_of_one_group(rng):
    frame = pl.DataFrame({"site": ROWS // 30, "row": ROWS + 0.5, "label": np.where(ROWS < 30, 2, ROWS % 2)})
    data = gn.load_dataset(frame, group="site")
    assert len(set(rows(data.test) // 30)) == 2 and data.classes.tolist() == [0, 1, 2]
    with pytest.raises(gn.InputError, match=r"too few groups.*group="):
        gn.load_dataset(frame.with_columns(site=1), group="site")
    with pytest.raises(gn.InputError, match="no columns"):
        gn.Dataset.from_arrays(np.eye(10), ROWS[:10] % 2, group="site")


def test_any_groups_fill_their_folds_and_stay_whole(rng):
    for trial in range(100):
        keys = np.repeat(np.arange(8), rng.geometric(0.05, 8) ** (1 + trial % 2))
        groups, classes = Groups(keys, in_time=trial % 4 < 2), keys % 3
        folds, held = groups.folds(5, classes, rng), groups.held_out(0.2, classes, rng)
        assert set(folds) == set(range(5)) and 0 < held.sum() < len(keys)
        assert len(set(zip(keys, folds, held, strict=True))) == 8
        assert (np.diff(folds) >= 0).all() if groups.in_time else set(classes[~held]) == {0, 1, 2}


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("settings", [{}, {"columns": {"day": "drop"}}])
def test_rows_in_time_hold_out_the_latest_whole_days(rng, step, settings):
    data = gn.load_dataset(days(rng, np.datetime64("2020-01-01") + ROWS // 7)[::step], **settings)
    train, validation, test = (each // 7 for each in splits(data))
    assert train.max() < validation.min() <= validation.max() < test.min() and len(test) == 62
    assert "latest fifth" in " ".join(data.notes)


def test_the_flag_overrides_the_order(rng):
    frame = days(rng, np.datetime64("2020-01-01") + ROWS)
    shuffled = frame.sample(fraction=1, shuffle=True, seed=0)
    for data in (gn.load_dataset(frame, split="random"), gn.load_dataset(shuffled)):
        assert rows(data.test).min() < 100
    for data in (shuffled, frame.drop("day")):
        assert sorted(rows(gn.load_dataset(data, split="time").test)) == list(range(240, 300))


def test_a_class_of_the_latest_days_alone(rng):
    frame = days(rng, np.datetime64("2020-01-01") + ROWS).with_columns(target=np.where(ROWS > 280, 2, ROWS % 2))
    assert "random after all" in " ".join(gn.load_dataset(frame).notes)
    with pytest.raises(gn.InputError, match="class 2 comes only in the latest"):
        gn.load_dataset(frame, split="time")


@pytest.mark.parametrize("numbers", [5000 + ROWS, 10 * ROWS, 900 - 3 * ROWS, np.delete(np.arange(302), [7, 90])])
def test_a_running_number_is_dropped_unless_it_is_asked_for(rng, numbers):
    frame = pl.DataFrame({"a": rng.normal(size=300), "ref": numbers, "label": ROWS > 150})
    data = gn.load_dataset(frame)
    assert data.train.inputs.names == ("a",) and '"ref=number"' in data.notes[0]
    assert gn.load_dataset(frame, columns={"ref": "number"}).train.inputs.names == ("a", "ref")


def test_a_copy_of_the_label_is_asked_about(rng):
    frame = pl.DataFrame({"a": rng.normal(size=300), "alive": np.where(ROWS % 3, "no", "yes"), "label": ROWS % 3 == 0})
    with pytest.raises(gn.InputError, match=r"'alive' is the classes.*drop.*=category"):
        gn.load_dataset(frame)
    assert gn.load_dataset(frame, columns={"alive": "category"}).train.inputs.names == ("a", "alive")
    assert gn.load_dataset(frame[:12]).train.inputs.names == ("a", "alive")


def test_scores_are_a_quantity_and_numbered_classes_are_not(rng):
    score = rng.integers(0, 101, 1000)
    for x, task in ((score + rng.normal(0, 30, 1000), "regression"), (rng.normal(size=101)[score], "classification")):
        data = gn.load_dataset(pl.DataFrame({"x": x + rng.normal(0, 0.1, 1000), "target": score}))
        assert data.task == task and "give --task" in data.summary()[0]


@pytest.mark.parametrize("name", ["class", "y"])
def test_a_class_among_the_inputs_is_not_taken_for_the_label(rng, name):
    frame = pl.DataFrame({"id": ROWS, "a": rng.normal(size=300), name: ROWS % 3, "happy": ROWS % 2})
    with pytest.raises(gn.InputError, match=f"happy, {name}.*label="):
        gn.load_dataset(frame)
    assert gn.load_dataset(frame.select("id", name, "a", "happy")).schema.label == name


def test_equal_inputs_with_other_labels_are_no_overlap():
    frame = pl.DataFrame({"deck": ROWS % 5, "fare": ROWS * 1.5})
    later = pl.concat([frame[:4], frame[:9].with_columns(fare=pl.col("fare") + 0.25)])
    assert gn.load_dataset(frame, label="fare", test=later).overlap == 4


def test_different_people_with_equal_inputs_are_no_overlap():
    frame = pl.DataFrame({"ticket": [f"T{n}" for n in ROWS], "deck": ROWS % 5, "label": ROWS % 2})
    assert gn.load_dataset(frame).overlap == 0 and gn.load_dataset(frame, test=frame[:9]).overlap == 9
    assert gn.load_dataset(frame.drop("ticket").with_row_index()).overlap == 60


def test_with_no_test_every_row_is_learnt_and_none_is_scored(rng, tmp_path):
    visits(rng, ROWS % 3).write_csv(tmp_path / "a.csv")
    run = gn.train(tmp_path / "a.csv", test="none", out=tmp_path / "run", steps=1)
    assert len(gn.Run(run.folder).dataset.train) == 300 and "train_accuracy" in run.results
    assert {key: value for key, value in run.results.items() if "test" in key} == {"test_count": 0}
    assert [len(run.dataset.fold(0, 3).train), len(run.dataset.fold(0, 3).test)] == [200, 100]
    with pytest.raises(gn.InputError, match=r'test="none".*other data'):
        testing.test_set(run, run.model)


def test_a_run_of_format_2_keeps_its_split_and_its_reading(tmp_path):
    lines = [
        f"2020-{1 + n // 25:02}-{1 + n % 25:02},{7 * n + 3},P{n // 5},{['１', '2'][n % 2]},{n % 9}.5-,"
        f"{-9999 if n == 3 else n % 11},{'1' * (n % 2)},{['no', 'yes'][n // 5 % 2]},{n // 5 % 2}"
        for n in ROWS
    ]
    (tmp_path / "a.csv").write_text("\n".join(["day,ref,code,wide,debt,temp,tick,copy,label", *lines]), "utf-8")
    run = gn.train(tmp_path / "a.csv", out=tmp_path / "run", steps=1, columns={"day": "drop", "copy": "category"})
    record = {key: value for key, value in run.record.items() if key not in ("glassnet", "read_options")}
    (run.folder / "run.json").write_text(json.dumps(record | {"format": 2, "data_checksum": FORMAT_2_CHECKSUM}))
    (run.folder / "recipe.toml").write_text(gn.Recipe(str(tmp_path / "a.csv")).to_toml())
    inputs = gn.Run(run.folder).dataset.train.inputs
    assert inputs.names[:2] == ("ref", "code") and inputs.words["wide"] == ("2", "１")


# Of that table, as the version that wrote format 2 read and split it.
FORMAT_2_CHECKSUM = "b619235c25d33185d2a8243e0c4fa089bb8d9753bb8d9753"
