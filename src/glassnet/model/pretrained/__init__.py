"""Pretrained models from Hugging Face or a local folder, rebuilt from glassnet's own layers.

To add an architecture, write a module with `build(source) -> Model`, and put that in `ARCHITECTURES`.
"""

from collections.abc import Callable
from os import PathLike

from glassnet.errors import InputError
from glassnet.model.model import Model
from glassnet.model.pretrained import dinov2, gpt2, resnet
from glassnet.model.pretrained.source import Source

# By the model_type in config.json.
ARCHITECTURES: dict[str, Callable[[Source], Model]] = {
    "gpt2": gpt2.build,
    "resnet": resnet.build,
    "dinov2": dinov2.build,
}


def from_pretrained(name: str | PathLike) -> Model:
    """`name` is a folder, or a model on Hugging Face, such as "distilbert/distilgpt2"."""
    source = Source(name)
    architecture = str(source.config.get("model_type", "unnamed"))
    if architecture not in ARCHITECTURES:
        raise InputError(
            f"{name} has the architecture {architecture!r}, and glassnet imports only {', '.join(ARCHITECTURES)}. "
            "Choose a model such as distilbert/distilgpt2, microsoft/resnet-18 or facebook/dinov2-small."
        )
    try:
        return ARCHITECTURES[architecture](source)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
        raise InputError(f"{name} is not a whole {architecture} model ({error!r}). Save or fetch it again.") from error
