"""Binds the matrix product and the transposition to their arrays."""

from glassnet.compute import buffers
from glassnet.compute.buffers import Array, Keeper
from glassnet.compute.compiler import kernel
from glassnet.compute.formulas import Loop
from glassnet.compute.jobs import BLOCK_ROWS, MASK_BITS, WORD, FormulaJob, ProductJob
from glassnet.compute.matrix import Matrix, even_step
from glassnet.compute.panels import Panels
from glassnet.compute.sharing import Share
from glassnet.compute.stages import Piece


def product(
    a: Matrix,
    b: Matrix,
    into: Matrix | Loop,
    share: Share,
    keep: Keeper,
    start: Array | None = None,
    adds: bool = False,
    skips: bool = True,
) -> Piece:
    """`start + a @ b`, stored in whole vectors, or added to what is there, or handed to a loop for its `share`."""
    dtype, rows, depth = b.array.dtype, len(a.rows), len(b.rows)
    start = buffers.zeros(b.array.shape[-1:], dtype) if start is None else start
    formula_job, reads, writes = into.bound(share, keep) if isinstance(into, Loop) else (0, [], [into.array])
    c = into.formula if isinstance(into, Loop) else into
    dense, sparse = (Panels(rows, b, c, adds, each) for each in (False, True))
    marker = a.marker if skips and len(b.columns) > dense.lanes else None
    tile = sparse.tile(*next(sparse.cuts()))
    vectors = tile.runs * tile.vectors
    job = ProductJob(
        top=0,
        bottom=0,
        non_zeros=0,
        rows=rows,
        depth=depth,
        a=keep(a.array),
        a_rows=keep(a.rows),
        a_columns=keep(a.columns),
        a_step=even_step(a.columns),
        b_rows=keep(b.rows),
        b_step=even_step(b.rows),
        operands=formula_job + WORD * len(FormulaJob._fields),
        mark=kernel(marker, dtype.name) if marker else 0,
        masks=keep(keep.room(share.thread, -(-depth // MASK_BITS) * BLOCK_ROWS)) if marker else 0,
        # A dense term costs its vectors. A sparse one takes as long as 4 at least, and as 6 more to find.
        few=-(-depth * vectors // (max(vectors, 4) + 6)),
        dense_panels=0,
        sparse_panels=0,
    )
    address = keep(words := keep.job(job))
    words[ProductJob._fields.index("dense_panels")] = dense.listed(address, start, keep)  # Panels point back to it.
    if marker:
        words[ProductJob._fields.index("sparse_panels")] = sparse.listed(address, start, keep)
    return Piece(share, kernel("product.multiply"), address, [a.array, b.array, start, *reads], writes)


def transposition(source: Array, into: Array, share: Share, keep: Keeper) -> Piece:
    """Stores the share of source.T."""
    read, written = source[share.columns, share.rows], into[share.rows, share.columns]
    job = keep.words([*read.shape, keep(read), read.strides[0], keep(written), written.strides[0]])
    return Piece(share, kernel("transposition.transpose", into.dtype.name), job, [read], [written])
