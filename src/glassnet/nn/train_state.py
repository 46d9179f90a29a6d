"""A network under training: all that changes from step to step, and the call of the compiled `train_step`."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from glassnet.checks import check_choice, check_part
from glassnet.compute import Batch, NamedArrays, Stateful, jit
from glassnet.errors import unknown
from glassnet.nn import user_code
from glassnet.nn.binding import BoundNetwork
from glassnet.nn.frozen import frozen_parameters
from glassnet.nn.numerical import numerical_gradients
from glassnet.nn.optimizers import Optimizer
from glassnet.nn.train_step import train_step, update
from glassnet.seeds import stream

PRECISIONS = "float32", "bfloat16"


def compiled_steps(step: Callable[..., Any]) -> dict[str, jit]:
    return {precision: jit(step, trains=True, bfloat16=precision == "bfloat16") for precision in PRECISIONS}


@partial(jit, trains=True)
def _update(
    state: "TrainState", gradients: Any, names: Iterable[str], hyperparameters: Mapping[str, float]
) -> tuple[()]:
    update(state, {name: gradients[name] for name in names}, hyperparameters)
    return ()


class TrainState(Stateful):
    """A network and its optimizer, with the optimizer's `moments` and the number of `steps` taken.

    `freeze` names the parameters that are to stay as they are, such as ["W1", "b1"], as those in a `Frozen` do. With
    the `precision` "bfloat16", a step's large products round their factors to that type, where that is quicker.
    """

    by_precision = compiled_steps(train_step)

    def __init__(
        self,
        network: BoundNetwork,
        optimizer: Optimizer,
        seed: int = 0,
        freeze: Iterable[str] = (),
        precision: str = "float32",
    ) -> None:
        check_part(optimizer, Optimizer)
        check_choice("precision", precision, PRECISIONS)
        frozen = [freeze] if isinstance(freeze, str) else list(freeze)
        if strangers := [name for name in frozen if name not in network.parameters]:
            raise unknown("parameter to freeze", strangers[0], network.parameters)
        self.network, self.precision = network, precision
        frozen += frozen_parameters(network)
        self.trainable = tuple(name for name in network.parameters if name not in frozen)
        self.hidden = _hidden_weights(network)
        self.moments = {name: NamedArrays(network.parameters.layout) for name in optimizer.moments}
        self.steps = 0
        self.first_key = int(stream(seed, "layers").integers(2**47))  # Step t's random numbers come from this plus t.
        self.optimizer = optimizer

    @property
    def optimizer(self) -> Optimizer:
        return self._optimizer

    @optimizer.setter
    def optimizer(self, optimizer: Optimizer) -> None:
        """Another with the same moments may take over, such as one with a lower rate."""
        self._optimizer = optimizer
        self.signature = self.network.signature, user_code.signature_of([optimizer]), self.trainable

    def step(self, batch: Batch, lr: float | None = None, **hyperparameters: float) -> list[float]:
        """One `train_step` on `network.batch(X, T)`. Gives the batch's loss and accuracy from before the update.

        `lr` is the optimizer's own unless it is given. `l1`, `l2` and `clip` are explained in `penalties.py`, and an
        optimizer's `update` may ask for any other by name. All may change at every step, with no new compiling.
        """
        hyperparameters["lr"] = self._optimizer.lr if lr is None else lr
        hyperparameters["t"] = t = self.steps + 1
        results = self.by_precision[self.precision](self, batch, self.first_key + t, hyperparameters)
        self.steps = t
        return results

    def apply_gradients(self, gradients: Mapping[str, ArrayLike], lr: float | None = None) -> None:
        """Only the update, from gradients such as `network.gradients` gives."""
        arrays = NamedArrays(self.network.parameters.layout, gradients)
        names = tuple(name for name in self.trainable if name in gradients)
        _update(self, arrays, names, {"lr": self.optimizer.lr if lr is None else lr, "t": self.steps + 1})
        self.steps += 1


def _hidden_weights(network: BoundNetwork) -> set[str]:
    """The weights of the dense and convolutional layers, except any that begin or end the network."""
    inner = [bound for bound in network.bound_layers if bound.parameters][1:-1]
    return {bound.parameters.get("W", "") for bound in inner if bound.layer.kind in ("dense", "convolution")}


class NumericalTrainState(TrainState):
    """Takes its gradients from central differences in place of backpropagation, to show how slow that is."""

    def step(self, batch: Batch, lr: float | None = None, **hyperparameters: float) -> list[float]:
        # With all its parameters frozen, a step only measures the loss and moves the running statistics.
        observer = TrainState(self.network, self.optimizer, freeze=self.network.parameters)
        observer.steps, observer.first_key = self.steps, self.first_key
        results = observer.step(batch, lr)
        self.apply_gradients(numerical_gradients(self.network, batch, self.first_key + observer.steps), lr)
        return results
