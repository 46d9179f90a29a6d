"""Pretrained models from Hugging Face or a local folder, rebuilt from glassnet's own layers.

To add an architecture, write a module with `build(source) -> Model`, and put that in `ARCHITECTURES`.
"""

from collections.abc import Callable
from os import PathLike

from glassnet.errors import InputError
from glassnet.interop.pretrained import gpt2
from glassnet.interop.pretrained.source import Source
from glassnet.model.model import Model

ARCHITECTURES: dict[str, Callable[[Source], Model]] = {"gpt2": gpt2.build}  # By the model_type in config.json.


def from_pretrained(name: str | PathLike) -> Model:
    """`name` is a folder, or a model on Hugging Face, such as "distilbert/distilgpt2"."""
    source = Source(name)
    architecture = str(source.config.get("model_type", "unnamed"))
    if architecture not in ARCHITECTURES:
        raise InputError(
            f"{name} has the architecture {architecture!r}, and glassnet imports only {', '.join(ARCHITECTURES)}. "
            "Choose a model such as distilbert/distilgpt2 or openai-community/gpt2."
        )
    try:
        return ARCHITECTURES[architecture](source)
    except (KeyError, TypeError) as error:
        raise InputError(f"{name} is not a whole {architecture} model ({error!r}). Save or fetch it again.") from error
