"""Binds the matrix product, the transposition and indexing to their arrays."""

from glassnet.compute import buffers
from glassnet.compute.arena import Arena, KernelCall
from glassnet.compute.buffers import Array, offsets
from glassnet.compute.compiler import kernel
from glassnet.compute.jobs import BLOCK_ROWS, MASK_BITS, WORD, IndexJob, LoopJob, ProductJob
from glassnet.compute.loops import Loop
from glassnet.compute.matrix import Matrix, even_step
from glassnet.compute.panels import Panels
from glassnet.compute.partitioning import Shard
from glassnet.compute.program import Program


def product(
    a: Matrix,
    b: Matrix,
    into: Matrix | Loop,
    shard: Shard,
    arena: Arena,
    start: Array | None = None,
    adds: bool = False,
    skips: bool = True,
    has_pairs: bool = False,
) -> KernelCall:
    """`start + a @ b`, stored in whole vectors, or added to what is there, or handed to a loop for its `shard`."""
    dtype, rows, depth = b.array.dtype, len(a.rows), len(b.rows)
    start = buffers.zeros(b.array.shape[-1:], dtype) if start is None else start
    loop_job, reads, writes = into.bound(shard, arena) if isinstance(into, Loop) else (0, [], [into.array])
    c = into.fused if isinstance(into, Loop) else into
    dense, sparse = (Panels(a, b, c, adds, each, has_pairs) for each in (False, True))
    mask_kernel = a.mask_kernel if skips and len(b.columns) > dense.lanes else None
    tile = sparse.tile(*next(sparse.cuts()))
    vectors = tile.runs * tile.vectors
    job = ProductJob(
        top=0,
        bottom=0,
        non_zeros=0,
        rows=rows,
        depth=depth,
        a=arena.address(a.array),
        a_rows=arena.address(a.rows),
        a_columns=arena.address(a.columns),
        a_step=even_step(a.columns[:MASK_BITS]),
        b_rows=arena.address(b.rows),
        b_step=even_step(b.rows),
        operands=loop_job + WORD * len(LoopJob._fields),
        mask_kernel=kernel(mask_kernel, dtype.name, has_pairs) if mask_kernel else 0,
        masks=arena.address(arena.scratch(shard.thread, -(-depth // MASK_BITS) * BLOCK_ROWS)) if mask_kernel else 0,
        # A dense term costs its vectors. A sparse one takes as long as 4 at least, and as 6 more to find.
        few=-(-depth * vectors // (max(vectors, 4) + 6)),
        dense_panels=0,
        sparse_panels=0,
    )
    address = arena.address(words := arena.job(job))
    words[ProductJob._fields.index("dense_panels")] = dense.listed(address, start, arena)  # Panels point back to it.
    if mask_kernel:
        words[ProductJob._fields.index("sparse_panels")] = sparse.listed(address, start, arena)
    return KernelCall(shard, kernel("product.multiply"), address, [a.array, b.array, start, *reads], writes)


def transposition(source: Array, into: Array, shard: Shard, arena: Arena) -> KernelCall:
    """Stores the shard of source.T."""
    read, written = source[shard.columns, shard.rows], into[shard.rows, shard.columns]
    job = arena.words([*read.shape, arena.address(read), read.strides[0], arena.address(written), written.strides[0]])
    return KernelCall(shard, kernel("transposition.transpose", into.dtype.name), job, [read], [written])


def move_rows(table: Array, indices: Array, rows: Array, shard: Shard, program: Program, scatters: bool) -> KernelCall:
    """`rows = table[indices]`, or if it `scatters`, `table[indices] += rows`. It writes whole vectors."""
    arena = program.arena
    job = IndexJob(
        row_count=indices.size,
        indices=arena.address(indices),
        index_offsets=arena.address(offsets(indices.shape, indices.strides)),
        rows=arena.address(rows),
        row_offsets=arena.address(offsets(rows.shape[:-1], rows.strides[:-1])),
        width=rows.shape[-1],
        table=arena.address(table),
        table_step=table.strides[0],
        length=len(table),
        fault=arena.address(program.index_fault()),
    )
    reads, writes = ([indices, rows], [table]) if scatters else ([indices, table], [rows])
    address = kernel("indexing.move_rows", table.dtype.name, indices.dtype.name, scatters)
    return KernelCall(shard, address, arena.words(job), reads, writes)
