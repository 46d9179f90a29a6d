import io

import numpy as np
import pytest
from PIL import Image

from glassnet.handwriting.reader import read_digits

TEXT = "40719\n258361\n90"
BLACK = (40, 40, 40)
CONDITIONS = {
    "shadow": {"shadow": True},
    "ruled": {"ruling": "lines", "turn": 3, "shadow": True},
    "ruled in black": {"ruling": "lines", "ruling_colour": BLACK, "turn": 2},
    "squared": {"ruling": "squares", "turn": -5},
    "separate boxes": {"ruling": "boxes", "ruling_colour": BLACK, "turn": 3},
    "joined boxes": {"ruling": "comb", "ruling_colour": BLACK, "turn": -2},
    "climbing lines": {"climb": 0.2},
    "turned page": {"turn": -17},
    "hairline": {"pen": "hairline", "height": 70},
    "marker": {"pen": "marker"},
    "yellow ink": {"ink": (230, 200, 30)},
    "pencil": {"ink": (165, 165, 165), "ruling": "lines", "ruling_colour": (190, 200, 220)},
    "chalk": {"ink": (230, 230, 230), "paper": (30, 60, 45), "shadow": True},
    "on a table": {"table": (110, 70, 40), "turn": 6},
    "small": {"height": 16},
    "damaged JPEG": {"noise": 12, "quality": 25, "shadow": True},
}


@pytest.mark.parametrize("name", CONDITIONS)
def test_a_page_one_digit_and_bare_paper(photo, name):
    settings = CONDITIONS[name]
    assert read_digits(photo(TEXT, **settings)).text == TEXT
    assert read_digits(photo("3", **settings), single=True).text == "3"
    bare = photo("    \n    ", **settings)
    assert read_digits(bare).text == read_digits(bare, single=True).text == ""


def test_touching_digits_are_parted(photo):
    pairs = [str(number) for number in range(20, 100, 4)]
    readings = [read_digits(photo(pair, gap=0, seed=seed)) for seed, pair in enumerate(pairs)]
    wrong = [reading for reading, pair in zip(readings, pairs, strict=True) if reading.text != pair]
    assert len(wrong) <= 2
    assert all(reading.doubtful for reading in wrong)


@pytest.mark.parametrize("gap", [0.08, 0.25])
def test_signs_and_wide_gaps_are_kept(photo, gap):
    text = "-3.50\n26,8\n0.4 907"
    assert read_digits(photo(text, gap=gap)).text == text


@pytest.mark.parametrize("text", ["1111", "7\n1\n4", "21111\n1"])
def test_ones_and_columns(photo, text):
    assert read_digits(photo(text)).text == text


def test_boxes_are_in_the_pixels_of_a_large_photo(page_class, plain_digits):
    page = page_class(TEXT)
    picture = Image.open(io.BytesIO(page.photo(plain_digits)))
    reading = read_digits(picture.resize((5 * picture.width, 5 * picture.height), Image.Resampling.BICUBIC))
    assert reading.picture.width < reading.size[0]
    assert np.abs(np.array(reading.boxes) / 5 - page.boxes).max() < 3


def test_specks_are_not_read(photo):
    pixels = np.array(Image.open(io.BytesIO(photo(TEXT))))
    for y, x in np.random.default_rng(0).integers(0, pixels.shape[:2], (25, 2)):
        pixels[y : y + 2, x : x + 2] = 60
    assert read_digits(pixels).text == TEXT


def test_a_slip_on_a_dark_table_is_not_taken_for_a_light_stroke(photo):
    assert read_digits(photo("80993060", height=40, table=(40, 40, 45), turn=2)).text == "80993060"


def test_a_digit_in_two_halves_does_not_part_its_line(photo):
    pixels = np.array(Image.open(io.BytesIO(photo("38572046"))))
    pixels[70:74, 40:95] = pixels[5, 5]
    assert [line.text[1:] for line in read_digits(pixels).lines] == ["8572046"]


def test_close_small_writing_is_not_taken_for_ruling(photo):
    text = "\n".join(["5823057923658"] * 3)
    assert read_digits(photo(text, height=20, gap=0.15)).text == text


def test_a_lone_1_on_a_slip_on_a_dark_table(photo):
    assert read_digits(photo("1", table=(110, 70, 40), turn=6), single=True).text == "1"
