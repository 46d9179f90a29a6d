"""Random numbers that are a function of a key and a position, so that any core can make any part of them."""

from collections.abc import Callable

from glassnet.compute.kernels.machine import word
from glassnet.compute.kernels.vectors import Code, Value, emits


def _mix(bits: Value) -> Value:
    """MurmurHash3's finaliser: each bit of 32 affects every other."""
    bits = (bits ^ ((bits >> 16) & 0xFFFF)) * (0x85EBCA6B - 2**32)
    bits = (bits ^ ((bits >> 13) & 0x7FFFF)) * (0xC2B2AE35 - 2**32)
    return bits ^ ((bits >> 16) & 0xFFFF)


def uniform(dtype: str) -> Callable[[int], None]:
    """The job is (rows, columns, destination, its row offsets, first position, row length, key's address, salt)."""

    @emits(dtype)
    def fill_row(code: Code, row: Value, columns: Value, position: Value, key: Value) -> None:
        low, high = (half.cast("trunc", "int32").splat() for half in (key, key >> 32))
        with code.loop(code.integer(0), columns, code.lanes) as column:
            positions = (position + column).cast("trunc", "int32").splat() + code.constant(range(code.lanes), "int32")
            bits = _mix(_mix(positions ^ low) + high)
            code.store(row + column * code.dtype.itemsize, (bits & 0xFFFFFF).cast("sitofp", code.dtype) * 2.0**-24)

    def kernel(job: int) -> None:
        key = word(word(job, 6), 0) + word(job, 7)
        key = (key ^ (key >> 31)) * 0x2545F4914F6CDD1D
        for row in range(word(job, 0)):
            fill_row(word(job, 2) + word(word(job, 3), row), word(job, 1), word(job, 4) + row * word(job, 5), key)

    return kernel
