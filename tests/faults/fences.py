"""A pytest plugin that puts every buffer between pages that may not be touched, so a kernel that strays crashes.

Kernels work on bare addresses and index no arrays, which leaves Numba's own bounds checks nothing to check.
"""

import ctypes
import mmap
import os

import numpy as np

from glassnet.compute import buffers

PAGE, PROT_NONE = mmap.PAGESIZE, 0
protect = ctypes.CDLL(None).mprotect
protect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]


def fenced(size, dtype, huge_pages=False):
    """FENCE says which end of the buffer touches its fence. At the far end, the slack that is promised comes first."""
    length = int(size) * np.dtype(dtype).itemsize
    needed = -(-(length + buffers.SLACK) // buffers.CACHE_LINE) * buffers.CACHE_LINE
    inside = -(-needed // PAGE) * PAGE
    pages = mmap.mmap(-1, inside + 2 * PAGE, mmap.MAP_PRIVATE)
    raw = np.frombuffer(pages, np.uint8, inside, PAGE)
    for fence in (-PAGE, inside):
        assert protect(buffers.address(raw) + fence, PAGE, PROT_NONE) == 0
    buffers.allocations[id(raw)] = raw
    start = 0 if os.environ["FENCE"] == "before" else inside - needed
    return raw[start : start + length].view(dtype)


buffers.flat = fenced
