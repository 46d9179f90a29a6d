"""Which backbone a training gets: the one that the user gave, or for photographs under the auto recipe, the default."""

import time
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
from glassnet.training import photos
from glassnet.training.default import NETWORK_KEYS
from glassnet.training.head import ready_head
from glassnet.training.recipe import Recipe, load_recipe
from glassnet.training.starting import NONE, on_backbone
from glassnet.training.trainer import Trainer


class BackboneChoice:
    """`keys` are the recipe keys that the user set. The backbone is opened only if it is needed, and only once."""

    def __init__(self, recipe: Recipe, is_auto: bool, keys: Mapping[str, Any], plugins: Plugins = ()) -> None:
        self.is_auto, self.keys, self.plugins = is_auto, keys, plugins
        self.is_named = recipe.backbone not in ("", NONE)
        names_a_network = bool(keys.keys() & {"backbone", *NETWORK_KEYS})
        self.may_choose = is_auto and not names_a_network and recipe.reading.task != "reconstruct"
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

    def trainer(self, recipe: Recipe, dataset: Dataset) -> Trainer:
        """Its clock already counts the time to find the features, which is most of the work for a head."""
        if recipe.backbone in ("", NONE):
            return Trainer(recipe, dataset)
        _ = self.model  # A download is not training.
        began = time.perf_counter()
        model = on_backbone(self.model, recipe, dataset)
        del self.model  # The new model has all that it needs of it.
        if model.encoder.is_pretrained:
            recipe = ready_head(recipe, dataset, model, tunes=self.is_auto and "weight_decay" not in self.keys)
        trainer = Trainer(recipe, dataset, model)
        trainer.seconds = time.perf_counter() - began
        return trainer
