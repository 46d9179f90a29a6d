"""Engines are kept between calls, so that a search or a loop of `partial_fit` traces its step only once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

from glassnet.compute import thread_count
from glassnet.nn.optimizers import Optimizer
from glassnet.sklearn.engine import Design, Engine
from glassnet.sklearn.sparse import SparseEngine

KEPT_ENGINES = 8
MOST_SHARED_NUMBERS = 1_000_000  # In an engine's parameters and one batch.
COMMON_ROWS = (16, 64, 200)


class _Idle(threading.local):
    def __init__(self) -> None:
        self.small: dict[tuple, Engine] = {}
        self.large: WeakKeyDictionary[object, dict[tuple, Engine]] = WeakKeyDictionary()


_idle = _Idle()


@contextmanager
def borrowed(
    design: Design, rule: type[Optimizer], batch_size: int, sample_count: int, keeper: object = None
) -> Iterator[Engine]:
    """An engine whose parameters, moments and settings are left from its last use.

    A small one is then kept for any estimator, and a large one only for a `keeper`, as long as that lives.
    """
    rows = batch_size
    if sample_count <= batch_size:  # Folds and a stream's chunks come in many sizes, which can share a few programs.
        rows = next((common for common in COMMON_ROWS if common >= sample_count), sample_count)
    key = (design, rule, rows, thread_count())
    own = {} if keeper is None else _idle.large.pop(keeper, {})
    kind = SparseEngine if design.is_very_sparse else Engine
    engine = own.get(key) or _idle.small.pop(key, None) or kind(design, rule, rows)
    yield engine
    engine.release()
    if engine.network.parameters.count + rows * sum(design.widths) <= MOST_SHARED_NUMBERS:
        _idle.small[key] = engine
        if len(_idle.small) > KEPT_ENGINES:
            del _idle.small[next(iter(_idle.small))]
    elif keeper is not None:
        _idle.large[keeper] = {key: engine}
