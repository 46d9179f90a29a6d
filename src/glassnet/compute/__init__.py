"""How arrays are computed quickly. Nothing here has heard of a neural network.

`jit(function)` gives what the NumPy function gives. It traces the function to a graph (tracer, graph), rewrites that
(passes, fusion), lowers it to compiled kernels (lowering, kernels/), and runs those on a thread pool (scheduling).
Under `eager()`, it just calls the function.
"""

from glassnet.compute.arguments import Stateful
from glassnet.compute.batching import Mappable, Mapped, all_finite, map_rows, rows_per_thread
from glassnet.compute.buffers import Array, Layout, NamedArrays, Shape
from glassnet.compute.cache import clear_cache, eager, jit
from glassnet.compute.compilation import NeedsEagerMode
from glassnet.compute.primitives import Windows, callback, scatter_add, take_clipped, uniform
from glassnet.compute.rows import Batch, LazyRows, Rows, Samples, SparseRows
from glassnet.compute.target import has_fast_bfloat16
from glassnet.compute.thread_pool import thread_count, threads
from glassnet.compute.tracer import Tracer
from glassnet.compute.user_functions import check_against_numpy, compiled, exactness, trace_exactly

__all__ = [
    "Array",
    "Batch",
    "Layout",
    "LazyRows",
    "Mappable",
    "Mapped",
    "NamedArrays",
    "NeedsEagerMode",
    "Rows",
    "Samples",
    "Shape",
    "SparseRows",
    "Stateful",
    "Tracer",
    "Windows",
    "all_finite",
    "callback",
    "check_against_numpy",
    "clear_cache",
    "compiled",
    "eager",
    "exactness",
    "has_fast_bfloat16",
    "jit",
    "map_rows",
    "rows_per_thread",
    "scatter_add",
    "take_clipped",
    "thread_count",
    "threads",
    "trace_exactly",
    "uniform",
]
