"""Transposes a matrix, a square of whole vectors at a time."""

from glassnet.compute.jobs import Source
from glassnet.compute.kernels.vectors import Code, Value, written


def _turned(square: list[Value]) -> list[Value]:
    lanes, half = len(square), len(square) // 2
    zipped = [lane + offset for lane in range(half) for offset in (0, lanes)]
    for _ in range(lanes.bit_length() - 1):
        square = [
            square[row].shuffle(square[row + half], [lane + side for lane in zipped])
            for row in range(half)
            for side in (0, half)
        ]
    return square


def transpose(dtype: str) -> Source:
    """The job is (rows, columns, source, its row stride, destination, its row stride)."""

    def write(code: Code, job: Value) -> None:
        rows, columns, source, stride, destination, to_stride = (code.word(job, index) for index in range(6))
        size, zero = code.dtype.itemsize, code.integer(0)
        with code.loop(zero, rows, code.lanes) as top, code.loop(zero, columns, code.lanes) as left:
            starts = [source + (top + row).call("smin", rows - 1) * stride for row in range(code.lanes)]
            mask = code.lanes_below(rows - top)
            for column, vector in enumerate(_turned([code.load(start + left * size) for start in starts])):
                with code.when(left + column < columns):
                    code.store(destination + (left + column) * to_stride + top * size, vector, mask)

    return written(dtype, write)
