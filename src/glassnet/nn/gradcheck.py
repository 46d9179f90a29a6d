"""The gradient check: backpropagation against central differences, in float64, through the same layer code."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, is_dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from glassnet.compute import Array, Batch, Samples, Shape
from glassnet.errors import InputError
from glassnet.nn import inference
from glassnet.nn.binding import input_kind
from glassnet.nn.bounds_training import check_trains_on_bounds, worst_case_pass
from glassnet.nn.layer import Layer, children_of
from glassnet.nn.losses import Loss, row_sum
from glassnet.nn.more_activations import Identity
from glassnet.nn.network import Network
from glassnet.nn.numerical import loss_on, slopes
from glassnet.seeds import stream

TOLERANCE = 1e-5
SAMPLES = 5
# For what a layer takes. No two lengths are equal, so a missing transpose shows.
SHAPES = {"rows": (7,), "either": (7,), "images": (6, 7, 2), "sequences": (4, 12), "tokens": (4,)}


@dataclass(frozen=True)
class GradientCheck:
    name: str
    errors: dict[str, float]  # The relative error of each parameter's gradient, and of the input's.
    hints: dict[str, str] = field(default_factory=dict)  # What each wrong one's mistake seems to be.

    @property
    def wrong(self) -> list[str]:
        return [name for name, error in self.errors.items() if not error < TOLERANCE]

    @property
    def passed(self) -> bool:
        return not self.wrong

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        errors = "  ".join(f"d{name} {error:.1e}" for name, error in self.errors.items())
        verdict = "" if self.passed else "  <- wrong: " + ", ".join(f"d{name}" for name in self.wrong)
        hints = "".join(f"\n      d{name} {hint}" for name, hint in self.hints.items())
        return f"{'ok  ' if self.passed else 'FAIL'}  {self.name:<44}  {errors}{verdict}{hints}"


def relative_error(backpropagated: Array, left: Array, right: Array) -> float:
    """‖a − n‖ / (‖a‖ + ‖n‖) for the backpropagated gradient a, and n, the mean of the slopes to the left and right."""
    # Where the two slopes differ, a nudge crossed a kink, and there is no gradient to compare.
    smooth = ~(np.abs(left - right) > 1e-4 * (1 + np.abs(left) + np.abs(right)))
    if not smooth.any():
        return np.nan
    a, n = backpropagated[smooth], (left + right)[smooth] / 2
    floor = 1e-3 * np.sqrt(a.size)  # A gradient that is truly 0 is measured only as rounding noise.
    return float(np.linalg.norm(a - n) / max(np.linalg.norm(a) + np.linalg.norm(n), floor))


def _check(title: str, network: Network, batch: Batch, nudge: float, names: dict[str, str]) -> GradientCheck:
    """`names` has what to check, of "X" and the network's parameters, and what to call each."""
    # Zero biases and blank pixels sit exactly on ReLU's kink, so the check is made a little to one side.
    rng = stream(0, "gradient check")
    for array in network.parameters.values():
        array += nudge * rng.standard_normal(array.shape)
    loss, check = loss_on(network, batch, key=1), GradientCheck(title, {})
    loss()  # A fault in `forward` is no gradient's, and is raised as it is.
    inference.check_parameters(network)
    found, faults = _backpropagated(network, batch, names)
    for key, name in names.items():
        if key in faults:
            check.errors[name], check.hints[name] = np.inf, _hint_for_error(faults[key])
            continue
        array = batch.source.values if key == "X" else network.parameters[key]
        gradient = np.reshape(found[key], array.shape)
        left, right = slopes(loss, array)
        check.errors[name] = relative_error(gradient, left, right)
        if name in check.wrong:
            check.hints[name] = _hint(gradient, (left + right) / 2, len(batch.indices))
    return check


def _backpropagated(
    network: Network, batch: Batch, wanted: Collection[str]
) -> tuple[dict[str, Array], dict[str, ValueError]]:
    """The gradients, and the error for each that could not be worked out. One pass gives all the parameters'."""
    found: dict[str, Array] = {}
    faults: dict[str, ValueError] = {}
    for query, keys in ((inference.input_gradient, ["X"]), (inference.gradients, list(network.parameters))):
        if any(key in wanted for key in keys):
            try:
                found |= zip(keys, inference.run(network, query, batch, key=1), strict=True)
            except ValueError as error:
                faults |= dict.fromkeys(keys, error)
    return found, faults


@dataclass(frozen=True)
class _WeightedSum(Loss):
    """L = Σ T Z, so that a layer gets a random dY."""

    takes_classes = False

    def forward(self, Z: Array, T: Array) -> Array:
        return row_sum(T * Z)

    def backward(self, Z: Array, T: Array) -> Array:
        return T


def _title(part: Layer | Loss) -> str:
    """A class that is no dataclass would show as an address, and a container would fill the line."""
    return repr(part) if is_dataclass(part) and not children_of(part) else f"{type(part).__name__}()"


def check_gradients(
    subject: Layer | Loss | Network,
    X: ArrayLike | None = None,
    T: ArrayLike | None = None,
    input_shape: Shape | None = None,
) -> GradientCheck:
    """Checks a layer or a loss, on random inputs or on the batch X; or a whole network on X and its targets T."""
    rng = stream(0, "samples")
    if isinstance(subject, Network):
        if X is None or T is None:
            raise InputError("Checking a network needs a few samples X and their targets T.")
        network = subject.copy(np.float64)
        return _check("network", network, network.batch(X, T), 1e-3, {name: name for name in network.parameters})
    takes = input_kind([subject]) if isinstance(subject, Layer) else "rows"
    shape = input_shape or (SHAPES[takes] if X is None else np.shape(X)[1:])
    if takes == "tokens":
        X = rng.integers(min(3, getattr(subject, "tokens", 3)), size=(SAMPLES, *shape)) if X is None else np.asarray(X)
    elif X is None:
        X = rng.standard_normal((SAMPLES, *shape))
    else:
        X = np.asarray(X) + 1e-3 * rng.standard_normal(np.shape(X))
    if isinstance(subject, Loss):
        network = Network([Identity()], shape, subject, dtype=np.float64)
        one_hot = np.eye(network.output_size)[rng.integers(network.output_size, size=len(X))]
        batch = network.batch(X, one_hot if T is None else T)
        return _check(_title(subject), network, batch, 0, {"X": "Z"})
    try:
        network = Network([subject], shape, _WeightedSum(), dtype=np.float64)
    except InputError as error:
        raise InputError(f"{error} To check it on another shape, give check_gradients an input_shape.") from error
    batch = network.batch(X)._replace(targets=rng.standard_normal((len(X), network.output_size)))
    own_names = {name: name for name in network.parameters}
    if not children_of(subject):  # Then W1 is simply W.
        own_names = {name: own for own, name in network.bound_layers[0].parameters.items()}
    return _check(_title(subject), network, batch, 0.1, ({} if takes == "tokens" else {"X": "X"}) | own_names)


def check_gradients_on_bounds(layers: Sequence[Layer], input_shape: Shape = SHAPES["images"]) -> GradientCheck:
    """Checks the gradient that training on bounds descends, for a network of these layers."""
    rng, network = stream(0, "samples"), Network(layers, input_shape, dtype=np.float64)
    check_trains_on_bounds(network)
    for array in network.parameters.values():
        array += 0.1 * rng.standard_normal(array.shape)
    samples = Samples(rng.random((SAMPLES, network.input_size)), rng.integers(network.output_size, size=SAMPLES), 1)
    worst_case = partial(worst_case_pass, network, samples, {"epsilon": 0.02, "black": 0.0, "white": 1.0}, key=1)
    found = worst_case(wanted=network.parameters)
    found.backward()
    errors = {
        name: relative_error(found.tape.gradients[name], *slopes(lambda: float(worst_case().mean_loss()), array))
        for name, array in network.parameters.items()
    }
    return GradientCheck("training on bounds", errors)


def _hint_for_error(error: ValueError) -> str:
    """For an equation that raised an error. glassnet's own name their cure, and NumPy's are mostly about shapes."""
    if isinstance(error, InputError):
        return f"cannot be worked out. {error}"
    return (
        "cannot be worked out. Is a transpose missing, or is a product the wrong way round? Write each array's shape "
        f"under the equation.\n         The error was: {str(error).strip()}"
    )


def _hint(found: Array, right: Array, batch_size: int) -> str:
    if not np.isfinite(found).all():
        return "is not finite. Look for a division by 0, or the log of 0."
    if not found.any():
        return "is all zeros. Is it written yet?"
    factor = float(np.vdot(found, right) / (np.vdot(right, right) or 1))
    if _is_near(found, factor * right):
        return _hint_for_factor(factor, batch_size)
    if found.shape == right.shape[::-1] and _is_near(found, right.T):
        return "is the transpose of the right one. Swap the two sides of its product."
    is_zero = np.abs(right) < 1e-7 * np.abs(right).max()
    if is_zero.any() and _is_near(found[~is_zero], right[~is_zero]):
        return "is right, except where it should be 0. What had no effect on the output gets no gradient."
    return "differs in more than its size. Check that it uses dY, each transpose, and any sum over other outputs."


def _is_near(one: Array, other: Array) -> bool:
    return bool(np.linalg.norm(one - other) <= 1e-4 * np.linalg.norm(one))


def _hint_for_factor(factor: float, batch_size: int) -> str:
    if np.isclose(factor, 1 / batch_size, rtol=1e-4):
        return "is too small by the batch size. Sum, and do not divide: the network takes the batch's mean, once."
    if np.isclose(factor, batch_size, rtol=1e-4):
        return "is too large by the batch size. The network takes the batch's mean itself, so there is nothing to undo."
    if np.isclose(factor, -1, rtol=1e-4):
        return "has the wrong sign. A gradient points uphill, and the optimizer subtracts it."
    return f"is {factor:.4g} times the right one. Look for a lost constant."
