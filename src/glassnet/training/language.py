"""What training on a text starts from: its default recipe, and a backbone or a network for its vocabulary."""

import math
import warnings
from dataclasses import replace
from typing import Any

from glassnet.data.dataset import Dataset
from glassnet.display import listed
from glassnet.errors import InputError
from glassnet.model.language import LanguageModel
from glassnet.model.model import Model
from glassnet.nn.binding import input_kind
from glassnet.nn.containers import Sequential, Shared
from glassnet.nn.embedding import Embedding, Unembedding
from glassnet.nn.layer import Layer
from glassnet.nn.network import Network
from glassnet.training.recipe import Recipe, load_recipe

USUAL_CONTEXT = 64
MOST_EPOCHS = 5  # With many more passes over a short text, a network learns it by heart.
FEWEST_STEPS = 30


def default_recipe(dataset: Dataset, has_backbone: bool = False) -> Recipe:
    """With fewer steps for a short text."""
    recipe = load_recipe("fine-tune" if has_backbone else "gpt")
    assert recipe.steps and recipe.context and isinstance(recipe.eval_every, int)
    steps = max(FEWEST_STEPS, MOST_EPOCHS * len(dataset.train) // (recipe.batch_size * recipe.context))
    share = min(1, steps / recipe.steps)
    keys = {"warmup": math.ceil(share * recipe.warmup), "eval_every": math.ceil(share * recipe.eval_every)}
    return recipe.with_keys({"steps": min(steps, recipe.steps), **keys})


def starting_point(recipe: Recipe, dataset: Dataset, given: Network | Model | None) -> Network | Model | None:
    """The network or the model to train on a text: the one that is `given`, or else a new one."""
    if recipe.augmentation or recipe.ensemble:
        raise InputError("This data is a text, so the recipe can have no augmentation and no ensemble.")
    if isinstance(given, LanguageModel):
        if unknown := given.encoder.unknown_in(str(dataset.train)):
            message = f"The model has no tokens for {listed(map(repr, unknown))}, so it cannot learn to write those."
            warnings.warn(message, stacklevel=2)
        return given.with_context(recipe.context) if recipe.context and recipe.context < given.context else given
    return given or _new_network(recipe, recipe.splits_of(dataset).fitted_task.output_size)


def _new_network(recipe: Recipe, tokens: int) -> Network:
    if input_kind(recipe.layers) != "tokens":
        raise InputError("This data is a text, which needs layers that begin with an Embedding. Try --recipe gpt.")
    layers = [_with_tokens(layer, tokens) for layer in recipe.layers_for(tokens)]
    return Network(layers, recipe.context or USUAL_CONTEXT, recipe.loss, recipe.seed)


def _with_tokens(layer: Any, tokens: int) -> Layer:
    """Gives the vocabulary's size to an embedding that leaves it open."""
    if type(layer) in (Sequential, Shared):
        return replace(layer, layers=[_with_tokens(each, tokens) for each in layer.layers])
    return replace(layer, tokens=tokens) if isinstance(layer, Embedding | Unembedding) and not layer.tokens else layer
