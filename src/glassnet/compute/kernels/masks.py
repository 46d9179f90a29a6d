"""Bit masks of the non-zeros in a block of a product's left operand: a word for each row and 64 values of k."""

from collections.abc import Callable
from typing import Any

from glassnet.compute.jobs import MASK_BITS, MASK_STRIDE, WORD, ProductJob, Source
from glassnet.compute.kernels.vectors import Code, Value, Variable, written


def mask_address(job: Any, row: Value, k: Value) -> Value:
    return (row - job.top) * WORD + (k >> 6) * MASK_STRIDE + job.masks


def _is_set(numbers: Value, has_pairs: bool) -> Value:
    """Read as one float, a pair whose second term is 0 would be subnormal, which counts as 0."""
    return (numbers.cast("bitcast", "int32") if has_pairs else numbers).compare("!=", 0)


def _mask_kernel(dtype: str, write_masks: Callable[[Code, Any, Value, Value], None]) -> Source:
    def write(code: Code, address: Value) -> None:
        job, count = code.record(ProductJob, address), Variable(code.integer(0))
        with code.loop(code.integer(0), job.depth, MASK_BITS) as k:
            write_masks(code, job, k, (job.depth - k).call("smin", MASK_BITS))
            with code.loop(job.top, job.bottom) as row:
                count.set(count.get() + code.read(mask_address(job, row, k)).call("ctpop"))
        code.store(address + ProductJob._fields.index("non_zeros") * WORD, count.get())

    return written(dtype, write)


def along_rows(dtype: str, has_pairs: bool) -> Source:
    """For a matrix in which each word's 64 numbers are a run of memory."""

    def write_masks(code: Code, job: Any, k: Value, length: Value) -> None:
        within = (length < MASK_BITS).choose((code.integer(1) << length) - 1, -1)
        start = job.a + code.word(job.a_columns, k)
        with code.loop(job.top, job.bottom) as row:
            first, bits = code.word(job.a_rows, row) + start, code.integer(0)
            for lane in range(0, MASK_BITS, code.lanes):
                numbers = code.load(first + lane * code.dtype.itemsize)
                bits = bits | (_is_set(numbers, has_pairs).bits() << lane)
            code.store(mask_address(job, row, k), bits & within)

    return _mask_kernel(dtype, write_masks)


def down_columns(dtype: str, has_pairs: bool) -> Source:
    """For a matrix whose columns are runs of memory. Each lane gathers the word of one row."""

    def write_masks(code: Code, job: Any, k: Value, length: Value) -> None:
        with code.loop(job.top, job.bottom, code.lanes) as row:
            first = code.word(job.a_rows, row) + job.a
            mask, bit = Variable(code.constant(0, "int64")), Variable(code.constant(1, "int64"))
            with code.loop(k, k + length) as column:
                is_set = _is_set(code.load(first + code.word(job.a_columns, column)), has_pairs)
                mask.set(is_set.choose(mask.get() | bit.get(), mask.get()))
                bit.set(bit.get() << 1)
            code.store(mask_address(job, row, k), mask.get())

    return _mask_kernel(dtype, write_masks)
