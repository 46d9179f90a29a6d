"""Random numbers that are a function of a key and a position, so that any core can make any part of them."""

import numpy as np

from glassnet.compute.jobs import Source, SpeckleJob
from glassnet.compute.kernels.machine import emits, reader, set_word, translated, word
from glassnet.compute.kernels.vectors import Code, Value, written


def _split_mix(code: Code, key: Value, number: Value) -> Value:
    """Output `number` of SplitMix64 from this key. Numba's own integers must not overflow, and these do."""
    bits = key + (number + 1) * (0x9E3779B97F4A7C15 - 2**64)
    bits = (bits ^ (bits >> 30 & 2**34 - 1)) * (0xBF58476D1CE4E5B9 - 2**64)
    bits = (bits ^ (bits >> 27 & 2**37 - 1)) * (0x94D049BB133111EB - 2**64)
    return bits ^ (bits >> 31 & 2**33 - 1)


_draw = emits(_split_mix)


def _mix(bits: Value) -> Value:
    """MurmurHash3's finaliser: each bit of 32 affects every other."""
    bits = (bits ^ ((bits >> 16) & 0xFFFF)) * (0x85EBCA6B - 2**32)
    bits = (bits ^ ((bits >> 13) & 0x7FFFF)) * (0xC2B2AE35 - 2**32)
    return bits ^ ((bits >> 16) & 0xFFFF)


def uniform(dtype: str) -> Source:
    """The job is (rows, columns, destination, its row offsets, first position, row length, key's address, stream)."""

    def write(code: Code, job: Value) -> None:
        rows, columns, destination, offsets, first, length, key, stream = (code.word(job, index) for index in range(8))
        key = _split_mix(code, code.read(key), stream)
        low, high = (half.cast("trunc", "int32").splat() for half in (key, key >> 32))
        with code.loop(code.integer(0), rows) as row, code.loop(code.integer(0), columns, code.lanes) as column:
            position = (first + row * length + column).cast("trunc", "int32").splat()
            bits = _mix(_mix((position + code.constant(range(code.lanes), "int32")) ^ low) + high)
            place = destination + code.word(offsets, row) + column * code.dtype.itemsize
            code.store(place, (bits & 0xFFFFFF).cast("sitofp", code.dtype) * 2.0**-24)

    return written(dtype, write)


def speckle(dtype: str) -> Source:
    """Overwrites distinct random places in each row, by Floyd's way of drawing a subset."""
    read_job, size = reader(SpeckleJob), np.dtype(dtype).itemsize

    @emits
    def write(code: Code, place: Value, bits: Value, top: Value) -> None:
        fraction = bits & 0xFFFFFF
        if dtype == "uint8":
            code.store(
                place, ((fraction * (code.read(top, "float32").cast("fptosi", "int64") + 1)) >> 24).cast("trunc", dtype)
            )
        else:
            code.store(place, fraction.cast("sitofp", dtype) * 2.0**-24 * code.read(top, dtype))

    def kernel(address: int) -> None:
        job = read_job(address)
        for row in range(job.rows):
            key = _draw(job.key, row)
            for last in range(job.places - job.chosen, job.places):
                bits = _draw(key, last)
                place = (bits >> 32 & 2**32 - 1) * (last + 1) >> 32
                place = last if word(job.taken, place) == row + 1 else place
                set_word(job.taken, place, row + 1)
                start = job.values + (row * job.places + place) * job.width * size
                write(start, bits, job.top)
                for channel in range(1, job.width):
                    write(start + channel * size, _draw(bits, channel), job.top)

    return translated(kernel)
