"""The networks of the depth study, which a grid chooses by the keys `depth` and `residual`."""

from typing import Any

from glassnet.checks import check_count
from glassnet.errors import InputError
from glassnet.nn.containers import Repeat, Residual
from glassnet.nn.dense import Dense
from glassnet.nn.layer import Layer
from glassnet.nn.normalisation import BatchNorm
from glassnet.training.recipe import Recipe

KEYS = ("depth", "residual")


def deep_layers(recipe: Recipe, depth: Any = 2, residual: Any = False) -> list[Layer]:
    """A first and a last dense layer, with `depth` more between them in blocks of two (He and others, 2016).

    The width, the activation and the starting weights are the recipe's. Only the shortcuts set the two kinds apart.
    """
    check_count("depth", depth, least=2)
    if depth % 2 or not isinstance(residual, bool):
        raise InputError(f"depth is an even number, and residual true or false, not {depth!r} and {residual!r}.")
    if recipe.layers or not recipe.hidden:
        raise InputError("A study of depth builds its own layers. Give it a recipe with `hidden`, and not `layers`.")
    dense, finish = Dense(recipe.hidden[0], recipe.init), [BatchNorm(), recipe.activation]
    block = [*finish, dense, *finish, dense]
    return [dense, Repeat(depth // 2, Residual(*block) if residual else block), *finish, Dense(init=recipe.init)]
