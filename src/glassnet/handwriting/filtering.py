"""Component filtering: keeps what resembles the confident digits, and drops page edges, creases and specks."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from glassnet.handwriting.classifier import full_size_digits, surprisal
from glassnet.handwriting.components import Component, digit_height, weighted_median
from glassnet.handwriting.ink import Ink

LEAST_PIXELS = 7  # No digit lower than this can be read.
CROWD = 30  # This many components may be a texture.
LEAST_DARKNESS = 28  # Of 255, for a stroke on a page with no confident digit.


class Filtered(NamedTuple):
    bodies: list[Component]  # About as tall as a digit.
    fragments: list[Component]  # Lower ones: loose strokes, signs and specks.
    faint: list[Component]  # Fragments that are paler than the digits.


def is_edge(component: Component, shape: tuple[int, ...]) -> bool:
    """Whether it lies along the picture's border, as the edge of a page or of a box does."""
    near = min(0.07 * min(shape), 0.2 * component.size)
    if min(component.margins(shape)) >= near or component.pen > 0.15 * min(shape):
        return False
    rows, columns = np.nonzero(component.ink)
    rows, columns = rows + component.top, columns + component.left
    inwards = np.minimum(np.minimum(rows, shape[0] - 1 - rows), np.minimum(columns, shape[1] - 1 - columns))
    return bool(np.percentile(inwards, 90) < near)


def _exceeds_paper_contrast(component: Component, ink: Ink) -> bool:
    """Whether it is darker than the paper's own change of shade there, which a shadow's tip or a corner is not."""
    if component.length > 20 * component.pen:
        return True
    paper = ink.brightness[component.around(round(2 * component.pen) + 2)]
    return component.mean_of(ink.darkness) / 255 > 1 - (int(paper.min()) + 1) / (int(paper.max()) + 1)


def is_on_rough(component: Component, ink: Ink) -> bool:
    return component.mean_of(ink.darkness) < 40 * ink.clutter(component)


def _is_streak(component: Component, ink: Ink) -> bool:
    """Whether it is wood grain: the surface is rough, and much of it nearby is about as dark."""
    if not is_on_rough(component, ink):
        return False
    darkness, near = component.mean_of(ink.darkness), component.around(2 * component.size)
    is_rival = (ink.darkness[near] > 0.6 * darkness) & (ink.ruling[near] < 0.3 * darkness) & ~ink.is_written[near]
    return bool(np.count_nonzero(is_rival) > np.count_nonzero(component.ink))


def is_pen_stroke(component: Component, ink: Ink) -> bool:
    """Whether a shape that is no confident digit is yet long, dark and far enough inside the picture to be writing."""
    return (
        component.height > max(LEAST_PIXELS, 3.2 * component.pen, min(ink.darkness.shape) / 50, component.width / 12)
        and component.mean_of(ink.darkness) > max(LEAST_DARKNESS, 14 * ink.clutter(component))
        and not is_edge(component, ink.darkness.shape)
        and _exceeds_paper_contrast(component, ink)
        and not _is_streak(component, ink)
    )


def _is_side_of_box(component: Component, ink: Ink) -> bool:
    """Whether it is a single line, with ruling at both of its ends."""
    near = ink.ruling[component.around(4)] > 0.4 * component.mean_of(ink.darkness)
    return bool(component.length < 1.5 * component.height and near[:8].any() and near[-8:].any())


def resembles(component: Component, digit: Component, ink: Ink) -> bool:
    """Whether it is like the nearest digit in size, ink and paper. A close neighbour may differ more."""
    is_level = max(abs(component.top - digit.top), abs(component.bottom - digit.bottom)) < 0.25 * digit.height
    if is_edge(component, ink.darkness.shape) and not (is_level and 0.7 < component.pen / digit.pen < 1.5):
        return False
    height = component.height / digit.height
    if not 0.5 < height < 3 or (height > 1.25 and _is_side_of_box(component, ink)):
        return False
    darkness = component.mean_of(ink.darkness) / digit.mean_of(ink.darkness)
    if component.gap_to(digit) < 1.5 * digit.height and abs(component.y - digit.y) < 0.6 * digit.height:
        return darkness > 0.4
    paper = (component.mean_of(ink.brightness) + 1) / (digit.mean_of(ink.brightness) + 1)
    is_cut_off = component.edges_touched(ink.darkness.shape) > digit.edges_touched(ink.darkness.shape)
    is_same_pen = 0.5 < component.pen / digit.pen < 2 and darkness > (0.6 if paper > 0.75 else 0.85)
    is_same_surface = ink.clutter(component) < 2 * ink.clutter(digit) + 2
    return (
        is_same_pen
        and is_same_surface
        and not is_cut_off
        and component.height > 3.5 * component.pen
        and _exceeds_paper_contrast(component, ink)
    )


def _trusted(confident: list[Component], ink: Ink) -> list[Component]:
    """The confident digits, less those that are pale or on a rough surface, as show-through and wood grain are."""
    if not confident:
        return []
    darkness = {each: each.mean_of(ink.darkness) for each in confident}
    usual = weighted_median(list(darkness.values()), [value**2 for value in darkness.values()])
    clutter = {each: ink.clutter(each) for each in confident}
    roughest = 2.5 * np.median(list(clutter.values())) + 2.5
    return [
        each
        for each in confident
        if darkness[each] > (0.7 if each.edges_touched(ink.darkness.shape) else 0.4) * usual
        and (clutter[each] < roughest or darkness[each] > 25 * clutter[each])
    ]


def _add_similar(digits: list[Component], components: list[Component], ink: Ink) -> list[Component]:
    """Adds the components that resemble their nearest digit. It repeats, so that a run of 1s is followed."""
    for _ in range(3):
        tree, taken = KDTree([(each.x, 2 * each.y) for each in digits]), set(digits)
        rest = [each for each in components if each not in taken]
        _, nearest = tree.query(np.reshape([(each.x, 2 * each.y) for each in rest], (-1, 2)))
        alike = [each for each, number in zip(rest, nearest, strict=True) if resembles(each, digits[number], ink)]
        if not alike:
            break
        digits = digits + alike
    return digits


def _is_texture(components: list[Component], ink: Ink) -> bool:
    """Whether they are many, too dense or too stubby for a pen's strokes, and seldom digits, as gravel or spots are."""
    if len(components) < CROWD:
        return False
    some = components[:: len(components) // CROWD]
    is_dense = sum(each.mass for each in components) > 0.15 * ink.darkness.size
    is_stubby = np.median([each.length / each.pen for each in some]) < 7
    return bool(is_dense or is_stubby) and len(full_size_digits(some)) < 0.15 * len(some)


def _near_clear_digits(components: list[Component]) -> list[Component]:
    """Those that stand in a row with a digit of which the network is nearly certain."""
    narrow = [each for each in components if each.width < 2 * each.height]
    digits = full_size_digits([each for each in narrow if each.length > 10 * each.pen])
    clear = [each for each, value in zip(digits, surprisal(digits), strict=True) if value < 0.04]
    return [each for each in narrow if any(_is_in_row(each, digit) for digit in clear)]


def _is_in_row(component: Component, digit: Component) -> bool:
    is_level = abs(component.y - digit.y) < digit.height / 2 and component.height < 2 * digit.height
    return is_level and digit.gap_to(component) < 4 * digit.height


def filter_components(ink: Ink) -> Filtered:
    tall = [each for each in ink.components if each.height >= LEAST_PIXELS]
    if _is_texture(tall, ink):  # Reading every blob would take seconds.
        tall = _near_clear_digits(tall)
    confident = full_size_digits(tall)
    strokes = [each for each in tall if is_pen_stroke(each, ink)]
    if not confident and not strokes:
        return Filtered([], [], [])
    # A confident digit counts three times as much as a mere stroke.
    height = digit_height([*confident, *confident, *confident, *strokes])
    if confident := _trusted([each for each in confident if each.height > 0.25 * height], ink):
        bodies = _add_similar(confident, tall, ink)
    else:
        bodies = [each for each in strokes if 0.55 * height < each.height < 3 * height]
    if not bodies:
        return Filtered([], [], [])
    palest = 0.55 * np.percentile([each.mean_of(ink.darkness) for each in bodies], 20)
    taken = set(bodies)
    low = [each for each in ink.components if each.height < 0.7 * height and each.width < 3 * height]
    darkness = {
        each: each.mean_of(ink.darkness) for each in low if each not in taken and not is_edge(each, ink.darkness.shape)
    }
    fragments = [each for each in darkness if darkness[each] > palest]
    return Filtered(bodies, fragments, [each for each in darkness if 0.7 * palest < darkness[each] <= palest])
