"""Named arrays that lie together in one flat vector."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from glassnet.compute import Array, Layout
from glassnet.errors import InputError, unknown


class Parameters(Mapping[str, Array]):
    """`parameters["W1"]` is a live view: change it in place, or assign an array of the same shape."""

    def __init__(self, layout: Layout, values: Mapping[str, ArrayLike] | None = None) -> None:
        self.layout = layout
        self.vector = layout.zeros()
        self._views = layout.views(self.vector)
        self.update(values or {})

    @classmethod
    def of(cls, values: Mapping[str, Array], dtype: DTypeLike) -> "Parameters":
        return cls(Layout({name: np.shape(value) for name, value in values.items()}, dtype), values)

    def __getitem__(self, name: str) -> Array:
        if name not in self._views:
            raise KeyError(str(unknown("parameter", name, self._views)))
        return self._views[name]

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        if np.shape(value) != self[name].shape:
            raise InputError(f"{name} has the shape {self[name].shape}, not {np.shape(value)}.")
        self[name][...] = value

    def __iter__(self) -> Iterator[str]:
        return iter(self._views)

    def __len__(self) -> int:
        return len(self._views)

    def __repr__(self) -> str:
        return f"Parameters({', '.join(f'{name} {view.shape}' for name, view in self.items())})"

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickle and deepcopy would part the views from their vector.
        return Parameters, (self.layout, self._views)

    @property
    def count(self) -> int:
        return sum(view.size for view in self.values())

    def update(self, values: Mapping[str, ArrayLike]) -> None:
        for name, value in values.items():
            self[name] = value

    def copy(self) -> "Parameters":
        duplicate = Parameters(self.layout)
        duplicate.vector[:] = self.vector
        return duplicate
