"""How arrays are computed quickly. Nothing here has heard of a neural network.

A function written in plain NumPy and marked `@compiled` is called once, on `Expression`s that stand in for its
arrays. What it does to them becomes a `Program` of compiled kernels, which then runs with one call at each step.
"""

from glassnet.compute.buffers import Array, Layout, Shape
from glassnet.compute.expression import Expression, compiled, remembered
from glassnet.compute.program import Program
from glassnet.compute.rows import RowLoader, Rows, SparseRows
from glassnet.compute.sharing import Sharing
from glassnet.compute.team import thread_count, threads
from glassnet.compute.windows import Windows

__all__ = [
    "Array",
    "Expression",
    "Layout",
    "Program",
    "RowLoader",
    "Rows",
    "Shape",
    "Sharing",
    "SparseRows",
    "Windows",
    "compiled",
    "remembered",
    "thread_count",
    "threads",
]
