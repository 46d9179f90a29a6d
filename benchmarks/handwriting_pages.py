"""Writes pages of dates, marks, sums and plain numbers for `handwriting.py` to score.

    python benchmarks/handwriting_pages.py FOLDER [--held-out] FONT...

Nothing here comes from the strokes that the reader learnt. The digits are from MNIST's test split or from the fonts,
and the signs are from the fonts or are drawn with ruler and compass.
"""

import json
from functools import cache
from pathlib import Path

import click
import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont

import glassnet as gn

SIZE = 80  # A digit's height, before the page is reduced.
LINES = 4
TOP = 60  # Each character is drawn on a strip three times as high as this, and the digits begin here.


def dated(rng):
    day, month, year, hour = rng.integers((1, 1, 1950, 0), (32, 13, 2040, 24))
    a, b, c = rng.integers(1, (100, 100, 10))
    return rng.choice(
        [
            f"{day:02}/{month:02}/{year}",
            f"{day}/{month}/{year % 100:02}",
            f"{a % 21}/20",
            f"{a}/100",
            f"{hour}:{b % 60:02}",
            f"{a}+{b}={a + b}",
            f"{a}×{c}={a * c}",
            f"{month * c}÷{c}={month}",
            f"({a}-{c})×{month}",
            f"{a}%" if b % 2 else f"{a}.{c}%",
        ]
    )


def plain(rng):
    return "".join(map(str, rng.integers(10, size=rng.integers(2, 9))))


def decimal(rng):
    return f"{rng.choice(['', '-'])}{rng.integers(300)}{rng.choice(['.', ','])}{rng.integers(100)}"


def touching_point(rng):
    return f"{rng.integers(1, 100)}{rng.choice(['.', '.', ',', ':'])}{rng.integers(10, 100)}"


def touching_minus(rng):
    return f"-{rng.integers(10, 1000)}"


def touching_slash(rng):
    return f"{rng.integers(1, 100)}/{rng.integers(10, 100)}"


TOUCHING = (touching_point, touching_minus, touching_slash)


def trimmed(strip):
    left, _, right, _ = strip.getbbox()
    return strip.crop((left, 0, right, strip.height))


@cache
def font_glyph(path, character):
    """None if the font lacks it."""
    _, top, _, bottom = ImageFont.truetype(path, 200).getbbox("0235689")
    font = ImageFont.truetype(path, round(200 * SIZE / (bottom - top)))
    strips = []
    for text in (character, "\U0010fffd"):
        strips.append(Image.new("L", (3 * SIZE, SIZE + 2 * TOP)))
        ImageDraw.Draw(strips[-1]).text((SIZE / 2, TOP - font.getbbox("0235689")[1]), text, 255, font)
    return trimmed(strips[0]) if strips[0].getbbox() and strips[0] != strips[1] else None


def mnist_glyph(samples, character, rng):
    digit = Image.fromarray(samples.inputs[rng.choice(np.flatnonzero(samples.labels == int(character)))])
    digit = digit.resize((SIZE * 28 // 20,) * 2, Image.Resampling.BICUBIC).point(lambda shade: 3 * shade - 230)
    strip = Image.new("L", (2 * SIZE, SIZE + 2 * TOP))
    _, top, _, bottom = digit.getbbox()
    strip.paste(digit, (0, TOP + (SIZE - top - bottom) // 2))
    return trimmed(strip)


def ruled_glyph(character, pen, rng):
    """Lengths are in digit heights, from the middle of the line."""
    arm, tall, lean, ring, bow = rng.uniform((0.22, 0.57, 0.28, 0.13, 0.15), (0.38, 0.75, 0.55, 0.19, 0.3))
    turn, along = np.linspace(0, 2 * np.pi, 20), np.linspace(-1, 1, 15)
    bar, circle = [(-arm, 0), (arm, 0)], ring * np.column_stack([np.cos(turn), np.sin(turn)])
    strokes = {
        "/": [[(lean * tall, -tall), (-lean * tall, tall)]],
        "-": [bar],
        "+": [bar, [(0, -arm), (0, arm)]],
        "×": [[(-0.8 * arm, -arm), (0.8 * arm, arm)], [(-0.8 * arm, arm), (0.8 * arm, -arm)]],
        "=": [np.add(bar, (0, ring)), np.add(bar, (0, -ring))],
        "÷": [bar, [(0, -0.28)], [(0, 0.28)]],
        ":": [[(0, -0.8 * arm)], [(0, arm)]],
        ".": [[(0, 0.45)]],
        ",": [[(0.05, 0.4), (-0.05, 0.45 + arm)]],
        "%": [[(0.3, -0.5), (-0.3, 0.5)], circle - 0.3, circle + 0.3],
        "(": [np.column_stack([bow * along**2, tall * along])],
        ")": [np.column_stack([-bow * along**2, tall * along])],
    }[character]
    strip = Image.new("L", (2 * SIZE, SIZE + 2 * TOP))
    draw = ImageDraw.Draw(strip)
    for stroke in strokes:
        points = (np.array(stroke) * SIZE + (SIZE, TOP + SIZE / 2)).tolist()
        if len(points) == 1:
            draw.circle(points[0], 0.7 * pen, 255)
        else:
            draw.line(points, 255, pen, "curve")
    return trimmed(strip)


def pushed_together(first, second):
    """One strip, in which the second has slid left until their ink meets."""
    room = second.width
    left = np.pad(first, ((0, 0), (room, room)))
    for overlap in range(room + first.width // 2):
        right = np.zeros_like(left)
        start = room + first.width - overlap
        right[:, start : start + room] = second
        if np.count_nonzero(np.minimum(left, right) > 128) > 2:
            break
    return trimmed(Image.fromarray(np.maximum(left, right)))


def with_sign_touching(text, strips, rng):
    """The line's strips, with its one sign pushed against the digit before it or after it."""
    place = next(place for place, character in enumerate(text) if not character.isdigit())
    if text[place] == "-":  # It is often written above the middle.
        strips[place] = ImageChops.offset(strips[place], 0, -int(rng.integers(0.4 * SIZE)))
    first = max(0, place - int(rng.integers(2)))
    return [*strips[:first], pushed_together(*strips[first : first + 2]), *strips[first + 2 :]]


def photo(lines, rng):
    """Each line is a list of strips. They get a hand's unsteadiness, and the page a camera's faults."""
    ink = np.zeros((2 * SIZE * (len(lines) + 1), 18 * SIZE), np.uint8)
    gap, right = rng.uniform(0.1, 0.4), 0
    for number, strips in enumerate(lines):
        x = SIZE
        for strip in strips:
            strip = strip.resize(np.ceil(np.multiply(strip.size, rng.uniform(0.92, 1.08))).astype(int).tolist())
            strip = trimmed(strip.rotate(rng.normal(0, 3), Image.Resampling.BILINEAR, expand=True))
            y = round(SIZE * (2 * number + 2 + rng.uniform(-0.06, 0.06)) - strip.height / 2)
            place = ink[y : y + strip.height, x : x + strip.width]
            np.maximum(place, strip, out=place)
            x += strip.width + round(SIZE * (gap + rng.normal(0, 0.06)))
        right = max(right, x + SIZE)
    ink = ink[:, :right]
    if rng.random() < 0.3:
        ink[SIZE // 2 + 4 :: 2 * SIZE] |= 100
        ink[SIZE // 2 + 5 :: 2 * SIZE] |= 100
    page, scale = Image.fromarray(ink), rng.uniform(0.35, 0.8)
    page = page.resize((round(page.width * scale), round(page.height * scale)))
    page = page.rotate(rng.normal(0, 3), Image.Resampling.BILINEAR, expand=True).filter(ImageFilter.GaussianBlur(0.6))
    light = np.linspace(1, rng.uniform(0.6, 1), page.width) * (235 - rng.uniform(0.5, 0.85) * np.asarray(page))
    return Image.fromarray((light + rng.normal(0, 3, light.shape)).clip(0, 255).astype(np.uint8))


def page(source, texts, font, samples, rng, is_touching):
    pen = int(rng.integers(6, 11))

    def glyph(character):
        if character.isdigit() and source != "fonts":
            return mnist_glyph(samples, character, rng)
        return (source != "mnist-ruled" and font_glyph(font, character)) or ruled_glyph(character, pen, rng)

    lines = [[glyph(character) for character in text] for text in texts]
    if is_touching:
        lines = [with_sign_touching(text, strips, rng) for text, strips in zip(texts, lines, strict=True)]
    return photo(lines, rng)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.argument("fonts", nargs=-1, required=True)
@click.option("--held-out", is_flag=True, help="Use the other half of MNIST's test split, and another seed.")
@click.option("--pages", default=100, help="Of each kind.")
def main(folder, fonts, held_out, pages):
    rng, samples = np.random.default_rng(2 * held_out), gn.load_dataset("mnist").test[int(held_out) :: 2]
    kinds = [(source, dated) for source in ("mnist-ruled", "mnist-fonts", "fonts")]
    kinds += [(source, write) for write in (plain, decimal, *TOUCHING) for source in ("mnist-ruled", "fonts")]
    for source, write in kinds:
        place, truth = folder / f"{write.__name__.replace('_', '-')}-{source}", {}
        place.mkdir(parents=True, exist_ok=True)
        for number in range(pages):
            texts, font = [write(rng) for _ in range(LINES)], fonts[number % len(fonts)]
            name = f"{number}-{Path(font).stem}.jpg"
            page(source, texts, font, samples, rng, write in TOUCHING).save(place / name, quality=80)
            truth[name] = texts
        (place / "texts.json").write_text(json.dumps(truth))


if __name__ == "__main__":
    main()
