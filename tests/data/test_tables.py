import csv
import gzip
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn

HEADER = ["length", "mass", "town", "label"]
ROWS = [
    [round(1.25 + 0.5 * (n * 7 % 11), 2), 1000.5 + 37 * n, ["Zürich", "東京", "NA"][n % 3], ["yes", "no way"][n % 2]]
    for n in range(30)
]


def text(rows, separator=",", decimal=".", **dialect):
    out = io.StringIO()
    cells = [[str(cell).replace(".", decimal) if isinstance(cell, float) else cell for cell in row] for row in rows]
    csv.writer(out, delimiter=separator, **{"lineterminator": "\n"} | dialect).writerows(cells)
    return out.getvalue()


CLEAN = text([HEADER, *ROWS])


@pytest.fixture
def load(tmp_path):
    def run(content, name="data.csv", **settings):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return gn.load_dataset(tmp_path / name, **settings)

    return run


def rows_of(dataset):
    """All its rows, as they were read."""
    found = []
    for split in (dataset.train, dataset.test):
        columns = [split.inputs.column(name).tolist() for name in split.inputs.names]
        found += [list(row) for row in zip(*columns, split.labels.tolist(), strict=True)]
    return sorted(found, key=str)


SAVED = {
    "clean": CLEAN,
    "no header": text(ROWS),
    "label first": text([[row[3], *row[:3]] for row in [HEADER, *ROWS]]),
    "semicolons and decimal commas": text([HEADER, *ROWS], ";", ","),
    "the same with no header": text(ROWS, ";", ","),
    "commas for both": text([HEADER, *ROWS], ",", ","),
    "tabs and decimal commas": text([HEADER, *ROWS], "\t", ","),
    "spaces": text([HEADER, *ROWS], " "),
    "lined up": "".join(
        "".join(f"{f'{chr(34)}{cell}{chr(34)}':>12}" for cell in row) + "\n" for row in [HEADER, *ROWS]
    ),
    "blanks after commas": CLEAN.replace(",", ", "),
    "all in quotes": text([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows": CLEAN.replace("\n", "\r\n"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "titles": 'Survey of 2020, by "us"\n\nExported,1 May\n,,,\n' + CLEAN,
    "a title and no header": "Survey\n" + text(ROWS),
    "a title as wide as the table": "Survey of two towns\n" + text([HEADER, *ROWS], " "),
    "sep=": "sep=;\n" + text([HEADER, *ROWS], ";"),
    "empty rows": "\n\n" + CLEAN.replace("yes\n", "yes\n\n,,,\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "on the data rows alone": text([HEADER]) + text(ROWS).replace("\n", ",\n"),
    "on some rows": CLEAN.replace("yes\n", "yes,\n"),
    "from column B": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "no last line end": CLEAN.rstrip(),
    "notes at the foot": CLEAN + "Total,46110,,\n\nSource: a survey\n",
    "two files joined": text([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
    "units": text([HEADER, ["cm", "g", "", ""], *([f"{row[0]} cm", f"${row[1]:,}", *row[2:]] for row in ROWS)]),
    "from pandas": pd.DataFrame(ROWS, columns=HEADER).to_csv(),
    "from R": text([HEADER, *([number, *row] for number, row in enumerate(ROWS, 1))], " "),
    "from savetxt": "# " + CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_as_people_save_it_is_the_clean_one(load, way):
    assert rows_of(load(SAVED[way], name="data.txt")) == sorted(ROWS, key=str)


def test_other_encodings_are_asked_for_and_never_guessed(load):
    japanese = CLEAN.replace("ü", "u")
    for encoding in ("shift-jis", "utf-16", "utf-16-le"):
        with pytest.raises(gn.InputError, match="encoding="):
            load(japanese.encode(encoding))
        assert rows_of(load(japanese.encode(encoding), encoding=encoding)) == rows_of(load(japanese))


def test_workbooks_parquet_and_frames_give_the_same_rows(tmp_path):
    rows = [[row[0] * 1e-11, *row[1:]] for row in ROWS]  # A workbook's numbers must not be rounded.
    frame = pd.DataFrame(rows, columns=HEADER)
    with pd.ExcelWriter(tmp_path / "a.xlsx", engine="openpyxl") as book:
        pd.DataFrame([["A cover"]]).to_excel(book, sheet_name="About", header=False, index=False)
        frame.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "A title"
    polars = pl.DataFrame(rows, HEADER, orient="row")
    polars.write_parquet(tmp_path / "a [1].parquet")
    for data in (tmp_path / "a.xlsx", tmp_path / "a [1].parquet", frame, polars):
        found = sorted(rows_of(gn.load_dataset(data)), key=lambda row: row[1])
        assert [row[1:] for row in found] == [row[1:] for row in rows]
        assert_allclose([row[0] for row in found], [row[0] for row in rows], rtol=1e-14)


def test_two_sheets_of_data_need_a_choice(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for name, rows in (("2019", ROWS), ("2020", ROWS[:20])):
            pd.DataFrame(rows, columns=HEADER).to_excel(book, sheet_name=name, index=False)
    with pytest.raises(gn.InputError, match=r"2019, 2020.*sheet="):
        gn.load_dataset(tmp_path / "a.xlsx")
    assert len(rows_of(gn.load_dataset(tmp_path / "a.xlsx", sheet="2020"))) == 20


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("label", "kind"), "Candidates.*kind.*label="),
        (CLEAN.replace("town", "class").replace("label", "survived"), "Candidates.*class.*label="),
        (text([[row[2], row[0], row[3]] for row in ROWS]), "column 3, column 1.*label="),
        ("x,y,colour\n" + text([[*row[:2], row[2]] for row in ROWS]), "label="),
        (CLEAN.replace("1370.5", "13o0.5"), "row 12 of column 'mass' holds '13o0.5'.*columns="),
        (CLEAN.replace("1370.5", "inf"), "row 12 of column 'mass' holds"),
        (CLEAN.replace("1370.5,", ""), "row 12 has 3 cells"),
        (CLEAN.replace("1370.5", "1,370.5"), "row 12 has 5 cells"),
        (CLEAN[:-11], "row 31 has 2 cells.*cut short"),
        (gzip.compress(CLEAN.encode())[:-20], "cut short"),
        (CLEAN.replace("1370.5", '"1370.5'), "row 12 opens a quote"),
        (CLEAN.replace("yes", "YES", 1), "'yes', and others 'YES'"),
        (CLEAN.replace("mass", "length"), "several columns called 'length'"),
        (text([["count", "label"], *([f"{1000 + 7 * n:,}", n % 2] for n in range(30))]), "'1,000'.*decimal="),
        (text([HEADER]), "no rows"),
        ("", "empty"),
        ("<!DOCTYPE html><html>404</html>", "web page"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:4d\nsize 12\n", "Git LFS"),
        (b"\x80\x04\x95\x10\0\0", "pickle.*np.savez"),
        (b"PAR1\x15\0\x15", "cut short"),
        (b"PK\x03\x04\x14\0\0", "cut short"),
        ("," * 200_001 + "\n1" + ",1" * 200_001, "limit is 200,000"),
        (text([["town", "label"], *([f"t{n // 3}", n % 2] for n in range(30_003))]), "10,001 categories.*columns="),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value and len(value) < 60 else "",
)
def test_what_is_ambiguous_or_broken_is_named(load, content, message):
    with pytest.raises(gn.InputError, match=message):
        load(content)


def test_the_flags_settle_it(load):
    assert rows_of(load(CLEAN.replace("label", "kind"), label="KIND")) == sorted(ROWS, key=str)
    assert load(text(ROWS), label=3).classes.tolist() == ["NA", "Zürich", "東京"]
    slip = load(CLEAN.replace("1370.5", "13o0.5"), columns={"mass": "number", "town": "drop"})
    assert slip.train.inputs.names == ("length", "mass") and "Filled 1 empty cell" in " ".join(slip.notes)
    counts = text([["count", "label"], *([f"{1000 + 7 * n:,}", n % 2] for n in range(30))])
    assert [rows_of(load(counts, decimal=mark))[0][0] for mark in ".,"] == [1000, 1.0]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["6.0000", "1", "1.0"], [1, 6]),
        ([3, 7, 9], [3, 7, 9]),
        (["01", "1", "10"], ["01", "1", "10"]),
        (["NA", "None", "null"], ["NA", "None", "null"]),
        (["True", "False"], ["False", "True"]),
        (["9007199254740993", "9007199254740992"], [9007199254740992, 9007199254740993]),
        (["1", "2", "2b"], ["1", "2", "2b"]),
        (["=1+1", "<script>", "数字 100%"], ["<script>", "=1+1", "数字 100%"]),
    ],
)
def test_labels_are_as_the_user_wrote_them(load, labels, classes):
    found = load(text([["x", "label"], *([n / 4, labels[n % len(labels)]] for n in range(60))])).classes.tolist()
    assert found == classes and type(found[0]) is type(classes[0])


def test_versions_are_classes_if_the_task_says_so(load):
    content = text([["x", "label"], *([n / 4, ["1.1", "1.10"][n % 2]] for n in range(60))])
    assert load(content, task="classification").classes.tolist() == ["1.1", "1.10"]


@pytest.mark.parametrize("late", ["007", "A7"])
def test_a_code_late_in_the_file_makes_a_category_in_prediction_too(load, tmp_path, late):
    codes = ["7", "70"] * 400 + [late] * 20
    labels = [f"is {code}" for code in ["70", *codes[1:]]]  # With no exception, the code would be a copy of the label.
    data = load(text([["x", "code", "z", "label"], *([n % 7 / 2, codes[n], n % 3, labels[n]] for n in range(820))]))
    model = gn.fit("auto", data, steps=200)
    for code in {*codes}:
        (tmp_path / "new.csv").write_text(f"z,code,x\n1,{code},0.5\n")
        assert model.predict(tmp_path / "new.csv").tolist() == [f"is {code}"]


def test_the_decimal_mark_is_remembered(load, tmp_path):
    data = load(text([["amount", "x", "label"], *([f"{n}.000", 0.5 + n % 2, n > 15] for n in range(1, 31))], ";", ","))
    (tmp_path / "new.csv").write_text("amount;x\n25.000;1\n")
    assert max(row[0] for row in rows_of(data)) == 30_000
    assert gn.fit("auto", data, steps=1).stored(tmp_path / "new.csv").column("amount") == [25_000]


def test_useless_columns_are_dropped_with_the_reason(load):
    header = ["PassengerId", "name", "ship", "nothing", *HEADER]
    data = load(text([header, *([900 - n, f"Person {n}", 1, "", *row] for n, row in enumerate(ROWS))]))
    assert rows_of(data) == sorted(ROWS, key=str)
    assert [note.split(":")[0] for note in data.notes[:4]] == [f"Dropped {name}" for name in header[:4]]


def test_a_table_of_words_alone(load):
    rows = [[["low", "high"][n % 2], ["2", "4", "5more"][n % 3], ["good", "bad"][n % 5 == 0]] for n in range(40)]
    assert rows_of(load(text([["price", "doors", "class"], *rows]))) == sorted(rows, key=str)
    assert rows_of(load(text(rows), label="last")) == sorted(rows, key=str)


def test_a_test_file_is_matched_by_name(load, tmp_path):
    test = tmp_path / "test.csv"
    test.write_text(text([row[::-1] for row in [HEADER, ROWS[0], ROWS[2]]], ";", ","), "utf-8")
    data = load(CLEAN, test=test)
    assert data.test.inputs.column("mass").tolist() == [1000.5, 1074.5] and len(data.train) == 30
    assert data.test.inputs.column("town").tolist() == ["Zürich", "NA"] and data.overlap == 2
    for rows, message in (
        ([row[1:] for row in [HEADER, ROWS[0]]], "lacks.*length"),
        ([HEADER, [1, 2, "NA", "maybe"]], "'maybe'"),
    ):
        test.write_text(text(rows), "utf-8")
        with pytest.raises(gn.InputError, match=message):
            load(CLEAN, test=test)


def test_a_folder_from_kaggle(tmp_path):
    (tmp_path / "train.csv").write_text(CLEAN, "utf-8")
    (tmp_path / "test.csv").write_text(text([row[:3] for row in [HEADER, *ROWS]]), "utf-8")
    (tmp_path / "sample_submission.csv").write_text("id,label\n1,yes\n")
    data = gn.load_dataset(tmp_path)
    assert rows_of(data) == sorted(ROWS, key=str) and "no labels" in data.notes[0]


PIXEL_HEADERS = {
    "Kaggle": ["label", *(f"pixel{n}" for n in range(784))],
    "rows and columns": ["label", *(f"{row}x{column}" for row in range(1, 29) for column in range(1, 29))],
    "numbers": ["label", *range(784)],
    "none": None,
}


@pytest.mark.parametrize("header", PIXEL_HEADERS)
@pytest.mark.parametrize("label_is_last", [False, True])
def test_pixel_tables_are_images(load, digits, header, label_is_last):
    some = digits.train[:60]
    rows = [PIXEL_HEADERS[header]] * (header != "none") + np.c_[some.labels, some.inputs.reshape(60, -1)].tolist()
    data, (train, test) = load(text([row[1:] + row[:1] if label_is_last else row for row in rows])), some.hold_out(0.2)
    assert_array_equal(data.train.inputs, train.inputs, strict=True)
    assert_array_equal(data.test.labels, test.labels)


def test_pixels_in_planes_and_in_another_order(load, digits):
    images = np.stack([digits.train.inputs[:60], digits.train.inputs[60:120], digits.train.inputs[120:180]], axis=1)
    frame = pd.DataFrame(images.reshape(60, -1)).add_prefix("pixel").assign(label=digits.train.labels[:60])
    data = load(frame[sorted(frame.columns)].to_csv(index=False))
    assert_array_equal(data.train.inputs, gn.Split(np.moveaxis(images, 1, -1), frame.label).hold_out(0.2)[0].inputs)


def test_a_spectrum_is_not_an_image():
    spectra = np.abs(np.random.default_rng(0).normal(size=(80, 100)).cumsum(axis=1))
    assert gn.load_dataset(pd.DataFrame(spectra).add_prefix("band").assign(label=np.arange(80) % 2)).sample_shape == (
        100,
    )


def test_any_damage_to_a_table_gives_rows_or_a_refusal(load):
    rng, refused, ways = (
        np.random.default_rng(0),
        0,
        [each.encode() for each in SAVED.values() if isinstance(each, str)],
    )
    for trial in range(250):
        content = bytearray(ways[trial % len(ways)][: 400 if trial % 4 else rng.integers(1, 80)].rsplit(b"\n", 1)[0])
        for place in rng.integers(len(content), size=rng.integers(4)) if content else ():
            content[place] = rng.choice(list(b'\n\r",; \t.-#1a'))
        try:
            assert len(load(bytes(content)).train) <= content.count(b"\n") + content.count(b"\r") + 1
        except gn.InputError:
            refused += 1
    assert 30 < refused < 240


@pytest.mark.parametrize(
    ("rows", "separator", "names"),
    [
        ([["site", "a", "label"], *([f"Site {n % 3}", n / 4, n % 2] for n in range(30))], "\t", ("site", "a")),
        ([["day", "a", "label"], *([f"Jan {n % 3}, 2020", n / 4, n % 2] for n in range(30))], "\t", ("day", "a")),
        ([[4000, 3996, "label"], *([n / 8, n / 4, n % 2] for n in range(30))], ",", ("4000", "3996")),
        ([[n / 8, 5 + n / 4, "YN"[n % 2]] for n in range(30)], ",", ("column 1", "column 2")),
        (
            [["a", "S.No", "b", "label"], *([n / 8, n + 1, f"{n * 7 % 200:02}", n // 15] for n in range(30))],
            ",",
            ("a", "b"),
        ),
    ],
)
def test_headers_and_separators_that_could_mislead(load, rows, separator, names):
    data = load(text(rows, separator))
    assert data.train.inputs.names == names and len(rows_of(data)) == 30 and len(data.classes) == 2


def test_votes_have_no_header(load):
    rows = [[["left", "right"][n % 2], "ny"[n % 3 > 0], "yn"[n % 5 > 0], "ny"[n % 7 > 0]] for n in range(30)]
    assert len(rows_of(load(text(rows), label="first"))) == 30


def later(model, tmp_path, content):
    (tmp_path / "later.csv").write_text(content)
    return np.asarray(model.stored(tmp_path / "later.csv")).tolist()


def test_a_decimal_comma_does_not_follow_into_other_formats(load, tmp_path):
    model = gn.fit(
        "auto", load(text([["a", "b", "label"], *([n / 4, n / 8, n % 2] for n in range(30))], ";", ",")), steps=1
    )
    assert np.asarray(model.stored({"a": 1.125, "b": 2})).tolist() == [[1.125, 2]]
    assert later(model, tmp_path, "a,b\n1.125,2\n") == later(model, tmp_path, "a;b\n1,125;2\n") == [[1.125, 2]]


def test_columns_matched_by_place_never_shift(load, tmp_path):
    rows = [[n / 4, n / 8, "ab"[n % 2]] for n in range(30)]
    model, inputs = gn.fit("auto", load(text(rows)), steps=1), [row[:2] for row in rows]
    assert later(model, tmp_path, pd.DataFrame(inputs).to_csv(header=["x", "z"])) == inputs
    with pytest.raises(gn.InputError, match=r"seem to be in column 1.*label="):
        later(model, tmp_path, text([[row[2], *row[:2]] for row in rows]))
    found = gn.predict_all(model, tmp_path / "later.csv", label="first")
    assert_array_equal(found.probabilities, model.probabilities(inputs))


def test_a_model_of_one_column_takes_a_list_of_samples(load, tmp_path):
    model = gn.fit("auto", load(text([["x", "y"], *([n / 4, n / 3] for n in range(30))])), steps=1)
    for values in ([1.5, 2.5], np.array([1.5, 2.5]), pd.Series([1.5, 2.5]), [{"x": 1.5}, {"x": 2.5}]):
        assert np.asarray(model.stored(values)).tolist() == later(model, tmp_path, "x\n1,5\n2,5\n") == [[1.5], [2.5]]


def test_units_are_remembered_and_labels_keep_theirs(load, tmp_path):
    data = load(text([["mass", "share", "label"], *([f"{n / 4} kg", f"{n}%", f"{5 + n % 2} mg"] for n in range(30))]))
    model = gn.fit("auto", data, steps=1)
    assert data.classes.tolist() == ["5 mg", "6 mg"] and later(model, tmp_path, "mass,share\n5,12%\n") == [[5, 0.12]]
    with pytest.raises(gn.InputError, match="is in g, but the model learnt it in kg"):
        later(model, tmp_path, "mass,share\n5000 g,12%\n")


def test_true_and_false_survive_a_change_of_format(load, tmp_path):
    frame = pd.DataFrame({"x": np.arange(30) / 4, "label": np.arange(30) > 15})
    for data in (gn.load_dataset(frame), load(frame.to_csv(index=False))):
        model = gn.fit("auto", data, steps=100)
        assert (
            model.evaluate(frame).accuracy == model.evaluate(frame.astype(str).replace("True", "TRUE")).accuracy > 0.9
        )


@pytest.mark.parametrize(
    ("spelling", "value"),
    [
        ("1,23,45{}.5", 123_450.5),
        ("1.23{},5 €", 1230.5),
        ("1'23{}.25", 1230.25),
        ("1 23{},5", 1230.5),
        ("($1{}.50)", -10.5),
        ("−1,{}e3", -1000),
        ("5{},5 %", 0.505),
    ],
)
def test_numbers_as_people_write_them(load, spelling, value):
    rows = [[spelling.format(n % 10), n % 7, "ab"[n % 2]] for n in range(30)]
    assert value in [row[0] for row in rows_of(load(text([["a", "b", "label"], *rows], ";")))]


def test_a_class_that_first_comes_late(load):
    rows = [[n / 4, "bc"[n % 2] if n < 1500 else "ad"[n % 2]] for n in range(1520)]
    data = load(text([["x", "label"], *rows]))
    assert data.classes.tolist() == list("abcd") and data.class_counts.tolist() == [8, 600, 600, 8]


@pytest.mark.parametrize("name", ["x^2", "x\u0686", "x\x01y"])
def test_a_header_that_begins_like_a_zlib_stream(tmp_path, name):
    rows = "".join(f"{number * number},{'ab'[number % 2]}\n" for number in range(30))
    (tmp_path / "squares.csv").write_text(f"{name},label\n{rows}", "utf-8")
    data = gn.load_dataset(tmp_path / "squares.csv", test=tmp_path / "squares.csv")
    assert data.train.inputs.column(name).tolist() == [number * number for number in range(30)]
