"""Writes the images that a model answers with."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from glassnet.compute import Array
from glassnet.errors import InputError
from glassnet.model import folders
from glassnet.model.model import Model


def write_images(model: Model, images: Array, ids: Sequence[Any], out: Path) -> None:
    """As one .npy in the stored units, or else as a folder of PNG files, none of which may exist yet."""
    if out.suffix.lower() == ".npy":
        content = io.BytesIO()
        np.save(content, images)
        folders.write_output(out, content.getvalue())
        return
    if out.is_file() or (out.suffix and not out.is_dir()):
        raise InputError(f"This model answers with images, so --out is a folder or a .npy file, and not {out}.")
    if images.shape[3:] not in ((), (1,), (3,)):
        raise InputError(f"Images of shape {images.shape[1:]} cannot be saved as PNG files. Give --out FILE.npy.")
    paths = [out / f"{name}.png" for name in _names(ids)]
    if taken := next((path for path in paths if path.exists()), None):
        raise InputError(f"{taken} already exists, and would be lost. Give --out a new folder.")
    black, white = model.encoder.pixel_range
    white = model.schema.white or white
    out.mkdir(parents=True, exist_ok=True)
    for path, image in zip(paths, images[..., 0] if images.shape[3:] == (1,) else images, strict=True):
        Image.fromarray(np.rint(255 * np.clip((image - black) / (white - black), 0, 1)).astype(np.uint8)).save(path)


def _names(ids: Sequence[Any]) -> list[str]:
    """Those of the input files, if they all differ. Otherwise numbers from 1."""
    stems = [Path(each).stem for each in ids if isinstance(each, str)]
    if len({stem.casefold() for stem in stems}) == len(ids):
        return stems
    return [str(number).zfill(len(str(len(ids)))) for number in range(1, len(ids) + 1)]
