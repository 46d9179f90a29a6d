"""What a training starts from: new layers, or a backbone, which the auto recipe chooses for photographs."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from glassnet.compute import Shape
from glassnet.data.dataset import Dataset
from glassnet.data.loading import read_dataset
from glassnet.errors import InputError
from glassnet.model.backbones import open_backbone, takes_pictures
from glassnet.model.model import Model
from glassnet.model.pretrained.source import DownloadError
from glassnet.model.registry import Plugins
from glassnet.nn.network import Network
from glassnet.training import language, photos
from glassnet.training.default import NETWORK_KEYS
from glassnet.training.recipe import Recipe, load_recipe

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
        given = _on_backbone(open_backbone(recipe.backbone), recipe, dataset)
    return language.starting_point(recipe, dataset, given) if is_text else given


def _on_backbone(backbone: Model, recipe: Recipe, dataset: Dataset) -> Model:
    """A text trains the whole of its backbone further. Images get a new head on theirs."""
    if not dataset.fitted_task.has_context:
        return photos.on_backbone(backbone, recipe, dataset)
    if not backbone.task.has_context:
        raise InputError(f"The backbone {recipe.backbone} is not a model of text.")
    return backbone


class BackboneChoice:
    """The backbone that the user named, or for photographs under the auto recipe, the default. It is opened once."""

    def __init__(self, recipe: Recipe, is_auto: bool, keys: Mapping[str, Any], plugins: Plugins = ()) -> None:
        self.is_auto, self.keys, self.plugins = is_auto, keys, plugins
        self.is_named = recipe.backbone not in ("", NONE)
        self.may_choose = (
            is_auto and not keys.keys() & {"backbone", *NETWORK_KEYS} and recipe.reading.task != "reconstruct"
        )
        self.name = load_recipe("head").backbone if self.may_choose else recipe.backbone
        self._has_photos = False

    @cached_property
    def model(self) -> Model:
        try:
            return open_backbone(self.name, self.plugins)
        except DownloadError as error:
            raise InputError(f"{error} To train from scratch, with no download, give --backbone none.") from error

    def read(self, recipe: Recipe) -> Dataset:
        """The recipe's data. Unless the user gave a size, images for a backbone are read at the backbone's own."""
        return read_dataset(recipe.data, recipe.reading.keys(), self._size_for if self.name else None)

    def _size_for(self, are_photos: bool) -> Shape:
        self._has_photos = are_photos
        is_used = self.is_named or (self.may_choose and are_photos)
        return self.model.sample_shape[:2] if is_used and takes_pictures(self.model) else ()

    def keys_for(self, dataset: Dataset) -> dict[str, Any]:
        """The recipe keys that follow from the choice."""
        is_chosen = self.may_choose and (self._has_photos or photos.suits_backbone(dataset))
        return {"backbone": self.name} if is_chosen else {}

    def start(self, recipe: Recipe, dataset: Dataset) -> tuple[Recipe, Dataset, Network | Model | None]:
        """The arguments of a `Trainer`."""
        if recipe.backbone in ("", NONE):
            return recipe, dataset, None
        model = _on_backbone(self.model, recipe, dataset)
        del self.model  # The new model has all that it needs of it.
        if model.encoder.is_pretrained:
            recipe = photos.ready_head(recipe, dataset, model, tunes=self.is_auto and "weight_decay" not in self.keys)
        return recipe, dataset, model
