"""Temperature scaling at the end of training: the samples that are held out for it, and the model that results."""

from collections.abc import Sequence
from dataclasses import replace

from glassnet.data.dataset import Dataset
from glassnet.model.model import Model
from glassnet.nn.containers import Sequential
from glassnet.nn.dense import Dense
from glassnet.nn.ensemble import Ensemble
from glassnet.nn.layer import BoundLayer, Layer
from glassnet.nn.losses import CrossEntropy, Loss
from glassnet.training.recipe import Recipe

FEWEST_SAMPLES = 50  # A temperature that is fitted on fewer is mostly chance.
USUAL_SHARE, LARGEST_SHARE = 0.02, 0.05
ENSEMBLE_TEMPERATURES = (0.67, 2.0)  # It is fitted to single members, and so is only a guide for their mean.
FEWEST_PER_CLASS = 10  # On average. With fewer, every sample is needed for learning.


def can_calibrate(layers: Sequence[Layer], loss: Loss) -> bool:
    """Whether the probabilities are the softmax of a dense layer, whose weights can take in a temperature."""
    if isinstance(last := layers[-1], Sequential | Ensemble) and type(last) in (Sequential, Ensemble):
        return can_calibrate(last.layers, loss)
    return type(last) is Dense and type(loss) is CrossEntropy


def last_parameters(bound: BoundLayer) -> set[str]:
    """The names of the last layer's W and b, or in an ensemble of every member's."""
    if not bound.children:
        return set(bound.parameters.values())
    (children,) = bound.children.values()
    return set().union(*map(last_parameters, children if type(bound.layer) is Ensemble else children[-1:]))


def with_held_out(recipe: Recipe, dataset: Dataset) -> Recipe:
    """A recipe that calibrates and sets no validation share gets a small one, if the data can spare it."""
    if recipe.ensemble:  # Its members leave samples out anyway.
        return recipe
    if not recipe.calibrate or recipe.validation or not dataset.has_test or not dataset.fitted_task.has_classes:
        return recipe
    count = len(dataset.train)
    is_enough = count >= max(FEWEST_SAMPLES / LARGEST_SHARE, FEWEST_PER_CLASS * len(dataset.classes))
    if not is_enough or not can_calibrate(recipe.layers_for(1), recipe.loss):
        return recipe
    return replace(recipe, validation=min(LARGEST_SHARE, max(USUAL_SHARE, 2 * FEWEST_SAMPLES / count)))


def with_temperature(model: Model, temperature: float) -> Model:
    """A copy whose logits are divided by the temperature.

    It is divided into the last layer's W and b, so nothing that runs or exports the model needs to know of it.
    The copy's loss has no label smoothing, which would count the corrected confidence as an error.
    """
    network = model.network.copy().with_loss(CrossEntropy())
    for name in last_parameters(network.root):
        network.parameters[name][...] /= temperature
    return replace(model, network=network)
