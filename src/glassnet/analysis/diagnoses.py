"""What went wrong in a run, in plain words, with what to try. A healthy run has nothing to say."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from glassnet.analysis.rates import is_very_high, lower_rate, unusual_rate
from glassnet.analysis.responses import dead_units, network_inputs, slice_size, sliced_outputs
from glassnet.analysis.smoothing import smooth
from glassnet.analysis.units import class_layer, hidden_layers
from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.model.model import Model
from glassnet.nn.activations import Sigmoid, Tanh
from glassnet.nn.optimizers import Optimizer

SCORED, PROBED, DIFFERENTIATED = 2000, 1000, 64  # The most samples for scores, for units' outputs and for gradients.
FIRST_LOOK = 32  # So many samples are enough to show that most units of a healthy layer are alive.
WIDE_GAP = {"accuracy": 0.08, "r2": 0.2}
MANY_DEAD = 0.5
FLAT_SLOPE, MOSTLY_FLAT = 0.05, 0.75  # A slope under this share of the steepest is flat.
FAINT_GRADIENT, WEAK_GRADIENT = 0.001, 0.05  # Of the last layer's. A weak one counts only if the loss is stuck.


class Diagnosis(NamedTuple):
    name: str  # "Overfitting", "Dead units", "Saturated units", "Vanishing gradients" or "Rate too high".
    evidence: str
    cure: str


def diagnose(model: Model, train: Split, test: Split, optimizer: Optimizer | None = None) -> list[Diagnosis]:
    """From the model as it is now, its history, the samples that it learnt from and some that it did not."""
    probes = train.some(PROBED)
    dead = list(_dead_units(model, probes))
    found = [*_rate_too_high(model, optimizer), *dead, *_saturated_units(model, probes)]
    if not dead:  # Dead units stop the gradient too.
        found += _vanishing_gradients(model, probes)
    return [*found, *_overfitting(model, train.some(SCORED), test.some(SCORED))]


def _rate_too_high(model: Model, optimizer: Optimizer | None) -> Iterator[Diagnosis]:
    steps, losses = model.history["batch_loss"]
    if len(losses) < 20:
        return
    scored, test_losses = model.history["test_loss"]
    start, blocks = max(losses[0], *test_losses[scored == 0], 0), smooth(steps, losses, 10).mean
    early = smooth(steps, losses, len(losses) // 10)  # Ten steps at a time, as one small batch can be unlucky.
    peak, usual = int(early.mean.argmax()), max(start, np.median(early.mean), 1)
    evidence = ""
    if early.mean[peak] > 3 * usual or blocks[-1] > 1.5 * max(start, blocks[0]):
        evidence = (
            f"The loss began at {start:.3g}, and shot up to {early.high[peak]:.3g} near step {early.steps[peak]:,.0f}."
        )
    elif len(losses) >= 200 and blocks[-3:].min() > blocks.min() + max(0.5 * blocks.min(), 0.05 * start):
        evidence = f"The training loss had fallen to {blocks.min():.3g}, but climbed back to {blocks[-1]:.3g}."
    elif optimizer and is_very_high(optimizer) and blocks[-1] > 0.25 * start:
        evidence = f"{unusual_rate(optimizer)}, and the loss stayed near {blocks[-1]:.3g}."
    if evidence:
        cure = f"Try --lr {lower_rate(optimizer):g}." if optimizer else "Try a tenth of the rate."
        yield Diagnosis("Rate too high", evidence, cure)


def _dead_units(model: Model, probes: Split) -> Iterator[Diagnosis]:
    found = []
    for layer in hidden_layers(model.network):
        if dead_units(model, probes.inputs[:FIRST_LOOK], layer.output_position).mean() < MANY_DEAD:
            continue
        dead = dead_units(model, probes.inputs, layer.output_position)
        if dead.mean() >= MANY_DEAD:
            found.append(f"{dead.sum():,} of the {len(dead):,} {layer.noun}s of {layer.name.lower()}")
    if found:
        evidence = f"{' and '.join(found)} give the same output for each of {len(probes):,} training samples."
        yield Diagnosis("Dead units", evidence, "Try a lower --lr, or --activation leaky-relu.")


def _saturated_units(model: Model, probes: Split) -> Iterator[Diagnosis]:
    found = []
    for position, layer in enumerate(model.network.layers[:-1]):
        if isinstance(layer, Sigmoid | Tanh):
            outputs = next(sliced_outputs(model, probes.inputs, position))
            slopes = 4 * outputs * (1 - outputs) if isinstance(layer, Sigmoid) else 1 - outputs**2
            if (share := np.mean(slopes < FLAT_SLOPE)) >= MOSTLY_FLAT:
                found.append(f"{share:.0%} of the outputs of layer {position + 1} ({type(layer).__name__})")
    if found:
        evidence = f"{' and '.join(found)} lie where the curve is flat, so hardly any gradient passes back."
        yield Diagnosis("Saturated units", evidence, "Try --set init=xavier, a lower --lr, or --activation relu.")


def _vanishing_gradients(model: Model, probes: Split) -> Iterator[Diagnosis]:
    network, hidden, last = model.network, hidden_layers(model.network), class_layer(model.network)
    if len(hidden) < 2 or last is None:
        return
    room = slice_size(math.ceil(sum(map(math.prod, network.shapes)) / 4))  # One batch may take four slices' memory.
    batch = probes.some(min(room, DIFFERENTIATED))
    gradients = network.gradients(network_inputs(model, batch.inputs), model.targets(batch.labels))
    at_first = _length(gradients[hidden[0].weights])
    at_last = math.hypot(*(_length(gradients[name]) for name in network.links[last.position].names.values()))
    _, losses = model.history["batch_loss"]
    is_stuck = len(losses) >= 100 and losses[-50:].mean() > 0.95 * losses[:50].mean()
    if 0 < at_first < (WEAK_GRADIENT if is_stuck else FAINT_GRADIENT) * at_last:
        evidence = f"The first layer's gradient is {at_last / at_first:,.0f} times smaller than the last layer's."
        cure = "Try --activation relu with --set init=he, fewer layers, or BatchNorm between them."
        yield Diagnosis("Vanishing gradients", evidence, cure)


def _length(gradient: Array) -> float:
    """In float64, as the squares of a faint gradient are too small for float32. einsum needs no copy for that."""
    return math.sqrt(np.einsum("i,i", gradient.ravel(), gradient.ravel(), dtype=float))


def _overfitting(model: Model, train: Split, test: Split) -> Iterator[Diagnosis]:
    seen, unseen = model.evaluate(train), model.evaluate(test)
    scores = [each.sample_scores.mean() for each in (seen, unseen)]
    gap = scores[0] - scores[1]
    chance = math.sqrt(sum(each.sample_scores.var() / each.count for each in (seen, unseen)))
    steps, losses = model.history["test_loss"]
    has_turned = len(losses) > 2 and min(unseen.loss, losses[-1]) > 1.3 * losses.min() and losses.argmin() > 0
    wide = WIDE_GAP[seen.measure] / (3 if has_turned else 1)
    has_no_r2 = model.is_regression and np.ptp(unseen.true) == 0
    if gap < max(wide, 2.5 * chance) or has_no_r2:
        return
    shown = [f"R² {score:.2f}" if model.is_regression else f"{score:.0%}" for score in scores]
    evidence = f"It scores {shown[0]} on samples that it learnt from, but {shown[1]} on new ones."
    if has_turned:
        evidence += f" The test loss was lowest at step {steps[losses.argmin()]:,}, and has risen since."
    cure = "Try more data, a smaller network, dropout, or early stopping (--set validation=0.1 --set patience=5)."
    yield Diagnosis("Overfitting", evidence, cure)
