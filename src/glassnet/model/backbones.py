"""A trained model as the backbone of a new one: opening it, and fitting its layers to other images."""

import math
from pathlib import Path

import numpy as np

from glassnet.compute import Shape
from glassnet.display import counted, dimensions
from glassnet.errors import InputError
from glassnet.model.assembly import Trained, assembled, blocks_of
from glassnet.model.loading import load
from glassnet.model.model import Model
from glassnet.model.pretrained import from_pretrained
from glassnet.model.pretrained.dinov2 import resized_positions
from glassnet.model.pretrained.source import CONFIG, is_hub_name
from glassnet.model.registry import Plugins
from glassnet.nn.convolution import Conv
from glassnet.nn.dense import Dense
from glassnet.nn.embedding import Positions
from glassnet.nn.more_activations import Identity
from glassnet.nn.network import Network
from glassnet.nn.vision import ClassToken, Scale, TokenPool

_LUMA = np.array([0.299, 0.587, 0.114])


def is_remote(name: str) -> bool:
    """Whether it is a name on Hugging Face. runs/mistyped has that form too, but is in a folder that is here."""
    return is_hub_name(name) and not Path(name).parent.exists()


def open_backbone(name: str, plugins: Plugins = ()) -> Model:
    """A run or its model file, a model on Hugging Face, or a folder of such a model's files."""
    if is_remote(name) or (Path(name) / CONFIG).is_file():
        return from_pretrained(name)
    if not Path(name).exists():
        raise InputError(
            f"The backbone {name} does not exist. Give a run, a whole name on Hugging Face such as microsoft/resnet-18 "
            "or facebook/dinov2-small, a folder of such a model's files, or none."
        )
    return load(name, plugins)


def takes_pictures(model: Model) -> bool:
    return model.encoder.may_be_images and len(model.sample_shape) in (2, 3) and not model.task.labels_are_inputs


def cut(model: Model, shape: Shape, unfreeze: int) -> tuple[Network, list[Trained]]:
    """The model's layers up to its features, for images of this shape: those that stay frozen, and the rest."""
    parts = _for_shape(_without_head(blocks_of(model.network)), model.network, shape)
    starts = [place for place, part in enumerate(parts) if any("W" in own for own in part.arrays)]
    if not starts:
        raise InputError("The backbone has no hidden layers, and so no features. Choose another --backbone.")
    if unfreeze > len(starts):
        raise InputError(f"The backbone has only {counted(len(starts), 'block')}, so {unfreeze} cannot be unfrozen.")
    end = starts[-unfreeze] if unfreeze else len(parts)
    try:
        frozen = assembled(parts[:end] or [Trained(Identity())], shape)
        if unfreeze:
            assembled(parts[end:], frozen.root.output_shape)
    except (InputError, KeyError) as error:
        raise InputError(
            f"The backbone learnt images of {dimensions(model.sample_shape)}, and its layers do not fit those of "
            f"{dimensions(shape)}. Give --image-size {model.sample_shape[0]}x{model.sample_shape[1]}."
        ) from error
    return frozen, parts[end:]


def _without_head(parts: list[Trained]) -> list[Trained]:
    if type(parts[-1].layer) is Dense:
        parts = parts[:-1]
    elif type(parts[-1].layer) is not TokenPool and parts[-1].arrays:
        raise InputError("The backbone must end with one Dense layer, which is taken off. Choose another --backbone.")
    while parts and type(parts[-1].layer) in (Scale, Identity):  # The new head standardises its features anyway.
        parts = parts[:-1]
    if parts and type(parts[-1].layer) is TokenPool:  # The patches add to what the class token tells.
        parts[-1] = Trained(TokenPool(mean=True, extremes=True))
    return parts


def _for_shape(parts: list[Trained], network: Network, shape: Shape) -> list[Trained]:
    """Convolutions take any size. A vision transformer's positions are resampled, and grey or colour is converted."""
    kinds = [type(part.layer) for part in parts]
    if {Conv, ClassToken, Positions} <= set(kinds) and shape[:2] != network.input_shape[:2]:
        patches, place = parts[kinds.index(Conv)].layer, kinds.index(Positions)
        old, new = (patches.output_shape(each) for each in (network.input_shape, shape))
        P = resized_positions(parts[place].arrays[0]["P"], new[0], new[1], old[0])
        parts[place] = parts[place]._replace(arrays=[{"P": P}])
    channels = math.prod(shape[2:]), math.prod(network.input_shape[2:])
    if channels in ((1, 3), (3, 1)):
        W = (np.ones(3) if channels[0] == 1 else _LUMA).reshape(1, 1, *channels)
        return [Trained(Conv(channels[1], size=1, bias=False), [{"W": W}]), *parts]
    return parts
