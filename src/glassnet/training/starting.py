"""What a training starts from: new layers, a network that was given, or a backbone."""

from glassnet.data.dataset import Dataset
from glassnet.errors import InputError
from glassnet.model.backbones import open_backbone
from glassnet.model.model import Model
from glassnet.nn.network import Network
from glassnet.training import language
from glassnet.training.head import with_new_head
from glassnet.training.recipe import Recipe

NONE = "none"


def starting_point(recipe: Recipe, dataset: Dataset, given: Network | Model | None) -> Network | Model | None:
    """The network or the model to train, or None for new layers."""
    has_backbone, is_text = recipe.backbone not in ("", NONE), dataset.fitted_task.has_context
    if recipe.unfreeze and (is_text or not has_backbone):
        raise InputError("unfreeze is for a backbone for images. Leave it out.")
    if recipe.context and not is_text:
        raise InputError(
            f"A recipe with a context is for text, and this data is for {dataset.task}. "
            "Choose another --recipe, or for a text file give --task text."
        )
    if given is None and has_backbone:
        given = on_backbone(open_backbone(recipe.backbone), recipe, dataset)
    return language.starting_point(recipe, dataset, given) if is_text else given


def on_backbone(backbone: Model, recipe: Recipe, dataset: Dataset) -> Model:
    """A text trains the whole of its backbone further. Images get a new head on theirs."""
    if not dataset.fitted_task.has_context:
        return with_new_head(backbone, recipe, dataset)
    if not backbone.task.has_context:
        raise InputError(f"The backbone {recipe.backbone} is not a model of text.")
    return backbone
