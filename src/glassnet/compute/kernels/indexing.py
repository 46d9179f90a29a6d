"""Rows of a table, chosen by numbers: the one place where data decides an address, so each number is checked."""

from glassnet.compute.jobs import IndexJob, Source
from glassnet.compute.kernels.vectors import Code, Value, written


def move_rows(dtype: str, index_type: str, scatters: bool) -> Source:
    """Copies the table's chosen rows out, or with `scatters` adds rows to them."""

    def write(code: Code, address: Value) -> None:
        job = code.record(IndexJob, address)
        with code.loop(code.integer(0), job.row_count) as number:
            index = code.read(job.indices + code.word(job.index_offsets, number), index_type)
            if index.is_float:
                index = (index.call("fabs") < 2.0**62).choose(index, 2.0**62).cast("fptosi", "int64")
            index = (index < 0).choose(index + job.length, index)
            is_valid = (index > -1) & (index < job.length)
            with code.when(is_valid.compare("==", 0)):
                code.store(job.fault, code.integer(1))
            chosen, row = job.table + index * job.table_step, job.rows + code.word(job.row_offsets, number)
            with (
                code.when(is_valid),
                code.loop(code.integer(0), job.width * code.dtype.itemsize, code.vector_bytes) as at,
            ):
                if scatters:
                    code.store(chosen + at, code.load(chosen + at) + code.load(row + at))
                else:
                    code.store(row + at, code.load(chosen + at))

    return written(dtype, write)
