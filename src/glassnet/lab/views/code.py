"""Code: an autoencoder's codes on a map, and the image for any place on it."""

from functools import lru_cache
from typing import Any

import numpy as np

from glassnet.analysis.code_map import CodeMap
from glassnet.lab import pictures
from glassnet.lab.context import RunContext
from glassnet.lab.query import Query
from glassnet.lab.sample import chosen
from glassnet.lab.session import LabSession
from glassnet.lab.view import View
from glassnet.model.codes import has_code

MOST_SLIDERS = 32


@lru_cache(maxsize=4)
def _map(context: RunContext) -> CodeMap:
    return CodeMap(context.model, context.mapped.inputs)


def map_of(session: LabSession, query: Query) -> dict[str, Any]:
    context = session.context(query)
    found = _map(context)
    return pictures.dots(context, found.places) | {
        "isPlane": found.is_plane,
        "size": found.codes.shape[1],
        "lows": found.lows[:MOST_SLIDERS],
        "highs": found.highs[:MOST_SLIDERS],
    }


def decode(session: LabSession, query: Query) -> dict[str, Any]:
    """The code at a `place` on the map, or else the sample's, with any of its numbers `moved`."""
    context = session.context(query)
    model, found, inputs = context.model, _map(context), chosen(context, query).inputs
    place = np.nan_to_num(query.array("place", 2)).clip(-1.1, 1.1) if "place" in query else None
    code = model.encode(inputs).ravel() if place is None else found.code_at(place)
    moved = query.part("moved")
    for number in range(min(len(code), MOST_SLIDERS)):
        if str(number) in moved:
            code[number], place = moved.number(str(number), -1e9, 1e9), None
    return {
        "code": code[:MOST_SLIDERS],
        "place": found.place_of(code) if place is None else place,
        "sample": pictures.samples(context, inputs),
        "picture": pictures.samples(context, model.decode(code)),
    }


def _suits(context: RunContext) -> bool:
    return context.model.task.labels_are_inputs and context.has_images and has_code(context.model.network)


VIEW: View = View("code", _suits, {"strokes": [decode], "background": [map_of]}, order=10)
