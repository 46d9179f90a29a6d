"""The one matrix product: for each block of rows, find the non-zeros of A, and by their share choose the tiles."""

from glassnet.compute.jobs import BLOCK_ROWS, ProductJob, Source
from glassnet.compute.kernels.machine import call, call_each, reader, set_word, translated, word

TOP, BOTTOM, NON_ZEROS = map(ProductJob._fields.index, ("top", "bottom", "non_zeros"))


def multiply() -> Source:
    read_job = reader(ProductJob)

    def kernel(address: int) -> None:
        job = read_job(address)
        bottom = 0
        while bottom < job.rows:
            top = bottom
            bottom = top + BLOCK_ROWS if top + BLOCK_ROWS < job.rows else job.rows
            set_word(address, TOP, top)
            set_word(address, BOTTOM, bottom)
            panels = job.dense_panels
            if job.mask_kernel:
                call(job.mask_kernel, address)
                if word(address, NON_ZEROS) < (bottom - top) * job.few:
                    panels = job.sparse_panels
            call_each(panels)

    return translated(kernel)
