"""The other defence against noise: an autoencoder cleans each image, for a network that learnt clean ones."""

from dataclasses import replace

from glassnet.data.dataset import Dataset
from glassnet.data.pixels import Perturbed
from glassnet.data.split import Split
from glassnet.errors import InputError
from glassnet.model.model import Model
from glassnet.tasks.reconstruction import Reconstruction
from glassnet.training.default import default_recipe
from glassnet.training.fitting import fit
from glassnet.training.recipe import Recipe
from glassnet.training.splits import learnt_from

AXIS, ON_NOISE, DENOISED = "defence", "trained on noise", "denoised first"
FILE_NAME = "denoiser.safetensors"
WIDTH, STEPS = 400, 1500  # One wide layer, as a narrow code would lose detail along with the noise.


def check_denoisable(dataset: Dataset) -> None:
    if len(dataset.sample_shape) < 2 or dataset.fitted_task.labels_are_inputs:
        raise InputError("Denoising first needs images, and a task other than reconstructing them.")


def train_denoiser(recipe: Recipe, dataset: Dataset) -> Model:
    """It learns from the recipe's training images, at the recipe's level of noise, drawn afresh for each batch."""
    dataset = recipe.splits_of(dataset)  # Before the task changes, as the folds and the hold-outs go by class.
    images = replace(dataset, train=learnt_from(recipe, dataset)).for_task(Reconstruction.name)
    keys = {"noise": recipe.noise, "seed": recipe.seed, "hidden": WIDTH, "steps": STEPS, "eval_every": 0}
    return fit(default_recipe(images, hidden=WIDTH).with_keys(keys), images)


def denoised(denoiser: Model, samples: Split) -> Split:
    return Split(denoiser.predict(samples.inputs).view(Perturbed), samples.labels)
