"""Inside a language model: each head's attention, and a map of the embeddings."""

import unicodedata

import numpy as np

from glassnet.analysis.language import attention_weights, embedding_map
from glassnet.compute import Array
from glassnet.display import counted
from glassnet.model.model import Model
from glassnet.report.heat import tints
from glassnet.report.needs import language_model
from glassnet.report.sheet import MARGIN, WIDTH, NothingToDraw, Sheet
from glassnet.report.style import BLUE, GREEN, INK, ORANGE, PURPLE, RULE, styled
from glassnet.report.typesetting import visible, width_of, write_fixed
from glassnet.report.wording import short

ATTENDING, FEWEST_MAPPED, MOST_MAPPED = 24, 5, 150  # Tokens.
_CELL, _GRID_LEFT = 11.5, 410  # Points.


@styled
def attention(model: Model, text: str) -> Sheet:
    """Where each head looks while it reads the start of a text, with one head enlarged."""
    model, text = language_model(model), text[: 20 * ATTENDING]
    tokens = model.encoder.encode(text)[: min(ATTENDING, model.context)]
    layers = attention_weights(model, tokens)
    if not layers:
        raise NothingToDraw("This network has no attention.")
    names = [_label(piece) for piece in model.encoder.spelling(text)[: len(tokens)]]
    margin = 22 + max(width_of(name, 8.5) for name in names)
    step = min(90, (WIDTH - MARGIN - _GRID_LEFT) / max(map(len, layers)))
    sheet = Sheet(max(14 + margin + _CELL * len(names), 40 + step * len(layers)) + MARGIN)
    heads = [(row, column) for row, layer in enumerate(layers) for column in range(len(layer))]
    chosen = max(heads, key=lambda head: _sharpness(layers[head[0]][head[1]]))
    sheet.heading(margin, 10, f"Layer {chosen[0] + 1}, head {chosen[1] + 1}")
    _draw_enlarged(sheet, margin, 14 + margin, layers[chosen[0]][chosen[1]], names)
    sheet.heading(_GRID_LEFT, 10, "Every head, with a row for each layer")
    for row, column in heads:
        x, y, side = _GRID_LEFT + step * column, 38 + step * row, 0.92 * step
        _draw_weights(sheet, x, y, side, layers[row][column], INK if (row, column) == chosen else RULE)
        if not row:
            sheet.note(x + side / 2, y - 8, str(column + 1), ha="center")
        if not column:
            sheet.note(x - 6, y + side / 2, str(row + 1), ha="right")
    unit = model.task.unit
    sheet.caption = (
        f"In each square, a row is a {unit} being read, and its colours show how it shares its attention among the "
        f"{unit}s in the columns. In a causal network the upper half is empty, as nothing sees what follows it. Look "
        f"for a line beside the diagonal, which is a head that looks at the {unit} before, and for upright stripes, "
        "where many look at the same one. The enlarged head is the one that looks back most sharply."
    )
    return sheet


def _label(piece: str) -> str:
    return short(visible(piece, space="·"), 10)


def _sharpness(weights: Array) -> float:
    """A head with nothing to say rests on the first token or on its own, so those do not count."""
    return float(np.tril(weights, -1)[:, 1:].max(axis=1, initial=0).mean())


def _draw_weights(sheet: Sheet, x: float, y: float, side: float, weights: Array, frame: str) -> None:
    sheet.paste(x, y, side, side, tints(np.where(weights < 0.005, 0, weights) ** 0.75))
    sheet.boxes([x, x + side], y, 0.6, side, frame)
    sheet.boxes(x, [y, y + side], side + 0.6, 0.6, frame)


def _draw_enlarged(sheet: Sheet, x: float, y: float, weights: Array, names: list[str]) -> None:
    _draw_weights(sheet, x, y, _CELL * len(names), weights, RULE)
    are_upright = max(map(len, names)) == 1
    for place, name in enumerate(names):
        middle = _CELL * (place + 0.5)
        write_fixed(sheet, x - 4, y + middle, name, 8.5, ha="right")
        if are_upright:
            write_fixed(sheet, x + middle, y - 8, name, 8.5, ha="center")
        else:
            write_fixed(sheet, x + middle + 3, y - 7, name, 8.5, rotation=90)


@styled
def embeddings(model: Model, text: str) -> Sheet:
    """The commonest tokens of a text, each near those whose vectors are most like its own."""
    model = language_model(model)
    counts = np.bincount(model.encoder.encode(text))[: model.encoder.known_size]
    tokens = np.argsort(-counts, kind="stable")[: min(MOST_MAPPED, np.count_nonzero(counts))]
    pieces = {token: piece for token in tokens.tolist() if (piece := model.encoder.decode([token]))}
    places = embedding_map(model, np.array(list(pieces))) if len(pieces) >= FEWEST_MAPPED else None
    if places is None:
        raise NothingToDraw(f"A map needs an Embedding, and {FEWEST_MAPPED} different tokens or more.")
    names = [_label(piece) for piece in pieces.values()]
    size = 13 if max(map(len, names)) == 1 else 9.5
    cell, height = (4 + max(width_of(name, size) for name in names), size + 5), 440
    sheet = Sheet(height)
    for piece, name, (x, y) in zip(pieces.values(), names, _apart(places, cell, height).tolist(), strict=True):
        write_fixed(sheet, x, y, name, size, ha="center", color=_colour(piece))
    sheet.caption = (
        f"Each of the {counted(len(names), f'commonest {model.task.unit}')} lies near those whose learnt vectors "
        "point most nearly the same way. Look for groups that can stand in for one another, such as vowels, capitals "
        "or punctuation. The colours are Unicode's kinds of character, which the model was never told: blue for "
        "capitals, green for digits and orange for other signs. · is a space."
    )
    if PURPLE in map(_colour, pieces.values()):
        sheet.caption += " Hiragana are purple, and katakana blue."
    return sheet


def _apart(places: Array, cell: tuple[float, float], height: float) -> Array:
    """Moves each label to a cell of its own on a grid, by as little as can be in all."""
    from scipy.optimize import linear_sum_assignment  # Its import would add a third of a second to every report.

    across = np.arange(MARGIN + cell[0] / 2, WIDTH - MARGIN - cell[0] / 2, cell[0])
    down = np.arange(MARGIN + cell[1] / 2, height - MARGIN - cell[1] / 2, cell[1])
    grid = np.stack(np.meshgrid(across, down), axis=-1).reshape(-1, 2)
    shares = (places - places.min(axis=0)) / (np.ptp(places, axis=0) + 1e-12)
    wanted = grid[0] + shares * (grid[-1] - grid[0])
    return grid[linear_sum_assignment(((wanted[:, None] - grid) ** 2).sum(axis=-1))[1]]


def _colour(piece: str) -> str:
    first = (piece.strip() or piece)[0]
    if not first.isalpha():
        return GREEN if first.isdigit() else ORANGE
    script = unicodedata.name(first, "").partition(" ")[0]
    return BLUE if first.isupper() or script.startswith("KATAKANA") else PURPLE if script == "HIRAGANA" else INK
