"""Cells that could be misread: dates, free text, gaps, units, merged cells and headers."""

from datetime import datetime, timedelta

import numpy as np
import openpyxl
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glassnet as gn
from glassnet import files
from glassnet.data.loading import samples_like

TIMES = [datetime(2019, 11, 20, 0, 30) + timedelta(hours=37 * n) for n in range(40)]


@pytest.fixture
def write(tmp_path):
    def run(cells, name="data.csv"):
        """A table with these cells in column a."""
        lines = "".join(f'"{cell}";{n * 7 % 10}.5;{"xy"[n % 2]}\n' for n, cell in enumerate(cells))
        (tmp_path / name).write_text("a;b;label\n" + lines, "utf-8")
        return tmp_path / name

    return run


def whole(path, **settings):
    return gn.load_dataset(path, test=path, **settings)


def later(data, path):
    return samples_like(path, data.schema, data.sample_shape).inputs.column("a").tolist()


def in_days(times):
    return [(time - datetime(1970, 1, 1)) / timedelta(days=1) for time in times]


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%y", "%y-%m-%d", "%Y年%m月%d日", "%d-%b-%y"),
        *("%B %d, %Y", "%a, %d %b %Y", "%Y-%m-%dT%H:%M:%S.000Z", "%Y-%m-%d %H:%M:%S+02:00", "%m/%d/%Y %I:%M %p"),
        *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.000", "%y-%m-%d %H:%M:%S"),
    ],
)
def test_dates_as_people_write_them(write, spelling):
    data = whole(write([time.strftime(spelling) for time in TIMES]))
    expected = in_days(TIMES) if "%M" in spelling else np.floor(in_days(TIMES))
    assert data.train.inputs.dates == ("a",)
    assert_allclose(data.train.inputs.column("a"), expected, rtol=0, atol=1e-9)


def test_typed_dates_and_gaps_among_dates(write):
    frame = pl.DataFrame({"a": [*TIMES, None], "label": np.arange(41) % 2})
    expected = [*in_days(TIMES), np.nan]
    for data in (frame, write([*TIMES, "NA"]), write([*TIMES, "soon"], "stray.csv")):
        assert_allclose(whole(data).train.inputs.column("a"), expected, rtol=0, atol=1e-9)


def test_the_order_of_day_and_month_is_asked_for_and_remembered(write):
    path = write([f"{1 + n % 12:02}/{1 + n // 12:02}/2021" for n in range(40)])
    with pytest.raises(gn.InputError, match=r"row 3 .*'02/01/2021'.*date-dmy.*date-mdy"):
        whole(path)
    new = write(["03/04/2021", "2021-12-25"], "new.csv")
    for order, date in (("dmy", datetime(2021, 4, 3)), ("mdy", datetime(2021, 3, 4))):
        data = whole(path, columns={"a": f"date-{order}"})
        assert later(data, new) == in_days([date, datetime(2021, 12, 25)])
    with pytest.raises(gn.InputError, match=r"'25/12/2021'.*order mdy"):
        later(data, write(["25/12/2021"], "new.csv"))


@pytest.mark.parametrize("cell", ["1.{}.10", "20{:02}", "12-{}", "2020.{}"])
def test_what_only_looks_like_a_date(write, cell):
    assert not whole(write([cell.format(1 + n % 9) for n in range(40)])).train.inputs.dates


@pytest.mark.parametrize("sentence", ["Parcel {} came late, and wet.", "荷物{}は遅れて届きました。"])
def test_free_text_is_kept_whole(write, sentence):
    texts = [sentence.format(n) for n in range(40)]
    data = whole(write(texts))
    assert data.schema.kinds["a"] == "text" and data.train[3:5].inputs.column("a").tolist() == texts[3:5]
    assert later(data, write(["New", ""], "new.csv")) == ["New", ""] and data.overlap == 40


@pytest.mark.parametrize(
    ("marker", "is_gap"), [(-9999, True), ("-999.0", True), (9999, True), (-99, True), (99, False), (-9, False)]
)
def test_a_gap_marker_is_empty_then_and_later(write, marker, is_gap):
    path = write([marker, marker, *(n * 17 % 40 for n in range(38))])
    assert np.isnan(whole(path).train.inputs.column("a")).sum() == 2 * is_gap
    assert np.isnan(later(whole(path), write([marker], "new.csv"))) == [is_gap]
    assert not np.isnan(whole(path, missing="none").train.inputs.column("a")).any()


def test_declared_gaps_and_a_marker_in_the_label(write):
    path = write([-9999, "-7.0", "n/k", *(n * 17 % 40 + 0.5 for n in range(37))])
    data = whole(path, missing=[-7, "n/k"])
    assert np.isnan(later(data, write([-7, "n/k", 7], "new.csv"))).tolist() == [True, True, False]
    with pytest.raises(gn.InputError, match=r"row 2 .*missing=-9999"):
        whole(path, label="a", missing="n/k")
    assert len(whole(path, label="a", missing=[-9999, "n/k"]).train) == 38


def test_a_blank_is_told_from_a_tick(write):
    data = whole(write(["1", "", ""] * 10))
    assert data.train.inputs.column("a").tolist() == [1, 0, 0] * 10
    assert later(data, write(["", "1.0", "0"], "new.csv")) == [0, 1, 0]


@pytest.mark.parametrize(
    ("learnt", "given", "message"),
    [
        ("{}%", ["10"], "no unit.*learnt it in %"),
        ("${}", ["¥500"], r"is in ¥.*learnt it in \$"),
        ("${}", ["$5", "5 €"], r"row 3 .*others are in \$"),
        ("{}", ["5%"], "is in %.*no unit"),
    ],
)
def test_another_unit_is_refused(write, learnt, given, message):
    data = whole(write([learnt.format(n * 17 % 40) for n in range(40)]))
    with pytest.raises(gn.InputError, match=message):
        later(data, write(given, "new.csv"))


def test_full_width_digits_and_trailing_minus_signs(write):
    data = whole(write(["0.7-", "１６６", "－１．５", "1,200.5-", "3"] * 6))
    assert data.train.inputs.column("a").tolist() == [-0.7, 166, -1.5, -1200.5, 3] * 6


def test_words_are_not_taken_as_numbers_on_request(write):
    with pytest.raises(gn.InputError, match="no row there holds a number"):
        whole(write(["red", "green", "blue"] * 10), columns={"a": "number"})


def test_the_header_row_is_asked_for_and_remembered(tmp_path):
    path, body = tmp_path / "a.csv", "".join(f"{n % 7}.5,{n % 3},{n}.25\n" for n in range(30))
    path.write_text("Zürich\n\nsite,site,site\nrain,rain,target\n,quality,\n" + body, "cp1252")
    with pytest.raises(gn.InputError, match=r"header_row=.*such as 4"):
        whole(path, encoding="cp1252")
    data = whole(path, encoding="cp1252", header_row=4)
    assert data.train.inputs.names == ("rain", "rain 2") and len(data.train) == 30
    assert_array_equal(samples_like(path, data.schema, data.sample_shape).inputs, data.train.inputs)
    path.write_text("a,b\nc,d\n" + "e,f\ng,h\n" * 5)
    assert [len(whole(path, label=2, header_row=row).train) for row in (0, 1, 2)] == [12, 11, 10]


@pytest.mark.parametrize(
    ("rows", "unit"), [("größe;label\n{}", ""), ("{}", " kg"), ("Title, of a table\ngröße;label\n{}", " kg")]
)
def test_a_decimal_comma_is_not_the_separator(tmp_path, rows, unit):
    body = "".join(f"{n % 9 + 1},125{unit};{['süß', 'sauer'][n % 2]}\n" for n in range(60))
    (tmp_path / "a.csv").write_text(rows.format(body), "utf-8")
    data = whole(tmp_path / "a.csv", label="last")
    assert data.classes.tolist() == ["sauer", "süß"] and np.asarray(data.train.inputs)[0, 0] == 1.125


def test_merged_cells_all_have_their_value(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Data")
    for row in (["", "A title"], ["", "site", "x", "z", "label"]):
        sheet.append([cell or None for cell in row])
    for n in range(30):
        sheet.append([None, f"site {n // 10}", n % 7, n % 4, "ab"[n % 2]])
    for cells in ("B1:E1", "B3:B12", "B13:B22", "C9:D9"):
        sheet.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    table = whole(tmp_path / "a.xlsx").train.inputs
    assert table.column("site").tolist() == [f"site {n // 10}" for n in range(30)]
    assert table.column("z")[5:8].tolist() == [1, 6, 3]


def test_several_labels(tmp_path):
    n, path = np.arange(40), tmp_path / "a.csv"
    frame = pl.DataFrame({"wet": np.where(n % 2, "Yes", "No"), "x": n % 7, "dry": 1 - n % 2, "size": n / 4})
    frame.write_csv(path)
    data = whole(path, label=["dry", "wet"])
    assert data.task == "multilabel" and data.train.labels[:2].tolist() == [[1, 0], [0, 1]]
    data = gn.load_dataset(path, label=["size", "x"], test=frame[::-1, ::-1])
    assert data.task == "regression" and data.test.labels[0].tolist() == [9.75, 4]
    assert data.fitted_task.output_names == ["size", "x"]
    with pytest.raises(gn.InputError, match=r"lacks labels.*size"):
        gn.load_dataset(path, label=["size", "x"], test=frame.drop("size"))
    with pytest.raises(gn.InputError, match="'red'"):
        gn.load_dataset(frame.with_columns(wet=pl.lit("red")), label=["dry", "wet"])


def test_only_a_formula_gets_an_apostrophe():
    plain, formulas = ["+", "-", "--", "-1", "+2.5"], ["=1", "+A1", "-1+2", "@a", "-\n=1"]
    assert files.csv_text([plain]) == ",".join(plain) + "\n" and files.csv_text([formulas]).count("'") == 5
