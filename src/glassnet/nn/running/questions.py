"""Asking a network for results. Each thread keeps its own workspaces, so any number may ask."""

import threading
from collections.abc import Callable
from functools import cache, reduce
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from glassnet.compute import Array, Expression, Program, Rows, thread_count
from glassnet.errors import InputError
from glassnet.nn.running.workspace import Batch, Workspace
from glassnet.seeds import stream

if TYPE_CHECKING:
    from glassnet.nn.network import Network

Question = Callable[[Workspace], list[Any]]  # Adds its work to a workspace, and gives the expressions that answer it.

KEPT_WORKSPACES = 12
SETTLING_SAMPLES = 2000
SETTLING_BATCH, SETTLING_BATCH_OF_IMAGES = 200, 32


def outputs(workspace: Workspace) -> list[Any]:
    return workspace.outputs


@cache  # The same question is the same object, and so finds its workspace again.
def output(position: int) -> Question:
    return lambda workspace: [workspace.outputs[position]]


def probabilities(workspace: Workspace) -> list[Any]:
    return [workspace.loss.prediction(workspace.Z)]  # type: ignore[arg-type]


def scores(workspace: Workspace) -> list[Any]:
    """Each sample's loss and predicted class."""
    return [workspace.losses, workspace.argmax(workspace.Z)]


def estimates(workspace: Workspace) -> list[Any]:
    """Each sample's loss and outputs."""
    return [workspace.losses, workspace.Z]


def means(workspace: Workspace) -> list[Any]:
    return [workspace.means()]


def gradients(workspace: Workspace) -> list[Any]:
    found = {name: value for layer in workspace.chain.backward(workspace.dZ) for name, value in layer.items()}
    return [found[name] for name in workspace.parameter_names]


def input_gradient(workspace: Workspace) -> list[Any]:
    return [workspace.chain.input_gradient(workspace.dZ)]


def statistics(workspace: Workspace) -> list[Any]:
    return list(workspace.chain.statistics(workspace.program.wrap(1)).values())


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.kept: WeakKeyDictionary[Network, dict[Callable, dict[tuple, Any]]] = WeakKeyDictionary()


_per_thread = _PerThread()


def kept(network: "Network", key: tuple, most: int, make: Callable[..., Any], *arguments: Any) -> Any:
    """What `make(network, *arguments)` gives, made once for each thread and key. The latest `most` are kept."""
    try:
        return _per_thread.kept[network][make][key]
    except KeyError:
        own = _per_thread.kept.setdefault(network, {}).setdefault(make, {})
    if len(own) >= most:
        del own[next(iter(own))]
    own[key] = make(network, *arguments)
    return own[key]


def zero_if_finite(program: Program, vector: Array) -> Expression:
    """NaN if any number is NaN or infinite. In the weights, a product that skips zeros could pass over one."""
    parts = np.split(vector, 4) if len(vector) % 4 == 0 else [vector]  # The CPU reads four streams faster than one.
    return reduce(np.add, [program.wrap(part[None]) * 0 for part in parts]).sum(axis=-1, keepdims=True)


def _finite_check(network: "Network") -> tuple[Program, Array]:
    program = Program(network.dtype)
    return program, program.array(zero_if_finite(program, network.parameters.vector))


def non_finite(network: "Network") -> str | None:
    """The name of a parameter that holds a NaN or an infinity."""
    program, zero = kept(network, (), 1, _finite_check)
    program.run()
    return None if zero.item() == 0 else next(k for k, v in network.parameters.items() if not np.isfinite(v).all())


def check_parameters(network: "Network") -> None:
    if name := non_finite(network):
        raise InputError(f"The parameter {name} holds a NaN or an infinity. If training did that, lower its rate.")


def _workspace(network: "Network", question: Question, batch: Batch, training: bool) -> tuple[Workspace, list[Array]]:
    workspace = Workspace(network, batch, training)
    return workspace, workspace.answers(question(workspace))


def ask(network: "Network", question: Question, batch: Batch, step: int | None = None) -> list[Array]:
    check_parameters(network)
    training = step is not None
    key = (question, batch.form, training, thread_count())
    workspace, answers = kept(network, key, KEPT_WORKSPACES, _workspace, question, batch, training)
    workspace.key[0] = step or 0
    workspace.run(batch)
    return [answer.copy() for answer in answers]


def settle(network: "Network", source: Rows) -> None:
    """Sets the statistics to their mean over some random batches, each run as a first training step with no update."""
    if not network.statistics:
        return
    size = min(len(source), SETTLING_BATCH_OF_IMAGES if network.image_numbers > 10_000 else SETTLING_BATCH)
    batches = stream(0, "settling").choice(
        len(source), (min(len(source), SETTLING_SAMPLES) // size, size), replace=False
    )
    found = [ask(network, statistics, Batch(source, chosen), step) for step, chosen in enumerate(batches)]
    network.statistics.update(
        {name: np.mean(each, axis=0) for name, *each in zip(network.statistics, *found, strict=True)}
    )
