import io

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageOps

import glassnet as gn
from glassnet.handwriting.reader import read_digits, single_digit


def arc(x, y, across, down, start, stop):
    angles = np.radians(np.linspace(start, stop, 30))
    return np.column_stack([x + across * np.cos(angles), y - down * np.sin(angles)]).tolist()


# Ruler-and-compass shapes, 10 high. The reader learnt from other ones.
STYLES = {
    "1 with an upstroke": [[(0, 5), (4, 0), (4, 10)]],
    "7 with a bar": [[(0, 0), (6, 0), (2.5, 10)], [(1.5, 5), (7, 5)]],
    "9 with a curl": [arc(3, 2.5, 2.6, 2.5, 0, 360), [(5.6, 2.5), *arc(3, 7.5, 2.6, 2.5, 0, -165)]],
    "0 with a slash": [arc(3, 5, 3, 5, 0, 360), [(6, 0), (0, 10)]],
    "5 with a loose cap": [[(1, 0.3), *arc(2.5, 7, 3, 3, 125, -140)], [(2.4, 0.2), (6.5, 0)]],
    "4 in two strokes": [[(1.5, 0), (0, 6), (4, 6)], [(5, 1), (5, 10)]],
}
SEVEN = STYLES["7 with a bar"]


def drawing(strokes, size=(200, 200), unit=12, corner=(50, 40), pen=6):
    image = Image.new("L", size, 255)
    for stroke in strokes:
        ImageDraw.Draw(image).line((np.array(stroke) * unit + corner).ravel().tolist(), 0, pen, "curve")
    return image


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("name", STYLES)
@pytest.mark.parametrize("single", [True, False])
def test_styles_that_mnist_lacks(name, single):
    strokes = STYLES[name]
    usual = drawing(strokes)
    pictures = {
        "usual": usual,
        "hairline": drawing(strokes, (1500, 1000), unit=80, pen=1),
        "marker": drawing(strokes, pen=15),
        "in a corner": drawing(strokes, (900, 700), unit=6, corner=(850, 632), pen=3),
        "cropped": usual.crop(ImageOps.invert(usual).getbbox()),
    }
    assert {way: read_digits(each, single).text for way, each in pictures.items()} == dict.fromkeys(pictures, name[0])


def test_every_form_of_a_picture_reads_alike(tmp_path):
    grey = drawing(SEVEN)
    pixels, exif = np.asarray(grey), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    in_alpha = Image.new("RGBA", grey.size, "black")
    in_alpha.putalpha(ImageOps.invert(grey))
    grey.save(tmp_path / "数字 100%.png")
    forms = [
        tmp_path / "数字 100%.png",
        saved(grey.rotate(90), "JPEG", exif=exif),
        saved(in_alpha),
        saved(ImageOps.colorize(grey, "red", "white").quantize(4)),
        saved(Image.fromarray(pixels.astype(np.uint16) * 257)),
        ImageOps.colorize(grey, "yellow", "navy"),
        np.asarray(in_alpha),
        255 - pixels,
        pixels / 255,
        pixels < 128,
        np.asfortranarray(pixels)[..., None].astype(int),
    ]
    assert [read_digits(form).text for form in forms] == ["7"] * len(forms)


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (3, 50000), (500, 2), (28, 28), (300, 400, 3)])
def test_blank_canvases_and_noise(shape):
    noise = np.random.default_rng(0).normal(200, 6, shape).astype(np.uint8)
    for pixels in (np.zeros(shape), np.full(shape, 255), noise):
        assert str(read_digits(pixels)) == "(no digit)"
        assert single_digit(pixels) is None


def test_a_shape_that_is_no_digit_is_doubted():
    star = [[(0, 10), (4, 0), (8, 10), (-1, 3.5), (9, 3.5), (0, 10)]]
    reading = read_digits(drawing(star), single=True)
    assert reading.doubtful
    assert str(reading) == f"[{reading.text}?]"
    assert not read_digits(drawing(SEVEN)).doubtful


def test_single_leaves_out_a_stray_dot_and_the_edge_of_a_box():
    cluttered = drawing([*SEVEN, [(-3.8, -3), (-3.8, 13), (12, 13)], [(10, -1), (10.4, -1)]])
    assert np.corrcoef(single_digit(cluttered).ravel(), single_digit(drawing(SEVEN)).ravel())[0, 1] > 0.97


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.zeros((5, 28, 28)), r"\(5, 28, 28\)"),
        (np.full((9, 9), np.nan), "(?i)nan"),
        (b"<html></html>", "(?i)html|web page"),
        ("absent.png", "absent.png"),
    ],
)
def test_bad_input_is_named(source, cause):
    with pytest.raises(gn.InputError, match=cause):
        read_digits(source)
