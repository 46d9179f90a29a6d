"""A wrong number must never be a confident one."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

from glassnet.handwriting.reader import read_digits

INK = (30, 30, 40)
WOOD = {"table": (200, 170, 120), "ruling": "squares", "shadow": True, "turn": -4}


@pytest.fixture
def sheet(page_class, plain_digits):
    """A picture of digits 80 pixels high, a pen to add signs with, and the digits' boxes."""

    def written(text):
        page = page_class(text, height=80, gap=0.5)
        picture = Image.open(io.BytesIO(page.photo(plain_digits)))
        return picture, ImageDraw.Draw(picture), page.boxes

    return written


@pytest.mark.parametrize("length", [35, 49, 70])
def test_a_long_comma_stays_in_its_line(sheet, length):
    picture, pen, (first, second, _) = sheet("656")
    x, y = (first[2] + second[0]) / 2, first[3] - 12
    pen.line((x + 4, y, x - 4, y + length), INK, 7)
    assert read_digits(picture).text == "6,56"


@pytest.mark.parametrize("drop", [4, 14])
def test_a_slanting_comma_below_the_digits_is_kept_or_doubted(sheet, drop):
    picture, pen, (first, second, _) = sheet("981")
    x, y = second[0], first[3] + drop
    pen.line((x, y, x - 48, y + 42), INK, 7)
    assert str(read_digits(picture)) in ("9,81", "9[,?]81", "9[8?]1")


@pytest.mark.parametrize("ruling", ["", "lines", "squares"])
@pytest.mark.parametrize("reach", [45, 65])
def test_a_long_steep_slash_is_not_erased_as_ruling(page_class, plain_digits, ruling, reach):
    page = page_class("6253", height=80, gap=0.8, ruling=ruling)
    picture = Image.open(io.BytesIO(page.photo(plain_digits)))
    _, before, after, _ = page.boxes
    x = (before[2] + after[0]) / 2
    ImageDraw.Draw(picture).line((x + 24, before[1] - reach, x - 24, before[3] + reach), INK, 7)
    assert read_digits(picture).text.replace(" ", "") == "62/53"


def _with_touching_point(sheet, text, place):
    """Two digits, with a point against the foot of the one at `place`. Also the point's x."""
    picture, pen, boxes = sheet(text)
    left, _, right, bottom = boxes[place]
    y = bottom - 8
    inked = left + np.flatnonzero(np.asarray(picture)[y, left:right, 0] < 128)
    x = inked[0] - 7 if place else inked[-1] + 7
    pen.circle((x, y), 8, INK)
    return picture, x


@pytest.mark.parametrize(("text", "place"), [("35", 0), ("80", 0), ("63", 0), ("80", 1)])
def test_a_point_that_touches_a_digit_is_read_and_doubted(sheet, text, place):
    picture, x = _with_touching_point(sheet, text, place)
    reading = read_digits(picture)
    assert str(reading) == f"{text[0]}[.?]{text[1]}"
    assert reading.characters[1].box.left <= x <= reading.characters[1].box.right


def test_a_point_that_could_be_the_end_of_a_stroke_leaves_a_doubt(sheet):
    picture, _ = _with_touching_point(sheet, "63", 1)
    assert str(read_digits(picture)) in ("6[.?]3", "6[3?]")


def test_a_1_in_a_close_line_below_is_no_comma(sheet):
    picture, pen, (first, second, _) = sheet("656")
    x, y = (first[2] + second[0]) / 2, first[3] + 16
    pen.line((x + 2, y, x - 2, y + 65), INK, 8)
    assert read_digits(picture).text == "656\n1"


@pytest.mark.parametrize("size", [3, 5, 7])
def test_a_small_point_is_kept_or_doubted(sheet, size):
    picture, pen, (first, second, _) = sheet("794")
    assert str(read_digits(picture)) == "794"
    x, y = (first[2] + second[0]) / 2, first[3]
    pen.ellipse((x, y - size, x + size, y), INK)
    assert str(read_digits(picture)) in ("7.94", "7[.?]94", "7[9?]4")


@pytest.mark.parametrize(("gap", "turn"), [(70, 0), (150, 0), (14, 12), (14, -12), (50, 17), (100, -17)])
def test_a_far_or_sloping_minus_is_kept_or_doubted(sheet, gap, turn):
    picture, pen, (first, _) = sheet("  26")
    x, y = first[0] - gap, (first[1] + first[3]) / 2
    pen.line((x - 40, y, x, y), INK, 7)
    turned = picture.rotate(turn, Image.Resampling.BICUBIC, expand=True, fillcolor=(230, 227, 217))
    assert str(read_digits(turned)).replace(" ", "") in ("-26", "[-?]26", "[2?]6")


@pytest.mark.parametrize(("text", "gap", "drop"), [(" 95", 8, 0.1), (" 26", 2, 0.1), ("  5", 100, -0.6)])
def test_a_minus_that_a_slope_has_raised_is_kept_or_doubted(sheet, text, gap, drop):
    picture, pen, (first, *_) = sheet(f"\n{text}")
    x, y = first[0] - gap, first[1] + drop * 80
    pen.line((x - 28, y - 4, x, y), INK, 6)
    reading = read_digits(picture)
    assert reading.text.startswith("-") or reading.doubtful


@pytest.mark.parametrize("text", ["4072", "71", "3\n8", "-7", "7"])
def test_single_doubts_when_it_leaves_writing_out(photo, text):
    reading = read_digits(photo(text), single=True)
    assert len(reading.text) == 1
    assert reading.doubtful == (len(text) > 1)


@pytest.mark.parametrize("single", [True, False])
def test_the_grain_of_a_table_is_no_writing(photo, single):
    readings = [read_digits(photo("     \n\n     ", seed=seed, **WOOD), single) for seed in range(10)]
    assert np.mean([not each.text for each in readings]) >= 0.9
    assert all(each.doubtful for each in readings if each.text)


def test_a_low_scrawl_after_a_number_raises_a_doubt(sheet):
    picture, pen, (_, last) = sheet("26 ")
    pen.line([(last[2] + 30 + 15 * step, last[3] - 30 * (step % 2)) for step in range(6)], INK, 6)
    assert read_digits(picture).doubtful
