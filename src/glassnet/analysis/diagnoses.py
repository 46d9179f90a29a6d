"""The faults that a run can have, each with its rule, its evidence in plain words and a cure."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from glassnet.analysis.images import takes_photos
from glassnet.analysis.neighbours import duplicate_photos
from glassnet.analysis.responses import dead_units, network_inputs, slice_size, sliced_outputs
from glassnet.analysis.signals import norm, some_gradients
from glassnet.analysis.smoothing import smooth
from glassnet.analysis.units import HiddenLayer, class_layer, hidden_layers
from glassnet.compute import Array
from glassnet.data.split import Split
from glassnet.display import counted
from glassnet.errors import worded
from glassnet.model.model import Model
from glassnet.nn.activations import Sigmoid, Tanh
from glassnet.nn.ensemble import Ensemble
from glassnet.nn.optimizers import Optimizer

SCORED, PROBED, DIFFERENTIATED = 2000, 1000, 64  # The most samples for scores, for units' outputs and for gradients.
FIRST_LOOK = 32  # So many samples are enough to show that most units of a healthy layer are alive.
LOWEST_SAMPLE_SCORE = -3  # Of a regression: an error of twice the true values' standard deviation.
MANY_DEAD = 0.5  # Of a layer's units. A healthy network with ReLUs has some dead ones too.
FEWEST_STEPS = 100  # A shorter run is not expected to have learnt.
FLAT_SLOPE, MOSTLY_FLAT = 0.05, 0.75  # A slope under this share of the steepest is flat.
FAINT_GRADIENT, WEAK_GRADIENT = 0.001, 0.05  # Of the last layer's. A weak one counts only if nothing was learnt.


class Diagnosis(NamedTuple):
    name: str  # Such as "Overfitting".
    evidence: str
    cure: str

    def __str__(self) -> str:
        return f"{self.name}. {self.evidence} {self.cure}"


def diagnose(model: Model, train: Split, test: Split, optimizer: Optimizer | None = None) -> list[Diagnosis]:
    """From the model as it is now, its history, the samples that it learnt from and some that it did not.

    A fault that only follows from another is left out, as its cure would not help.
    """
    probes = train.some(PROBED)
    stuck = not_learning(model, optimizer)
    too_high = list(_rate_too_high(model, optimizer))
    # The checks on units need each sample to be one input of the network. An ensemble's L1 kills units on purpose.
    if model.task.has_context or _is_ensemble(model):
        return [*(too_high or filter(None, [stuck])), *_no_better(model, test), *_overfitting(model, train, test)]
    if model.encoder.is_pretrained:  # A head scores about 100% on its training photos, which is no fault.
        return [*(too_high or filter(None, [stuck])), *_no_better(model, test), *_duplicates(model, train, test)]
    dead = _mostly_dead_layers(model, probes)
    # Units that a high rate has killed stop the gradient, as does a layer with no living unit. Otherwise a signal
    # that fades on its way forward leaves each late ReLU to its bias, and so is the reason that half of them are dead.
    is_blocked = any(too_high or is_dead.all() for is_dead in dead.values())
    limit = WEAK_GRADIENT if stuck and not dead else FAINT_GRADIENT
    vanishing = [] if is_blocked else list(_vanishing_gradients(model, probes, limit))
    found = [*too_high, *(vanishing or _dead_units(dead, len(probes))), *_saturated_units(model, probes)]
    if not found:
        found += [*filter(None, [stuck]), *_no_better(model, test)]
    return [*found, *_overfitting(model, train, test), *_duplicates(model, train, test)]


def all_clear(model: Model) -> str:
    """What it means that `diagnose` found nothing, which depends on what it checks for such a model."""
    if model.task.has_context or _is_ensemble(model):
        return "No sign of a rate too high, or that the model which was kept overfits."
    if model.encoder.is_pretrained:
        return "No sign of a rate too high or of copies across the split, and it beats the baseline."
    return (
        "No sign of overfitting, saturated units, vanishing gradients or a rate too high, and most units of each "
        "layer are alive."
    )


def _is_ensemble(model: Model) -> bool:
    return isinstance(model.network.layers[-1], Ensemble)


def unusual_rate(optimizer: Optimizer) -> str | None:
    """A warning with its cure, if the rate is outside the optimizer's usual ones. It needs no training."""
    lowest, highest = optimizer.usual_rates
    if lowest <= optimizer.lr <= highest:
        return None
    direction = "high" if optimizer.lr > highest else "low"
    kind = type(optimizer)
    return worded(f"A rate of {optimizer.lr:g} is very {direction} for {kind.__name__}. Try --lr {kind.lr:g}.")


def not_learning(model: Model, optimizer: Optimizer | None) -> Diagnosis | None:
    """Whether the network ended little better than guessing."""
    history = model.history
    losses = history["batch_loss"][1]
    if len(losses) < FEWEST_STEPS:
        return None
    tenth = math.ceil(len(losses) / 10)
    first, last = losses[0], losses[-tenth:].mean()
    # An imported model's history has no batch scores, and a regression's batches never have any.
    scores = history[f"batch_{history.measure}"][1][-tenth:]
    scores = scores if len(scores) else history[f"train_{history.measure}"][1][-1:]
    if not len(scores) or model.task.has_learnt(scores.mean(), first, last):
        return None
    if _is_ensemble(model) and not (optimizer and unusual_rate(optimizer)):
        return None  # Where there is little to learn, its penalty and early stopping are meant to keep it still.
    rate = f" than {optimizer.lr:g}" if optimizer else ""
    is_he = all(getattr(bound.layer, "init", "he") == "he" for bound in model.network.bound_layers[:-1])
    last_cure = "more hidden units" if is_he else "init=he"
    cure = worded(f"Try a rate (--lr) ten times lower or higher{rate}, more steps, or {last_cure}.")
    evidence = f"The network hardly learnt: its loss went from {first:.3g} to {last:.3g}."
    return Diagnosis("Not learning", evidence, (unusual_rate(optimizer) if optimizer else None) or cure)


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
    elif optimizer and _is_very_high(optimizer) and blocks[-1] > 0.25 * start:
        evidence = f"The loss stayed near {blocks[-1]:.3g}, at a rate that is very high for {type(optimizer).__name__}."
    if evidence:
        cure = worded(f"Try --lr {_lower_rate(optimizer):g}.") if optimizer else "Try a tenth of the rate."
        yield Diagnosis("Rate too high", evidence, cure)


def _is_very_high(optimizer: Optimizer) -> bool:
    return optimizer.lr > optimizer.usual_rates[1]


def _lower_rate(optimizer: Optimizer) -> float:
    """A tenth of a very high rate may still be far too much."""
    return type(optimizer).lr if _is_very_high(optimizer) else optimizer.lr / 10


def _mostly_dead_layers(model: Model, probes: Split) -> dict[HiddenLayer, Array]:
    """Each such layer, with whether each of its units is dead."""
    found = {}
    for layer in hidden_layers(model.network):
        if dead_units(model, probes.inputs[:FIRST_LOOK], layer.output_position).mean() < MANY_DEAD:
            continue
        is_dead = dead_units(model, probes.inputs, layer.output_position)
        if is_dead.mean() >= MANY_DEAD:
            found[layer] = is_dead
    return found


def _dead_units(layers: dict[HiddenLayer, Array], samples: int) -> Iterator[Diagnosis]:
    found = [
        f"{is_dead.sum():,} of the {len(is_dead):,} {layer.noun}s of {layer.name.lower()}"
        for layer, is_dead in layers.items()
    ]
    if found:
        evidence = f"{' and '.join(found)} fire for none of {samples:,} training samples."
        yield Diagnosis("Dead units", evidence, worded("Try a lower --lr, --activation leaky-relu, or --set init=he."))


def _saturated_units(model: Model, probes: Split) -> Iterator[Diagnosis]:
    found = []
    for position, layer in enumerate(bound.layer for bound in model.network.bound_layers[:-1]):
        if isinstance(layer, Sigmoid | Tanh):
            outputs = next(sliced_outputs(model, probes.inputs, position))
            slopes = 4 * outputs * (1 - outputs) if isinstance(layer, Sigmoid) else 1 - outputs**2
            if (share := np.mean(slopes < FLAT_SLOPE)) >= MOSTLY_FLAT:
                found.append(f"{share:.0%} of the outputs of layer {position + 1} ({type(layer).__name__})")
    if found:
        evidence = f"{' and '.join(found)} lie where the curve is flat, so hardly any gradient passes back."
        yield Diagnosis(
            "Saturated units", evidence, worded("Try --set init=xavier, a lower --lr, or --activation relu.")
        )


def _vanishing_gradients(model: Model, probes: Split, limit: float) -> Iterator[Diagnosis]:
    """Whether the first layer's gradient is under `limit` times the last layer's."""
    network, hidden, last = model.network, hidden_layers(model.network), class_layer(model.network)
    if len(hidden) < 2 or last is None:
        return
    room = slice_size(math.ceil(sum(map(math.prod, network.shapes)) / 4))  # One batch may take four slices' memory.
    batch = probes.some(min(room, DIFFERENTIATED))
    names = (hidden[0].weights, *network.bound_layers[last.position].parameters.values())
    X, T = network_inputs(model, batch.inputs), model.targets(batch.labels)
    at_first, *of_last = map(norm, some_gradients(network, X, T, names))
    at_last = math.hypot(*of_last)
    if at_first < limit * at_last:
        size = (
            f"{at_last / at_first:,.0f} times smaller than" if at_first > 1e-12 * at_last else "next to nothing beside"
        )
        evidence = f"The first layer's gradient is {size} the last layer's."
        cure = worded("Try --activation relu with --set init=he, fewer layers, or BatchNorm between them.")
        yield Diagnosis("Vanishing gradients", evidence, cure)


def _no_better(model: Model, test: Split) -> Iterator[Diagnosis]:
    """Whether a table's or a head's score is within chance of the baseline's, by a one-sided test at 5%."""
    if not (model.encoder.has_columns or model.encoder.is_pretrained):
        return
    found, task = model.evaluate(test), model.task
    if not found.has_measure or (baseline := found.baseline) is None:
        return
    gains = found.sample_scores.astype(float) - baseline.sample_scores
    if gains.mean() > 1.645 * gains.std() / math.sqrt(len(gains)):
        return
    own, plain = (task.measure.prefix + task.measure.text(each.sample_scores.mean(), 1) for each in (found, baseline))
    evidence = f"Its score is {own}, and always answering {task.baseline_name} scores {plain}."
    if gains.mean() > 0:
        evidence += f" With only {counted(found.count, 'test sample')}, that lead could be luck."
    cure = "The columns may say little about the label, or the rows may be too few."
    if model.encoder.is_pretrained:
        cure = worded("The photos may be too few. If they are unlike everyday ones, try --set unfreeze=2.")
    if task.has_probabilities:
        cure += " If the report's AUC is well above 0.5, its probabilities still help: try predict --threshold."
    yield Diagnosis("No better than the baseline", evidence, cure)


def _duplicates(model: Model, train: Split, test: Split) -> Iterator[Diagnosis]:
    is_tested = takes_photos(model) and test.inputs is not train.inputs
    if is_tested and (pairs := duplicate_photos(model, test.inputs, train.inputs)):
        evidence = f"They are {len(pairs):,} of the {len(test):,} test photos, and flatter the score."
        yield Diagnosis("Copies of training photos", evidence, "Keep the copies of a photo on one side of the split.")


def _overfitting(model: Model, train: Split, test: Split) -> Iterator[Diagnosis]:
    measure = model.task.measure
    if measure.is_share:  # A few large errors can decide a measure such as R², so that needs all the rows.
        train, test = train.some(SCORED), test.some(SCORED)
    seen, unseen = model.evaluate(train), model.evaluate(test)
    scores = [each.sample_scores.mean() for each in (seen, unseen)]
    gap = scores[0] - scores[1]
    # Without a floor, one huge error would widen the standard error as much as the gap, and so excuse itself.
    variances = [np.maximum(each.sample_scores, LOWEST_SAMPLE_SCORE).var() / each.count for each in (seen, unseen)]
    chance = math.sqrt(sum(variances))
    steps, losses = model.history["test_loss"]
    has_turned = len(losses) > 2 and min(unseen.loss, losses[-1]) > 1.3 * losses.min() and losses.argmin() > 0
    wide = measure.wide_gap / (3 if has_turned else 1)
    if gap < max(wide, 2.5 * chance) or not unseen.has_measure:
        return
    shown = [f"{score:.0%}" if measure.is_share else f"{measure.name} {score:.2f}" for score in scores]
    evidence = f"It scores {shown[0]} on samples that it learnt from, but {shown[1]} on new ones."
    if has_turned:
        evidence += f" The test loss was lowest at step {steps[losses.argmin()]:,}, and has risen since."
    cure = "Try more data, a smaller network, dropout, or early stopping (--set validation=0.1 --set patience=5)."
    if _is_ensemble(model):  # It has stopped early already.
        cure = "Try more rows, or fewer columns."
    yield Diagnosis("Overfitting", evidence, worded(cure))
