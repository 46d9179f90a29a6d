"""Asking a network for results. Each thread keeps its own workspaces, so any number may ask."""

import math
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from glassnet.checks import check_count
from glassnet.compute import Array, Program, Rows, thread_count
from glassnet.errors import InputError
from glassnet.nn.losses import softmax
from glassnet.nn.workspace import Batch, Workspace
from glassnet.seeds import stream

if TYPE_CHECKING:
    from glassnet.nn.network import Network

Question = Callable[[Workspace], list[Any]]  # Adds its work to a workspace, and gives the expressions that answer it.

KEPT_WORKSPACES = 12
SETTLING_BATCHES, SETTLING_SIZE = 10, 200
CHUNK_NUMBERS = 400_000  # A thread takes as many samples at a time as keep all their layers' outputs near its cache.


def outputs(workspace: Workspace) -> list[Any]:
    return workspace.outputs


def probabilities(workspace: Workspace) -> list[Any]:
    return [softmax(workspace.Z)]  # type: ignore[arg-type]


def scores(workspace: Workspace) -> list[Any]:
    """Each sample's loss and predicted class."""
    return [workspace.losses, workspace.argmax(workspace.Z)]


def means(workspace: Workspace) -> list[Any]:
    return [workspace.means()]


def gradients(workspace: Workspace) -> list[Any]:
    found = {name: value for layer in workspace.chain.backward(workspace.dZ) for name, value in layer.items()}
    return [found[name] for name in workspace.parameter_names]


def input_gradient(workspace: Workspace) -> list[Any]:
    *_, last = workspace.chain.backward(workspace.dZ, to_input=True)
    return [last["X"]]


def statistics(workspace: Workspace) -> list[Any]:
    return list(workspace.chain.statistics(workspace.program.wrap(workspace.t)).values())


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.kept: WeakKeyDictionary[Network, dict[tuple, Any]] = WeakKeyDictionary()


_per_thread = _PerThread()


def _kept(network: "Network", key: tuple, make: Callable[[], Any]) -> Any:
    kept = _per_thread.kept.setdefault(network, {})
    if key not in kept:
        if len(kept) >= KEPT_WORKSPACES:
            del kept[next(iter(kept))]
        kept[key] = make()
    return kept[key]


def non_finite(network: "Network") -> str | None:
    """The name of a parameter that holds a NaN or an infinity, which a product that skips zeros could pass over."""

    def make() -> tuple[Program, Array]:
        program = Program(network.dtype)
        return program, program.array((program.wrap(network.parameters.vector[None]) * 0).sum(axis=-1, keepdims=True))

    program, total = _kept(network, (non_finite,), make)
    program.run()
    return None if total.item() == 0 else next(k for k, v in network.parameters.items() if not np.isfinite(v).all())


def _prepared(network: "Network", question: Question, batch: Batch, training: bool) -> tuple[Workspace, list[Array]]:
    def make() -> tuple[Workspace, list[Array]]:
        workspace = Workspace(network, batch, training)
        return workspace, [workspace.program.array(workspace.program.wrap(answer)) for answer in question(workspace)]

    if name := non_finite(network):
        raise InputError(f"The parameter {name} holds a NaN or an infinity. If training did that, lower its rate.")
    return _kept(network, (question, batch.form, training, thread_count()), make)


def ask(network: "Network", question: Question, batch: Batch, step: int | None = None) -> list[Array]:
    workspace, answers = _prepared(network, question, batch, training=step is not None)
    workspace.key[0] = step or 0
    workspace.run(batch)
    return [answer.copy() for answer in answers]


def ask_in_chunks(network: "Network", question: Question, source: Rows, targets: Array | None = None) -> list[Array]:
    """The answers for each row of the source, in working memory that does not grow with it."""
    total = len(source)
    check_count("The number of samples", total)
    most = thread_count() * min(384, max(2, CHUNK_NUMBERS // sum(math.prod(shape) for shape in network.shapes)))
    most = most if most < 48 or network.image_numbers else most // 48 * 48  # Whole tiles for each thread.
    size = min(most, 1 << (total - 1).bit_length())  # Few distinct sizes, and so few workspaces.
    order = np.arange(total + size).clip(max=total - 1)
    results: list[Array] = []
    for start in range(0, total, size):
        indices = order[start : start + size]
        batch = Batch(source, indices, None if targets is None else targets[indices])
        if not results:
            workspace, answers = _prepared(network, question, batch, training=False)
            results = [np.empty((total, *answer.shape[1:]), answer.dtype) for answer in answers]
        workspace.run(batch)
        for result, answer in zip(results, answers, strict=True):
            result[start : start + size] = answer[: total - start]
    return results


def settle(network: "Network", source: Rows, indices: Array) -> None:
    """Runs a few random batches as training steps that change only the statistics, which start afresh."""
    size = min(len(indices), SETTLING_SIZE)
    count = min(len(indices) // size, SETTLING_BATCHES) if network.statistics else 0
    for t, chosen in enumerate(stream(0, "settling").choice(indices, (count, size), replace=False), start=1):
        batch = Batch(source, chosen)
        workspace, answers = _prepared(network, statistics, batch, training=True)
        workspace.t[...] = workspace.key[0] = t
        workspace.run(batch)
        network.statistics.update(dict(zip(network.statistics, answers, strict=True)))
