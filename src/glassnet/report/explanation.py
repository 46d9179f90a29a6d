"""Each stage of reading a photo: the boxes, the ink, what the network saw, and its probabilities."""

import math

import numpy as np
from PIL import Image

from glassnet.compute import Array
from glassnet.handwriting.reading import Character, Reading
from glassnet.report.sheet import MARGIN, WIDTH, Sheet
from glassnet.report.style import BLUE, INK, ORANGE, RULE, styled

MOST_DIGITS = 80
MOST_BARS = 11
_GAP = 16
_PANEL = (WIDTH - 2 * MARGIN - _GAP) / 2
_COLUMNS, _TILE, _CELL_HEIGHT = 5, 56, 70
_PANEL_PIXELS = 760


def _opaque(picture: Image.Image) -> Array:
    picture = picture.convert("RGBA")
    picture.thumbnail((_PANEL_PIXELS, _PANEL_PIXELS))
    return np.asarray(picture)


def _colour(character: Character) -> str:
    return ORANGE if character.doubtful else BLUE


def _marked(character: Character) -> str:
    return character.text[:8] + ("?" if character.doubtful else "")


def _draw_box(sheet: Sheet, character: Character, top: float, scale: float) -> None:
    left, upper, right, lower = np.array(character.box) * scale + (MARGIN - 2, top - 2, MARGIN + 1, top + 1)
    width, height = right - left + 1, lower - upper + 1
    sides = [left, left, left, right], [upper, lower, upper, upper], [width, width, 1, 1], [1, 1, height, height]
    sheet.boxes(*sides, _colour(character))
    backing = {"facecolor": _colour(character), "linewidth": 0, "pad": 1}
    sheet.write(left + 1, upper - 4, _marked(character), min(9, max(4, height / 3)), "white", bbox=backing)


def _draw_digit(sheet: Sheet, character: Character, x: float, y: float) -> None:
    assert character.pixels is not None
    sheet.paste(x, y, _TILE, _TILE, _opaque(Image.fromarray(character.pixels)))
    x += _TILE + 5
    verdict = f"{_marked(character)}  {character.confidence:.0%}"
    sheet.write(x, y + 5, verdict, color=ORANGE if character.doubtful else INK, weight="bold")
    chances = character.probabilities
    likeliest = sorted(chances, key=chances.__getitem__)[-MOST_BARS:]
    names = [name for name in chances if name in likeliest]
    places, heights = x + 7 * np.arange(len(names)), 32 * np.array([chances[name] for name in names])
    sheet.boxes(places, y + 15, 6, 32, RULE)
    sheet.boxes(places, y + 47 - heights, 6, heights, _colour(character))
    for place, name in zip(places, names, strict=True):
        sheet.note(place + 3, y + 53, name if len(name) == 1 else "…", 6.5, ha="center")


@styled
def explanation(reading: Reading) -> Sheet:
    """Shows how `read_digits` came to its answer."""
    digits = [each for each in reading.characters if each.pixels is not None]
    shown = digits if len(digits) <= MOST_DIGITS else sorted(digits, key=lambda each: each.confidence)[:MOST_DIGITS]
    scale = _PANEL / max(reading.size)
    width, height = (side * scale for side in reading.size)
    top, second = 46, MARGIN + _PANEL + _GAP
    below = top + height + 22
    sheet = Sheet(below + 26 + _CELL_HEIGHT * math.ceil(len(shown) / _COLUMNS))
    sheet.heading(MARGIN, 12, "1. The picture")
    sheet.note(MARGIN, 25, "Orange, with a question mark, is doubtful.")
    sheet.paste(MARGIN, top, width, height, _opaque(reading.picture))
    for character in reading.characters:
        _draw_box(sheet, character, top, scale)
    sheet.heading(second, 12, "2. The ink")
    sheet.note(second, 25, "White was read. Blue differs from the paper too, but was left out.")
    left_out = np.sqrt(reading.darkness / np.float32(255))[..., None] * (40, 120, 220)
    ink = np.maximum(left_out, 255 * reading.ink.clip(0, 1)[..., None]).astype(np.uint8)
    sheet.paste(second, top, width, height, _opaque(Image.fromarray(ink)))
    sheet.heading(MARGIN, below, "3. What the network saw, and its probabilities" if digits else "No digit was found")
    if digits:
        which = "In reading order." if shown is digits else f"The {len(shown)} least sure of {len(digits):,}."
        sheet.note(MARGIN, below + 13, f"{which} Each is 20 pixels long and centred by its mass, as in MNIST.")
    for number, character in enumerate(shown):
        row, column = divmod(number, _COLUMNS)
        _draw_digit(sheet, character, MARGIN + column * (WIDTH - MARGIN) / _COLUMNS, below + 26 + row * _CELL_HEIGHT)
    return sheet
