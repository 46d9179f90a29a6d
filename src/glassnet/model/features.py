"""A frozen backbone as an encoder: it turns photos into features, and works on each photo only once."""

import gc
import logging
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from glassnet import display
from glassnet.compute import Array, Rows, Shape, clear_cache, map_rows, thread_count
from glassnet.data.encoder import Encoder
from glassnet.data.overlap import row_hashes
from glassnet.model.assembly import assembled, grouped, parts_of
from glassnet.nn import inference
from glassnet.nn.frozen import Frozen
from glassnet.nn.network import Network

_BLOCK = 4  # Images for each thread, at a time. More take longer to compile, and gain little.
_LARGE = 1_000_000  # Parameters.
_SLOW = 10**11  # Multiply-adds. More take long enough to be worth a message.


@dataclass(frozen=True, eq=False)
class Features(Encoder):
    """It is never saved: `before` joins its layers to those of the head, as one network that takes `pixels`."""

    backbone: Network
    pixels: Encoder
    _known: dict[int, Array] = field(default_factory=dict, repr=False)  # By a hash of the photo.

    is_pretrained = True

    @classmethod
    def fitted(cls, inputs: Any) -> Self:
        raise NotImplementedError("Features come from a backbone, and not from the data.")

    def __str__(self) -> str:
        return f"the features of {self.pixels}"

    def summary(self, sample_shape: Shape) -> str:
        count, shape = self.backbone.parameters.count, display.dimensions(self.input_shape(sample_shape))
        return f"A frozen backbone of {count:,} parameters turns each image into {shape} features."

    def input_shape(self, sample_shape: Shape) -> Shape:
        return self.backbone.root.output_shape

    def sample_shape(self, input_shape: Shape) -> Shape:
        return self.backbone.input_shape

    def rows(self, inputs: Any, bfloat16: bool = False) -> Rows:
        """`bfloat16` is for the images that it has not yet seen."""
        keys = _keys(inputs)
        new = list({key: place for place, key in enumerate(keys) if key not in self._known}.values())
        size = _BLOCK * thread_count()
        size = size if len(new) >= 2 * size else 1  # A few images are not worth the larger program.
        blocks: Any = [new[start : start + size] for start in range(0, len(new), size)]
        if len(new) * self.backbone.multiply_adds > _SLOW:
            logging.getLogger("glassnet").warning(f"Finding the features of {display.counted(len(new), 'image')}.")
            blocks = _with_bar(blocks)
        for places in blocks:
            # The last block is filled up, as another size would need another compiled program.
            found = self._features(inputs[np.resize(places, size)], bfloat16)
            self._known.update(zip((keys[place] for place in places), found, strict=False))
        return Rows(np.stack([self._known[key] for key in keys]))

    def forget(self, inputs: Array) -> None:
        for key in _keys(inputs) if len(inputs) else ():
            self._known.pop(key, None)

    def release_programs(self) -> None:
        """A large backbone's compiled program holds hundreds of megabytes, which the next steps need."""
        if self.backbone.parameters.count > _LARGE:
            clear_cache()
            gc.collect()

    def _features(self, images: Array, bfloat16: bool) -> Array:
        rows = self.pixels.rows(images.reshape(len(images), -1))
        (features,), largest, seems_finite = map_rows(inference.output(-1), self.backbone, rows, bfloat16=bfloat16)
        if not seems_finite:
            inference.check_parameters(self.backbone)
        self.pixels.check(rows, largest, are_images=True)
        return features.reshape(len(images), -1)

    def before(self, head: Network) -> Network:
        parts = [grouped(Frozen, parts_of(self.backbone)), *parts_of(head)]
        return assembled(parts, self.backbone.input_shape, head.loss_function)


def _keys(images: Any) -> list[int]:
    return row_hashes(images.reshape(len(images), -1), images.dtype).tolist()


def _with_bar(blocks: list[Any]) -> Any:
    from tqdm import tqdm

    return tqdm(blocks, bar_format="{bar:20} {remaining}", leave=False, disable=None)


def has_backbone(network: Network) -> bool:
    return len(network.layers) > 1 and type(network.layers[0]) is Frozen and network.takes != "tokens"


def split(network: Network, pixels: Encoder) -> tuple[Features, Network]:
    """The backbone and the head of a network that `has_backbone`, as copies."""
    frozen, *rest = parts_of(network)
    backbone = assembled([frozen], network.input_shape)
    return Features(backbone, pixels), assembled(rest, backbone.root.output_shape, network.loss_function)
