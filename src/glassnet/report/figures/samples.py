"""Test images as a study's noise, corruptions and attacks leave them."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.errors import InputError
from glassnet.model.registry import Plugins
from glassnet.perturb.attacks import Attack
from glassnet.perturb.corruptions import Corruption, Noise
from glassnet.report.cells import first_run, require, samples_of
from glassnet.report.mosaic import ROOM, Grid, Panel, Strips, in_rows, sheet_of
from glassnet.report.needs import check_images, spaced
from glassnet.report.score_table import ScoreTable
from glassnet.report.sheet import NothingToDraw, Sheet
from glassnet.report.style import styled
from glassnet.report.tiles import sample_tiles
from glassnet.report.wording import short
from glassnet.studies.conditions import Test, conditions
from glassnet.studies.results import Results
from glassnet.training.run import Run

_IMAGES, _MOST_NOISES, _MOST_LEVELS = 12, 12, 5
_SIZE = 54  # Points.


def _tiles(run: Run, samples: Split, stresses: Sequence[Corruption | Attack | None]) -> Array:
    """The samples under each stress in turn."""
    images = [(samples if each is None else run.model.stressed(samples, each)).inputs for each in stresses]
    white = np.array(run.model.encoder.high)
    return sample_tiles(np.concatenate(images), run.model.network.input_shape, white)


@styled
def noisy_samples(results: Results) -> Sheet:
    """The first test images at each level of training noise."""
    require(results, "noise")
    run, levels = first_run(results), spaced(sorted(results.axes["noise"]), _MOST_NOISES)
    check_images(run.model)
    samples = samples_of(run)[:_IMAGES]
    tiles = _tiles(run, samples, [Noise(level) for level in levels])
    names = [short(run.model.task.answer_text(label), 8) for label in samples.labels]
    sheet = sheet_of([[Panel("Test images, by noise", Grid(tiles, ROOM, names, [f"{each:g}%" for each in levels]))]])
    sheet.caption = (
        "The first test images, under their labels, at the levels of noise used in training. "
        "That share of each image's pixels is replaced with random values."
    )
    return sheet


def _stress(test: Test, plugins: Plugins) -> Corruption | Attack | None:
    """A study records only a test's name and level. None if they are not enough to make it again."""
    name, _, settings = test.name.removesuffix(")").partition("(")
    for kind in ("corruptions", "attacks"):
        for text in (f"{name}({test.level!r}, {settings})", f"{name}({settings})"):
            with suppress(InputError):
                if stress := conditions({kind: [text]}, plugins).get(test):
                    return stress
    return None


@styled
def corrupted_samples(results: Results) -> Sheet:
    """The first test image at the levels of each corruption and attack."""
    run, panels, has_attacks = first_run(results), [], False
    for kind, tests in ScoreTable(results).kinds.items():
        shown = spaced([test for test in tests if test != ("noise", 0)], _MOST_LEVELS)
        if stresses := {test: stress for test in shown if (stress := _stress(test, run.plugins))}:
            check_images(run.model)
            sample = samples_of(run)[:1]
            tiles = _tiles(run, sample, [None, *stresses.values()])
            unit = "%" if kind == "noise" else ""
            levels = ["clean", *(f"{test.level:g}{unit}" for test in stresses)]
            panels.append(Panel(short(kind, 40), Strips(_SIZE, (tiles, levels))))
            has_attacks |= any(isinstance(stress, Attack) for stress in stresses.values())
    if not panels:
        raise NothingToDraw("This study has no corruptions or attacks to show.")
    sheet = sheet_of(in_rows(panels, 2))
    sheet.caption = (
        "The first test image, above each test's level. A random corruption treats each image differently, so this "
        "is one example."
    )
    if has_attacks:
        target = next(name for name, cell in zip(results.names, results.cells, strict=True) if results.runs(cell))
        sheet.caption += (
            f" Each network is attacked separately. These attacks are on the first trial of the cell “{target}”."
        )
    return sheet
