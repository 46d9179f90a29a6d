"""A list of array assignments, bound once to buffers and kernels, and then run many times."""

import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import count, groupby
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from glassnet.compute import buffers, random, results
from glassnet.compute.buffers import Array, Keeper, Shape
from glassnet.compute.expression import Expression, Untraceable
from glassnet.compute.lowering import Lowering
from glassnet.compute.sharing import Sharing
from glassnet.compute.stages import Piece, Schedule


class Program:
    """Expressions are lazy: each reads its arrays when it is stored. So store it before anything overwrites them."""

    def __init__(self, dtype: DTypeLike, sharing: Sharing | None = None) -> None:
        self.dtype, self.sharing, self.keep = np.dtype(dtype), sharing or Sharing(), Keeper()
        self._steps: list[list[Piece] | Callable[[], None]] = []
        self.skips_zeros = True  # In a left operand's rows. That may also pass over a NaN in the right one.
        self.keys: dict[Hashable, int] = {}
        self.made: dict[Hashable, Expression] = {}  # What is made once, however often it is asked for.
        self._lowering = Lowering(self)
        self._salts = count()
        self._buffers: list[Array] = []
        self._scratch: list[Array] = []
        self._schedules: list[Schedule] = []
        self._calls: list[Callable[[], None]] | None = None

    def buffer(self, shape: Shape) -> Array:
        self._buffers.append(buffer := buffers.zeros(shape, self.dtype))
        return buffer

    def keep_only(self, answers: Iterable[Array]) -> None:
        """Promises that of all that the program computes in its own buffers, the caller reads only these."""
        kept = {id(buffers.allocation(answer)) for answer in answers}
        self._scratch = [buffer for buffer in self._buffers if id(buffers.allocation(buffer)) not in kept]

    def wrap(self, value: Any) -> Expression:
        """An expression for a buffer or a view of one, or for a copy of any other number or array."""
        if isinstance(value, Expression):
            return value
        if np.ndim(value) == 0 and not isinstance(value, np.ndarray):
            if value in (0, 0.5, 1, 2):
                return Expression(self, "constant", (float(value),), ())
            # Other numbers are operands, so that a new setting needs no new kernel.
            return self._constant(float(value), np.array(value))
        if buffers.allocation(value) is None or value.dtype != self.dtype:
            value, given = self.buffer(np.shape(value)), value
            value[...] = given
        self.keep(value)  # An expression is known by its address, so no other array may get that one.
        return Expression(self, "array", (value,), value.shape)

    def add(self, pieces: Iterable[Piece]) -> None:
        """Adds one operation, as the pieces that the threads share."""
        self._steps.append(list(pieces))

    def array(self, value: Expression) -> Array:
        """The buffer that holds this value from here on."""
        return self._lowering.array(value)

    def computed(self, value: Expression) -> Expression:
        return self.wrap(self.array(value))

    def store(self, destinations: Sequence[Array], values: Sequence[Any], padded: bool = False) -> None:
        """Stores the values in one pass. Each sees the destinations as they were before.

        With `padded`, each destination's rows are a buffer's whole rows, whose padding may be written too.
        """
        self._lowering.assign(destinations, list(map(self.wrap, values)), padded)

    def ones(self, length: int) -> Expression:
        return self._constant(("ones", length), np.ones(length))

    def _constant(self, key: Hashable, values: Array) -> Expression:
        if key not in self.made:
            self.made[key] = self.wrap(values)
        return self.made[key]

    def uniform(self, shape: Shape, key: Array) -> Expression:
        """Random numbers in [0, 1), which are new whenever `key`, an array of one int64, is."""
        result = self.buffer(shape)
        self.add(random.uniform(result, key, next(self._salts), self.sharing, self.keep))
        return self.wrap(result)

    def apply(self, function: Callable[..., Any], arguments: Mapping[str, Any], shapes: Any) -> Any:
        """The function's result as expressions. `shapes` is its shape, or a list or dict of shapes for several.

        A function that is not `@compiled` is called at each run, on copies of its arguments.
        """
        if getattr(function, "is_compiled", False):
            try:
                return results.checked(function, shapes, function(**arguments), self.wrap)
            except (Untraceable, AttributeError) as error:
                warnings.warn(f"{function.__qualname__} runs as plain NumPy, which is slower: {error}.", stacklevel=2)
        given = {name: self.array(each) if isinstance(each, Expression) else each for name, each in arguments.items()}
        kept = {name: self.buffer(shape) for name, shape in results.named(shapes).items()}

        def call() -> None:
            copies = {name: each.copy() if isinstance(each, np.ndarray) else each for name, each in given.items()}
            returned = results.without_side_effects(function, copies)
            for name, value in results.named(results.checked(function, shapes, returned, np.asarray)).items():
                kept[name][...] = value

        self._steps.append(call)
        return results.arranged(shapes, {name: self.wrap(result) for name, result in kept.items()})

    def run(self) -> None:
        if self._calls is None:
            self._calls = list(self._bind())
        for call in self._calls:
            call()

    def _bind(self) -> Iterator[Any]:
        # A step in plain NumPy reads whole buffers.
        scratch = self._scratch if all(isinstance(step, list) for step in self._steps) else []
        for is_native, steps in groupby(self._steps, lambda step: isinstance(step, list)):
            if is_native:
                self._schedules.append(Schedule(list(steps), self.keep, scratch))  # type: ignore[arg-type]
                yield self._schedules[-1].run
            else:
                yield from steps
