"""An autoencoder's codes on a flat map, from which any place leads back to a code."""

from typing import Any

import numpy as np

from glassnet.analysis.layer_map import layer_map
from glassnet.compute import Array
from glassnet.model.codes import code_position
from glassnet.model.model import Model

NEIGHBOURS = 8


class CodeMap:
    """`codes` has a row for each sample, and `places` its (x, y) within ±1.

    A code of two numbers is its own map. A longer one lies beside the codes that are most like it.
    """

    def __init__(self, model: Model, inputs: Any) -> None:
        self.codes = model.encode(inputs).reshape(len(inputs), -1).astype(float)
        self.lows, self.highs = self.codes.min(axis=0), self.codes.max(axis=0)
        self.is_plane = self.codes.shape[1] == 2
        self._centre, self._reach = (self.highs + self.lows) / 2, (self.highs - self.lows) / 2 + 1e-30
        self.places = (
            self.place_of(self.codes) if self.is_plane else layer_map(model, inputs, code_position(model.network))
        )

    def code_at(self, place: Array) -> Array:
        """Between the samples, it is a mixture of the nearest ones' codes."""
        if self.is_plane:
            return self._centre + self._reach * place
        squares = np.square(self.places - place).sum(axis=1) + 1e-12
        nearest = np.argsort(squares)[:NEIGHBOURS]
        return np.average(self.codes[nearest], axis=0, weights=1 / squares[nearest])

    def place_of(self, code: Array) -> Array:
        """A longer code gets the place of the sample whose code is nearest."""
        if self.is_plane:
            return (code - self._centre) / self._reach
        return self.places[np.square(self.codes - code).sum(axis=1).argmin()]
