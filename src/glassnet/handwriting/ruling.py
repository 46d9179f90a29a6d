"""Removes what is printed on the paper: ruled lines, squares and the boxes of forms."""

import math

import numpy as np
from scipy import ndimage

from glassnet.compute import Array
from glassnet.handwriting.classifier import full_size_digits, surprisal
from glassnet.handwriting.components import Component, connected_components, digit_height
from glassnet.handwriting.morphology import closing, dilate, dilate_vertically, erode, straight_runs

LEAST_FILL = 0.925  # An ellipse fills 0.79 of its rectangle.
_ANGLES = np.radians(np.arange(-20, 20.5, 0.5))
STEEPEST = 0.36  # The slope of a page that is turned by 20 degrees.
LONGER_ACROSS, LONGER_DOWN = 3.0, 2.0  # The shortest ruling, in digit heights.
LONGEST_SLASH = 3.0  # In digit heights.
MOST_PASSES = 4
_FAINTEST_LINE = 6
_SEARCH_SIDE = 480


def _enclosed(component: Component, shape: tuple[int, ...]) -> Array:
    """The component and all that it surrounds. The picture's edge closes a box that it cuts off."""
    walls = component.is_ink.copy()
    if component.edges_touched(shape) == 1:
        side = int(np.argmin(component.margins(shape)))
        np.rot90(walls, -side)[:2] = True  # A view, turned so that this side is its top.
    regions, _ = ndimage.label(np.pad(~walls, 1, constant_values=True))
    return regions[1:-1, 1:-1] != regions[0, 0]


def _fills_a_rectangle(body: Array) -> bool:
    rim, sine, cosine = np.argwhere(body & ~erode(body, 1)), np.sin(_ANGLES), np.cos(_ANGLES)
    rim = rim[:: 1 + len(rim) // 1000]
    areas = (np.ptp(rim @ [cosine, sine], axis=0) + 1) * (np.ptp(rim @ [-sine, cosine], axis=0) + 1)
    return bool(np.count_nonzero(body) >= LEAST_FILL * areas.min())


def _wall(is_ink: Array, body: Array) -> Array:
    """The box's outline, found by eroding it until a layer is mostly paper."""
    outer, inner = erode(body, 1), erode(body, 2)
    while inner.any() and is_ink[outer & ~inner].mean() > 0.3:
        outer, inner = inner, erode(inner, 1)
    return dilate(body, 1) & ~outer


def frames_among(components: list[Component], shape: tuple[int, ...]) -> Array:
    """A mask of the outlines of boxes, and of rows of boxes. Unlike a 0, a box fills its rectangle."""
    found = np.zeros(shape, bool)
    for component in components:
        shorter = min(component.height, component.width)
        if (
            shorter < 16
            or shorter < 9 * component.pen
            or component.is_too_long
            or component.length < 1.1 * (component.height + component.width)
        ):
            continue
        # A morphological opening removes any stroke that sticks out of the box.
        body = dilate(erode(_enclosed(component, shape), shorter // 12), shorter // 12)
        if np.count_nonzero(body) > max(2 * component.mass, 0.3 * body.size) and _fills_a_rectangle(body):
            found[component.place] |= _wall(component.is_ink, body)
    return found


def _lines_across(darkness: Array, length: float) -> Array:
    """The darkness of the straight lines that run roughly from left to right."""
    height, width = darkness.shape
    # Pooling makes the search quick, and lets a line waver. It must not close the gaps between digits.
    factor = max(1, round(max(max(height, width) / _SEARCH_SIDE, length / 80)))
    pooled = dilate_vertically(darkness, (factor + 1) // 2)[factor // 2 :: factor, factor // 2 :: factor]
    steps = max(2, int(length / factor))
    turns = math.ceil(STEEPEST * steps / 1.5)
    if not pooled.size:
        return np.zeros_like(darkness)
    runs = straight_runs(pooled, steps, np.linspace(-STEEPEST, STEEPEST, 2 * turns + 1), _FAINTEST_LINE)
    runs = np.pad(dilate(runs, 1), (0, 1), "edge")
    if not runs.any():
        return np.zeros_like(darkness)
    lines = np.minimum(darkness, runs.repeat(factor, axis=0).repeat(factor, axis=1)[:height, :width])
    radius = max(3, round(length / 30))
    broad = dilate(erode(darkness, radius), 2 * radius)  # Ruling is thin, unlike a marker's straight stroke.
    return lines * (broad // 2 < lines // 3)


def _uprights(darkness: Array, is_ruled: Array, height: float) -> Array:
    """The walls between a form's boxes: no longer than a digit may be, but ruled lines end them on both sides."""
    walls = _lines_across(np.ascontiguousarray(darkness.T), 0.9 * height).T * ~is_ruled
    found, near = np.zeros_like(darkness), dilate(is_ruled, 2)
    for wall in connected_components(walls > 0.5 * np.median(darkness[is_ruled])):
        ends = near[wall.place] & wall.is_ink
        if wall.height > 0.9 * height and ends[:2].any() and ends[-2:].any() and wall.height > 10 * wall.pen:
            found[wall.place] |= dilate(wall.is_ink, 1) * np.uint8(255)
    return np.minimum(darkness, dilate(found, 1))


def _without_slashes(down: Array, is_ruled: Array, darkness: Array, digits: list[Component]) -> Array:
    """A steep slash is straight too. But it is as dark as the digits, lies among them, and ends on bare paper."""
    if not digits or not down.any():
        return down
    height, is_slash = digit_height(digits), np.zeros(down.shape, bool)
    for stroke in connected_components(down > 0.7 * np.median([each.mean_of(darkness) for each in digits])):
        ends = dilate(is_ruled[stroke.place], 2) & stroke.is_ink
        is_wall = ends[:3].any() and ends[-3:].any()
        is_short = 0.8 * LONGER_DOWN * height < stroke.height < LONGEST_SLASH * height
        is_in_row = any(abs(each.y - stroke.y) < 0.6 * height and each.gap_to(stroke) < 3 * height for each in digits)
        if is_short and is_in_row and not is_wall and not stroke.edges_touched(down.shape):
            is_slash[stroke.place] |= stroke.is_ink
    return down * ~dilate(is_slash, 3)


def _erased(darkness: Array, lines: Array) -> Array:
    """Erases the lines. Strokes stay where they are darker, and are mended where they cross a line that is as dark."""
    if lines.max() < _FAINTEST_LINE:
        return darkness
    printed = np.minimum(dilate(lines, 1), darkness)
    rest = np.where(darkness > np.minimum(printed, 200) * 1.25 + 6, darkness, 0).astype(np.uint8)
    is_dark_line = lines > max(_FAINTEST_LINE, 0.5 * lines.max())
    if not is_dark_line.any():
        return rest
    outline = np.count_nonzero(is_dark_line & ~erode(is_dark_line, 1))
    radius = math.ceil(np.count_nonzero(is_dark_line) / outline) + 2
    return np.minimum(darkness, dilate(closing(rest, radius), 1))


def _components_above(darkness: Array, floor: Array, share: float = 0.4) -> list[Component]:
    """The components that reach this share of the darkest ink."""
    stands_out = darkness[darkness > floor]
    if not len(stands_out):
        return []
    components = connected_components(darkness > np.maximum(floor, int(share * np.percentile(stands_out, 97))))
    return [each for each in components if each.size >= 8]


def _largest(components: list[Component]) -> list[Component]:
    return sorted(components, key=lambda each: -each.mass)[:24]


def _is_tangle(component: Component, shape: tuple[int, ...], is_ruled: bool) -> bool:
    """Whether it is a wide, thin shape that is no digit: ruling, perhaps with digits stuck to it."""
    is_vast = component.width > 0.8 * shape[1] or component.height > (0.7 if is_ruled else 0.9) * shape[0]
    is_thin = component.size > (15 if is_ruled else 25) * component.pen
    is_wide_hairline = component.width > max(1.3 * component.height, 35 * component.pen)
    if component.is_too_long or (is_vast and is_thin and component.width > 2 * component.height):
        return True
    return ((is_vast and is_thin) or is_wide_hairline) and bool(surprisal([component])[0] > 1.5)


def without_ruling(darkness: Array, floor: Array) -> tuple[Array, Array]:
    """The darkness of the writing, and that of the ruling.

    Ruling is straight for longer than a digit is high. Each pass without it gives a better idea of that height.
    """
    rows, columns = shape = darkness.shape
    components = _components_above(darkness, floor)
    frames = darkness * dilate(frames_among(components + _components_above(darkness, floor, 0.15), shape), 1)
    across, lines, rest = frames, frames, _erased(darkness, frames)
    components = _components_above(rest, floor) if frames.any() else components
    height = 0.0  # Of the digits, as far as it is known.
    reach = 0.99  # A line that crosses this share of the picture is ruling, however high the digits are.
    for _ in range(MOST_PASSES):
        if not components:
            break
        main = _largest(components)[0]
        is_tangle = _is_tangle(main, shape, bool((lines > floor).any()))
        confident = full_size_digits(_largest(components))
        if is_tangle and not confident:  # The darkest ink may stand free of it.
            confident = full_size_digits(_largest(_components_above(rest, floor, 0.75)))
        if confident:
            found = digit_height(confident)
        else:
            found = min(digit_height(_largest(components)), main.size / 4 if is_tangle else height or math.inf)
        if height and is_tangle and reach > 0.5:
            reach -= 0.25  # The lines must be shorter than the picture.
        elif 0.75 * height < found < 1.25 * height:
            break
        height = max(found, 0.02 * min(shape), 10)
        across = np.maximum(frames, _lines_across(darkness, min(LONGER_ACROSS * height, reach * columns)))
        if (across > floor).any():
            reach = min(reach, 0.9)  # On ruled paper, a tall line is seldom a 1.
        down = _lines_across(np.ascontiguousarray(darkness.T), min(LONGER_DOWN * height, reach * rows)).T
        lines = np.maximum(across, _without_slashes(down, across > floor, darkness, confident))
        rest = _erased(darkness, lines)
        if not is_tangle and (lines <= floor).all():
            break
        components = _components_above(rest, floor)
    level = np.maximum(floor, across.max() // 2)
    is_ruled = across > level
    is_squared = np.count_nonzero(is_ruled) <= 0.7 * np.count_nonzero(lines > level)  # Its walls have gone already.
    if height and not is_squared:
        rest = _erased(rest, _uprights(darkness, is_ruled, height))
    return rest, np.minimum(dilate(lines, 1), darkness)
