"""Dates, marks and sums."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

from glassnet.handwriting.classifier import CLASSES, Glyph
from glassnet.handwriting.components import Component
from glassnet.handwriting.grammar import likeliest_reading
from glassnet.handwriting.reader import as_picture, read_digits


@pytest.mark.parametrize("settings", [{}, {"gap": 0.12}, {"ruling": "lines", "turn": 8, "shadow": True}])
def test_every_sign(photo, settings):
    text = "12/03/2024\n9:45\n(6+2)×3=24\n[8-2]÷3=\n62.5%"
    assert read_digits(photo(text, **settings)).text == text


@pytest.mark.parametrize("text", ["1%", "11%", "1/2", "1+1", "(1)", "+49", ".50", "=3+4"])
def test_a_short_line_alone_on_its_page(photo, text):
    assert read_digits(photo(text)).text == text


def test_signs_that_touch_their_digits_are_parted_or_doubted(photo):
    texts = ["3/8", "26/30", "4+5", "(28)", "6×2", "3=3"]
    readings = {text: read_digits(photo(text, gap=0)) for text in texts}
    wrong = [reading for text, reading in readings.items() if reading.text != text]
    assert len(wrong) < len(texts)
    assert all(reading.doubtful for reading in wrong)


def test_a_stroke_is_doubted_on_its_way_from_a_1_to_a_slash():
    def read(share):
        image = Image.new("L", (300, 140), 255)
        pen, lean, reach = ImageDraw.Draw(image), 16 * share, 30 + 10 * share
        for left in (50, 200):
            pen.ellipse((left, 38, left + 40, 102), outline=0, width=5)
        pen.line((145 + lean, 70 - reach, 145 - lean, 70 + reach), 0, 5)
        return str(read_digits(image))

    first, *between, last = map(read, np.linspace(0, 1, 9))
    assert (first, last) == ("010", "0/0")
    assert {"0[1?]0", "0[/?]0"} & set(between)


def _glyph(place, probabilities):
    row = np.array([probabilities.get(name, 1e-4) for name in CLASSES])
    return Glyph(Component(np.ones((10, 6)), 0, 8 * place), None, row, int(row.argmax()))


@pytest.mark.parametrize(
    ("text", "unclear", "expected"),
    [
        ("12?03/2024", {"1": 0.9, "/": 0.1}, "/"),
        ("51/?00", {"/": 0.9, "1": 0.1}, "1"),
        ("(6-2?×3", {"/": 0.8, ")": 0.2}, ")"),
        ("7735?", {"/": 0.9, "1": 0.1}, "1"),
        ("483?65", {"1": 0.6, "/": 0.4}, "1"),
        ("17/2?", {"6": 0.6, "0": 0.4}, "6"),  # A mark out of 20 is more usual, but a digit is never changed.
    ],
)
def test_an_unclear_shape_is_read_so_as_to_make_a_usual_line(text, unclear, expected):
    glyphs = [_glyph(place, unclear if each == "?" else {each: 1}) for place, each in enumerate(text)]
    assert "".join(CLASSES[each.label] for each in likeliest_reading(glyphs, 10)) == text.replace("?", expected)


@pytest.mark.parametrize(
    ("text", "is_cleared"), [("?720", True), ("735?", True), ("72?0", True), ("3?8", False), ("12?2024", False)]
)
def test_a_leaning_1_is_sure_only_where_a_slash_would_make_no_sense(text, is_cleared):
    glyphs = [_glyph(place, {"1": 0.7, "/": 0.3} if each == "?" else {each: 1}) for place, each in enumerate(text)]
    one = likeliest_reading(glyphs, 10)[text.index("?")]
    assert one.probabilities[1] == pytest.approx(1 if is_cleared else 0.7, abs=0.01)


def test_dense_blobs_are_not_read_but_a_note_among_them_is(page_class, plain_digits):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(400, 600)), 3)
    picture = Image.fromarray(np.where(noise > 0.8 * noise.std(), 30, 230).astype(np.uint8))
    assert len(read_digits(picture).characters) < 10  # Of about 200 blobs.
    picture.paste(as_picture(page_class("27/30").photo(plain_digits)), (100, 120))
    assert "27/30" in read_digits(picture).text
