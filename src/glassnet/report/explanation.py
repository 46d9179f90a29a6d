"""Each stage of reading a photo: the boxes, the ink, what the network saw, and its probabilities."""

import math
from collections import Counter

import numpy as np
from PIL import Image

from glassnet.compute import Array
from glassnet.handwriting.reading import Character, Reading
from glassnet.report.sheet import MARGIN, WIDTH, Sheet
from glassnet.report.style import BLUE, INK, ORANGE, RULE, styled

MOST_CHARACTERS = 80
MOST_BARS = 3
_MOST_LETTERS = 8  # Of a class's name.
_BAR = 36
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
    return character.text[:_MOST_LETTERS] + ("?" if character.doubtful else "")


def _draw_box(sheet: Sheet, character: Character, top: float, scale: float) -> None:
    left, upper, right, lower = np.array(character.box) * scale + (MARGIN - 2, top - 2, MARGIN + 1, top + 1)
    width, height = right - left + 1, lower - upper + 1
    sides = [left, left, left, right], [upper, lower, upper, upper], [width, width, 1, 1], [1, 1, height, height]
    sheet.boxes(*sides, _colour(character))
    backing = {"facecolor": _colour(character), "linewidth": 0, "pad": 1}
    sheet.write(left + 1, upper - 4, _marked(character), min(9, max(4, height / 3)), "white", bbox=backing)


def _draw_character(sheet: Sheet, character: Character, x: float, y: float) -> None:
    """What the network saw, its answer, and a bar for each of the likeliest classes."""
    sheet.paste(x, y, _TILE, _TILE, _opaque(Image.fromarray(character.pixels)))
    x += _TILE + 5
    verdict = f"{_marked(character)}  {character.confidence:.0%}"
    sheet.write(x, y + 5, verdict, color=ORANGE if character.doubtful else INK, weight="bold")
    names, probabilities = zip(*Counter(character.probabilities).most_common(MOST_BARS), strict=True)
    tops = y + 17 + 13 * np.arange(len(names))
    sheet.boxes(x, tops, _BAR, 9, RULE)
    sheet.boxes(x, tops, _BAR * np.array(probabilities), 9, _colour(character))
    for top, name in zip(tops, names, strict=True):
        sheet.note(x + _BAR + 3, top + 4.5, name[:_MOST_LETTERS], 7.5)


@styled
def explanation(reading: Reading) -> Sheet:
    """Shows how `read_digits` came to its answer."""
    shown = characters = reading.characters
    if len(characters) > MOST_CHARACTERS:
        shown = sorted(characters, key=lambda each: each.confidence)[:MOST_CHARACTERS]
    scale = _PANEL / max(reading.size)
    width, height = (side * scale for side in reading.size)
    top, second = 46, MARGIN + _PANEL + _GAP
    below = top + height + 22
    sheet = Sheet(below + 26 + _CELL_HEIGHT * math.ceil(len(shown) / _COLUMNS))
    sheet.heading(MARGIN, 12, "1. The picture")
    sheet.note(MARGIN, 25, "Orange, with a question mark, is doubtful.")
    sheet.paste(MARGIN, top, width, height, _opaque(reading.picture))
    for character in characters:
        _draw_box(sheet, character, top, scale)
    sheet.heading(second, 12, "2. The ink")
    sheet.note(second, 25, "White was read. Blue differs from the paper too, but was left out.")
    left_out = np.sqrt(reading.darkness / np.float32(255))[..., None] * (40, 120, 220)
    ink = np.maximum(left_out, 255 * reading.ink.clip(0, 1)[..., None]).astype(np.uint8)
    sheet.paste(second, top, width, height, _opaque(Image.fromarray(ink)))
    sheet.heading(MARGIN, below, "3. What the network saw, and its probabilities" if shown else "No digit was found")
    if shown:
        which = "In reading order." if shown is characters else f"The {len(shown)} least sure of {len(characters):,}."
        sheet.note(MARGIN, below + 13, f"{which} Each is 20 pixels long and centred by its mass, as in MNIST.")
    for number, character in enumerate(shown):
        row, column = divmod(number, _COLUMNS)
        x = MARGIN + column * (WIDTH - MARGIN) / _COLUMNS
        _draw_character(sheet, character, x, below + 26 + row * _CELL_HEIGHT)
    return sheet
