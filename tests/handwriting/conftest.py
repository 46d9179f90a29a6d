"""Pages made from MNIST's test digits, which the reader never learnt from."""

import io
from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage

import glassnet as gn

_RING = np.exp(1j * np.linspace(0, 2 * np.pi, 16)).view(float).reshape(-1, 2)
_BOW = np.array([(0.25 * y**2, 0.62 + 0.62 * y) for y in np.linspace(-1, 1, 12)])
# Drawn with ruler and compass, unlike the signs that the reader learnt. The digits run from y = 0 to y = 1.
SIGNS = {
    ".": [[(0, 0.9), (0, 0.99)]],
    ",": [[(0.12, 0.88), (0, 1.22)]],
    "-": [[(0, 0.5), (0.5, 0.48)]],
    "/": [[(0.5, -0.17), (0, 1.17)]],
    ":": [[(0, 0.22), (0, 0.32)], [(0, 0.72), (0, 0.82)]],
    "+": [[(0, 0.5), (0.6, 0.5)], [(0.3, 0.2), (0.3, 0.8)]],
    "×": [[(0, 0.25), (0.5, 0.75)], [(0.5, 0.25), (0, 0.75)]],
    "÷": [[(0, 0.5), (0.6, 0.5)], [(0.3, 0.16), (0.3, 0.26)], [(0.3, 0.74), (0.3, 0.84)]],
    "=": [[(0, 0.35), (0.6, 0.35)], [(0, 0.65), (0.6, 0.65)]],
    "%": [[(0.75, 0), (0.15, 1)], 0.15 * _RING + (0.15, 0.2), 0.15 * _RING + (0.75, 0.8)],
    "(": [_BOW - (0, 0.12)],
    ")": [(0.25, -0.12) + _BOW * (-1, 1)],
    "[": [[(0.3, -0.15), (0, -0.15), (0, 1.15), (0.3, 1.15)]],
    "]": [[(0, -0.15), (0.3, -0.15), (0.3, 1.15), (0, 1.15)]],
}


def _thinned(shape):
    """Strokes two pixels wide, by peeling off every pixel whose loss breaks nothing and shortens nothing."""
    shape, ring = np.pad(shape, 1), [(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)]
    for side in [0, 4, 2, 6] * 10:
        near = np.array([np.roll(shape, shift, (0, 1)) for shift in ring])
        runs = (near & ~np.roll(near, 1, axis=0)).sum(axis=0)
        shape &= near[side] | (runs != 1) | (near.sum(axis=0) < 3)
    return ndimage.maximum_filter(shape, 2)


@dataclass
class Page:
    text: str
    height: int = 48  # A digit's.
    gap: float = 0.35  # Between digits, as a share of their height. At 0 they touch.
    pen: str = ""  # Or "hairline" or "marker".
    ink: tuple = (30, 30, 40)
    paper: tuple = (235, 232, 222)
    ruling: str = ""  # Or "lines", "squares", "boxes" or "comb".
    ruling_colour: tuple = (150, 175, 210)
    climb: float = 0.0  # The slope of lines whose digits stay upright.
    turn: float = 0.0  # Degrees.
    shadow: bool = False
    table: tuple | None = None
    noise: float = 2.0
    quality: int = 75
    seed: int = 0

    def photo(self, samples):
        """The JPEG's bytes. `boxes` then says where each character was, before any turn."""
        self.rng, self.boxes = np.random.default_rng(self.seed), []
        ink = self._writing(samples)[..., None]
        sheet = np.asarray(self._ruled(ink.shape[1], ink.shape[0]), np.float32)
        image = Image.fromarray((sheet * (1 - ink) + ink * self.ink).astype(np.uint8))
        image = self._laid_down(image).filter(ImageFilter.GaussianBlur(0.6))
        pixels = np.asarray(image, np.float32) * self._light(*image.size)[..., None]
        pixels += self.noise * self.rng.standard_normal((*pixels.shape[:2], 1), np.float32)
        file = io.BytesIO()
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=self.quality)
        return file.getvalue()

    def _glyph(self, character, samples):
        size = self.height
        if not character.isdigit():
            image = Image.new("L", (2 * size, round(1.6 * size)))
            for stroke in SIGNS[character]:
                points = np.add(stroke, (0.2, 0.25)) * size
                ImageDraw.Draw(image).line(points.ravel().tolist(), 255, max(2, round(size / 9)))
            left, _, right, _ = image.getbbox()
            return np.asarray(image)[:, left:right] / 255
        sample = samples.inputs[self.rng.choice(np.flatnonzero(samples.labels == int(character)))]
        side = round(size * 1.4 * self.rng.uniform(0.92, 1.08))
        shape = np.asarray(Image.fromarray(sample).resize((side, side), Image.Resampling.BICUBIC)) > 110
        if self.pen == "hairline":
            shape = _thinned(shape)
        elif self.pen == "marker":
            shape = ndimage.binary_dilation(shape, iterations=max(1, size // 40))
        return shape[ndimage.find_objects(shape.astype(int))[0]].astype(float)

    def _writing(self, samples):
        size, lines = self.height, self.text.split("\n")
        width = round(
            size * (2.6 + max(2, *map(len, lines)) * (1.6 if self.ruling in ("boxes", "comb") else 1 + self.gap))
        )
        rise = round(abs(self.climb) * width)
        page = np.zeros((size * (2 * len(lines) + 1) + 2 * rise, width), np.float32)
        for row, line in enumerate(lines):
            x = size
            for column, character in enumerate(line):
                if character == " ":
                    x += round(1.3 * size)
                    continue
                glyph = self._glyph(character, samples)
                tall, wide = glyph.shape
                y = round(size * (2 * row + 1 + self.rng.uniform(-0.06, 0.06)) + rise - self.climb * x)
                y -= size // 4 * (character in SIGNS)
                if self.ruling in ("boxes", "comb"):
                    x = round(size * (1.6 * column + 1.5) - wide / 2)
                elif not self.gap and column:
                    limit = x - wide // 2
                    while x > limit and not (page[y : y + tall, x : x + wide] * glyph).any():
                        x -= 1
                page[y : y + tall, x : x + wide] += glyph
                self.boxes.append((x, y, x + wide, y + tall))
                x += wide + round(self.gap * size)
        return page.clip(0, 1)

    def _ruled(self, width, height):
        image, size = Image.new("RGB", (width, height), self.paper), self.height
        draw, colour, thickness = ImageDraw.Draw(image), self.ruling_colour, max(2, size // 30)
        if self.ruling in ("lines", "squares"):
            step = 2 * size if self.ruling == "lines" else round(0.7 * size)
            for y in range(step - size // 12, height, step):
                draw.line((0, y, width, y), colour, thickness)
            for x in range(size // 2, width, step if self.ruling == "squares" else width):
                draw.line((x, 0, x, height), colour, thickness)
        elif self.ruling:
            half = 0.7 if self.ruling == "boxes" else 0.8
            for row, line in enumerate(self.text.split("\n")):
                for x in 1.6 * np.arange(len(line) + 1 - (len(line) == 1)) + 1.5:  # The last box is empty.
                    box = np.array([x - half, 2 * row + 0.75, x + half, 2 * row + 2.25]) * size
                    draw.rectangle(box.tolist(), outline=colour, width=thickness)
        return image

    def _laid_down(self, image):
        if not self.table:
            return image.rotate(self.turn, Image.Resampling.BICUBIC, expand=True, fillcolor=self.paper)
        sheet = image.convert("RGBA").rotate(self.turn, Image.Resampling.BICUBIC, expand=True)
        width, height = sheet.width + 3 * self.height, sheet.height + 3 * self.height
        grain = ndimage.gaussian_filter(self.rng.normal(size=(height, width)), (14, 1.5))
        wood = (1 + 0.13 * grain / grain.std())[..., None] * self.table
        table = Image.fromarray(wood.clip(0, 255).astype(np.uint8))
        table.paste(sheet, (2 * self.height, self.height), sheet)
        return table

    def _light(self, width, height):
        down, across = np.ogrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
        if not self.shadow:
            return 1 - 0.1 * down * across
        edge = across - self.rng.uniform(0.3, 0.7) + self.rng.uniform(-0.5, 0.5) * down + 0.06 * np.sin(7 * down)
        return (1 - 0.25 * down) * (
            0.72 + 0.26 * np.tanh(edge * self.rng.choice([-1, 1]) / self.rng.uniform(0.005, 0.08))
        )


@pytest.fixture(scope="session")
def plain_digits(mnist):
    """The test digits that a simple dense network finds plain, so that a misreading is not the writer's fault."""
    model = gn.fit("relu-100", mnist, steps=1000, eval_every=0)
    samples = mnist.test[:3000]
    return samples[model.probabilities(samples.inputs)[np.arange(len(samples)), samples.labels] > 0.98]


@pytest.fixture(scope="session")
def photo(plain_digits):
    return lambda text, **settings: Page(text, **settings).photo(plain_digits)


@pytest.fixture(scope="session")
def page_class():
    return Page
