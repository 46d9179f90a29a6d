"""Reading a 12-megapixel photo: once it is loaded, and as a whole command.

Given a folder, it scores `single/*/LABEL_N.*` and `lines/TEXT.*`, where `-` parts the lines of TEXT.
It also scores the pages in each folder within it that has a `texts.json`, as `handwriting_pages.py` writes them.
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import glassnet as gn
from glassnet.data.pictures import open_picture

import harness
from commands import GLASSNET, run

ROUNDS = 3
WIDTH, HEIGHT = 4000, 3000


def photo(rows, columns, ruled):
    """MNIST's test digits on unevenly lit, slightly turned paper, and their text."""
    test, step = gn.load_dataset("mnist").test, WIDTH // (columns + 3)
    ink = Image.new("L", (WIDTH, HEIGHT))
    for number, digit in enumerate(test.inputs[: rows * columns]):
        row, column = divmod(number, columns)
        ink.paste(Image.fromarray(digit).resize((step, step)), ((column + 1) * step, (row + 1) * HEIGHT // (rows + 2)))
    darkness = np.array(ink)
    if ruled:
        lines = (np.arange(HEIGHT)[:, None] % 120 < 5) | (np.arange(WIDTH) % 120 < 5)
        darkness = np.maximum(darkness, lines * np.uint8(70))
    darkness = np.asarray(Image.fromarray(darkness).rotate(3, Image.Resampling.BILINEAR), np.float32)
    light = np.linspace(1, 0.6, WIDTH, dtype=np.float32) * (235 - 0.8 * darkness)
    light += 3 * np.random.default_rng(0).standard_normal(light.shape, np.float32)
    pixels = (light[..., None] * np.float32([1, 0.97, 0.9])).clip(0, 255).astype(np.uint8)
    return Image.fromarray(pixels), "\n".join(
        "".join(map(str, row)) for row in test.labels[: rows * columns].reshape(rows, -1)
    )


def edit_distance(first, second):
    row = list(range(len(second) + 1))
    for i, a in enumerate(first, 1):
        above, row = row, [i]
        for j, b in enumerate(second):
            row.append(min(above[j + 1] + 1, row[j] + 1, above[j] + (a != b)))
    return row[-1]


def seconds_to_read(picture):
    began = time.perf_counter()
    gn.read_digits(picture)
    return time.perf_counter() - began


def rows(wanted):
    """There is no peer, so each stands beside its goal."""
    for lines, columns, ruled in ((1, 1, False), (4, 10, True), (12, 25, True)):
        page = f"12 megapixels, {lines} × {columns} digits on {'squared' if ruled else 'plain'} paper"
        titles = f"`read_digits`: {page}", f"`read`: {page}"
        if not any(map(wanted, titles)):
            continue
        picture, text = photo(lines, columns, ruled)
        with tempfile.TemporaryDirectory() as scratch:
            picture.save(file := Path(scratch, "photo.jpg"), quality=90)
            picture = open_picture(file)
            assert edit_distance(gn.read_digits(picture).text, text) <= 0.05 * len(text)
            loaded = statistics.median(seconds_to_read(picture) for _ in range(ROUNDS))
            whole, peak, _ = sorted(run([*GLASSNET, "read", file]) for _ in range(ROUNDS))[ROUNDS // 2]
        yield harness.Row(titles[0], "s", {"glassnet": loaded, "the goal": 0.5})
        yield harness.Row(titles[1], "s", {"glassnet": whole, "the goal": 2}, f"{peak:.0f} MB")


def accuracy(folder):
    singles = sorted(folder.glob("single/*/*"))
    for single in (True, False):
        readings = [(gn.read_digits(file, single), file.name[0]) for file in singles]
        wrong = [reading for reading, label in readings if reading.text != label]
        doubted, caught = sum(reading.doubtful for reading, _ in readings), sum(each.doubtful for each in wrong)
        print(
            f"single={single}: {len(singles) - len(wrong)} of {len(singles)}; {doubted} doubted, {caught} of them wrong"
        )
    pages = {file: file.stem.replace("-", "\n") for file in sorted(folder.glob("lines/*"))}
    errors = sum(edit_distance(gn.read_digits(file).text, text) for file, text in pages.items())
    print(f"Pages: an edit distance of {errors} in {sum(map(str.isdigit, ''.join(pages.values())))} digits")


def line_accuracy(folder):
    """Spaces are ignored. If a page has too many lines or too few, each true line is held against the nearest."""
    right, doubted, confidently_wrong = [], [], []
    for name, texts in json.loads((folder / "texts.json").read_text()).items():
        lines = [(line.text.replace(" ", ""), line.doubtful) for line in gn.read_digits(folder / name).lines]
        if len(lines) != len(texts):
            lines = [min(lines, key=lambda line: edit_distance(line[0], text), default=("", False)) for text in texts]
        for text, (read, is_doubtful) in zip(texts, lines, strict=True):
            right.append(read == text)
            doubted.append(is_doubtful)
            confidently_wrong.append(read != text and not is_doubtful)
    print(
        f"{folder.name}: {np.mean(right):.1%} of {len(right)} lines right, {np.mean(doubted):.1%} doubted, "
        f"{np.mean(confidently_wrong):.1%} confidently wrong"
    )


if __name__ == "__main__":
    given = Path(sys.argv[1])
    if (given / "single").is_dir():
        accuracy(given)
    for truth in sorted(given.glob("*/texts.json")):
        line_accuracy(truth.parent)
