"""Images that stay in mapped files or large arrays. Splits are lists of their numbers, and only a batch is copied."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from glassnet.compute import Array, LazyRows, Rows, Shape
from glassnet.errors import InputError

_BLOCK_BYTES = 1 << 22


def blocks(samples: Any) -> Iterator[Array]:
    """An array or `MappedImages`, a few megabytes at a time."""
    step = 1 + _BLOCK_BYTES * len(samples) // samples.nbytes
    return (np.ascontiguousarray(samples[start : start + step]) for start in range(0, len(samples), step))


class MappedImages(NDArrayOperatorsMixin):
    """Some of the images in `files`, by their `numbers`, which count on from one file to the next.

    It stands in for an array. Indexing gives an ordinary array of the chosen images. Whatever else of NumPy's is not
    defined here works too, on a copy of them all.
    """

    def __init__(self, files: Sequence[Array], numbers: Array | None = None, sample_shape: Shape = ()) -> None:
        self._files, self._ends = tuple(files), np.cumsum([len(file) for file in files])
        self._numbers = np.arange(self._ends[-1]) if numbers is None else numbers
        self.shape: Shape = (len(self._numbers), *(sample_shape or files[0].shape[1:]))
        self.dtype = np.result_type(*files).newbyteorder("=")
        self.ndim, self.size = len(self.shape), math.prod(self.shape)
        self.nbytes = self.size * self.dtype.itemsize

    def __len__(self) -> int:
        return len(self._numbers)

    def __repr__(self) -> str:
        return f"MappedImages(shape={self.shape}, dtype={self.dtype})"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(each, MappedImages) for each in options.get("out", ())):
            raise InputError("Memory-mapped images are read-only. Change a copy, from np.array(images).")
        return getattr(ufunc, method)(
            *(each[:] if isinstance(each, MappedImages) else each for each in inputs), **options
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(self[:], name)

    def __getitem__(self, key: Any) -> Array:
        if isinstance(key, tuple):
            takes_all = isinstance(key[0], slice) and key[0] == slice(None)
            return np.concatenate([block[key] for block in blocks(self)]) if takes_all else self[:][key]
        numbers = self._numbers[key]
        images = np.empty((*numbers.shape, *self._files[0].shape[1:]), self.dtype)
        owners = np.searchsorted(self._ends, numbers, side="right")
        for owner in set(np.ravel(owners).tolist()):
            file, is_here = self._files[owner], owners == owner
            images[is_here] = file[numbers[is_here] - (self._ends[owner] - len(file))]
        return images.reshape(*numbers.shape, *self.shape[1:])

    def select(self, chosen: slice | Array) -> "MappedImages":
        """Like indexing, but nothing is read."""
        return MappedImages(self._files, self._numbers[chosen], self.shape[1:])

    def followed_by(self, later: "MappedImages") -> "MappedImages":
        numbers = np.concatenate([self._numbers, later._numbers + self._ends[-1]])
        return MappedImages(self._files + later._files, numbers, self.shape[1:])

    def channels_last(self) -> "MappedImages":
        return MappedImages([np.moveaxis(file, 1, -1) for file in self._files], self._numbers)

    def reshape(self, *shape: Any) -> Any:
        shape = np.broadcast_to(0, self.shape).reshape(*shape).shape
        keeps_samples = len(shape) > 1 and shape[0] == len(self)
        return MappedImages(self._files, self._numbers, shape[1:]) if keeps_samples else self[:].reshape(shape)

    def item(self, position: int) -> Any:
        sample, place = divmod(position % self.size, self.size // len(self))
        return self[sample].item(place)

    @cached_property
    def _range(self) -> Array:
        return np.array([(block.min(), block.max()) for block in blocks(self)])

    def min(self, *axes: Any, **options: Any) -> Any:
        return self[:].min(*axes, **options) if axes or options else self._range.min()

    def max(self, *axes: Any, **options: Any) -> Any:
        return self[:].max(*axes, **options) if axes or options else self._range.max()


class MappedRows(LazyRows):
    """Mapped images as a network's inputs. As with a sparse matrix, each batch becomes an array when it is drawn."""

    values: Any

    def __init__(self, values: MappedImages, scale: float = 1.0, bounds: tuple[float, float] = (0.0, 1.0)) -> None:
        self.values: Any = values
        self.scale, self.bounds, self.count = scale, bounds, len(values)
        first = self.dense(range(1))
        self.width, self.row_bytes, self.form = first.width, first.row_bytes, (*first.form, "lazy")

    def __reduce__(self) -> tuple:
        return type(self), (self.values, self.scale, self.bounds)

    def dense(self, indices: Array | range) -> Rows:
        return Rows(self.values[np.asarray(indices)], self.scale)
