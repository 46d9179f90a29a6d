"""Draws characters in the styles of styles.toml, each in a slightly different hand."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from scipy.interpolate import CubicSpline

from glassnet.compute import Array

_STEPS = 6  # Straight segments from one point of a stroke to the next.


@cache
def styles() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("styles.toml").read_text("utf-8"))


@cache
def _spline(points: int) -> Array:
    """The matrix that takes a stroke's points to a smooth curve through them."""
    places = np.linspace(0, points - 1, _STEPS * (points - 1) + 1)
    return CubicSpline(np.arange(points), np.eye(points), bc_type="natural")(places)


def curves(name: str, rng: np.random.Generator, wobble: float = 1.0) -> list[Array]:
    """The strokes of one of the styles listed under `name`, each as (x, y) rows."""
    style = str(rng.choice(styles()[name]))
    unsteadiness = wobble * rng.uniform(1, 4.5)
    moved = {
        point: np.array(point.split(","), float) + rng.normal(0, unsteadiness, 2)
        for point in style.split()
        if "," in point
    }
    drawn = [stroke.strip("? ").split() for stroke in style.split("|") if "?" not in stroke or rng.random() < 0.5]
    strokes = [_spline(len(points)) @ np.array([moved[point] for point in points]) for points in drawn]
    if rng.random() < 0.25:  # The pen was lifted, and came down a little way off.
        strokes = [stroke + rng.normal(0, 2.5, 2) for stroke in strokes]
    # Three long waves bend the whole character, which is then stretched and slanted.
    waves = rng.normal(0, 0.03, (2, 3))
    phases = rng.uniform(0, 7, 3)
    sizes = rng.normal(0, 3 * wobble, (3, 2))
    width, slant = np.exp(rng.normal(0.08, 0.22)), rng.normal(0, 0.06)
    return [(stroke + np.sin(stroke @ waves + phases) @ sizes) @ [[width, 0], [-slant, 1]] for stroke in strokes]


def scribble(rng: np.random.Generator) -> list[Array]:
    count = int(rng.integers(9, 18))
    return [_spline(count) @ rng.uniform(0, (rng.uniform(70, 200), 100), (count, 2))]


def inked(strokes: list[Array], size: int, pen: float) -> Array:
    """A map from 0 to 1, in which 100 units of the strokes' grid are `size` pixels. `pen` is a share of that."""
    least, thickness = np.concatenate(strokes).min(axis=0), max(1, round(pen * size))
    placed = [(stroke - least) / 100 * size + thickness for stroke in strokes]
    width, height = np.concatenate(placed).max(axis=0) + thickness
    image = Image.new("L", (int(width) + 1, int(height) + 1))
    draw = ImageDraw.Draw(image)
    for stroke in placed:
        points = stroke.tolist()
        draw.line(points, 255, thickness)
        for point in points if thickness > 2 else ():
            draw.circle(point, thickness / 2 - 0.5, 255)
    return np.asarray(image, np.float32) / 255
