"""Many pictures as one array of bytes, resized as they are read."""

import math
import os
import statistics
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import numpy as np
from PIL import Image

from glassnet.compute import Array, thread_count
from glassnet.data.pictures import open_picture
from glassnet.data.samples import MOST_BYTES, Request, counted
from glassnet.errors import InputError

LONGEST_SIDE = 64  # Unless the user asks for another size.
MOST_UNREADABLE = 0.1  # The share of training pictures that may be left out.
_LOOKED_AT, _CHUNK = 40, 1000
_CHUNK_PIXELS = 1 << 24
_LARGE_FILE, _MANY_FILES = 10_000, 15_000

Source = str | bytes  # A path, or a file's content.
Chunk = tuple[Array, dict[int, str]]  # Images, and what is wrong with each source that gave none.


def stack_pictures(sources: Sequence[Source], request: Request) -> tuple[Array, Array]:
    """The images, and which sources they came from. They are grey unless some are in colour."""
    if request.schema is not None and len(request.shape) not in (2, 3):
        raise InputError("These are images, but the model learnt from rows of numbers.")
    some = sources[:: math.ceil(len(sources) / _LOOKED_AT)]
    size = request.shape[:2] or request.reading.size or _common_size(some)
    channels = math.prod(request.shape[2:]) if request.shape else 0  # With 0, the pictures decide.
    if channels not in (0, 1, 3):
        raise InputError(f"The model learnt images of {channels} channels, and image files give 1 or 3.")
    _check_room(len(sources), size[0] * size[1] * (channels or 3))
    chunks = _decode_all(sources, some, size, channels)
    faults = {number: fault for _, own in chunks for number, fault in own.items()}
    if faults:
        _excuse(list(faults.values()), len(sources), request)
    depth = channels or max(images.shape[3] for images, _ in chunks)
    images = np.concatenate([np.broadcast_to(each, (len(each), *size, depth)) for each, _ in chunks])
    shape = request.shape or (size if depth == 1 else (*size, depth))
    return images.reshape(-1, *shape), np.delete(np.arange(len(sources)), list(faults))


def _check_room(count: int, bytes_each: int) -> None:
    if count * bytes_each > MOST_BYTES:
        raise InputError(f"{count:,} images are over the limit of {MOST_BYTES:,} bytes. Lower --image-size.")


def _excuse(faults: list[str], count: int, request: Request) -> None:
    """A few images that are to be learnt or scored may be unreadable, but none that is to be answered."""
    if not request.needs_labels or len(faults) > max(1, MOST_UNREADABLE * count) or count < 2:
        raise InputError(f"{counted(len(faults), 'image')} cannot be read. {faults[0]}")
    request.notes.append(f"Left out {counted(len(faults), 'unreadable image')}. {' '.join(faults[:3])}")


def _common_size(sources: Sequence[Source]) -> tuple[int, ...]:
    """The size that most have, or else the median, and no longer than `LONGEST_SIDE`."""
    sizes = []
    for source in sources:
        with suppress(InputError, OSError):
            sizes.append(open_picture(source, least_side=4 * LONGEST_SIDE).size[::-1])
    size, count = Counter(sizes or [(2, 2)]).most_common(1)[0]
    sides = np.array(size if 2 * count > len(sizes) else np.median(sizes, axis=0))
    return tuple(max(2, round(side)) for side in (sides * min(1, LONGEST_SIDE / sides.max())).tolist())


def _decode_all(sources: Sequence[Source], some: Sequence[Source], size: tuple[int, ...], channels: int) -> list[Chunk]:
    """Pillow lets other threads run while it decodes, but a small file's time goes in Python, which takes processes."""
    usual = statistics.median(len(each) if isinstance(each, bytes) else os.lstat(each).st_size for each in some)
    step = min(_CHUNK, 1 + _CHUNK_PIXELS // (size[0] * size[1]), math.ceil(len(sources) / thread_count()))
    starts = range(0, len(sources), step)
    groups = [sources[start : start + step] for start in starts]
    decode = partial(_decode, size=size, channels=channels)
    if usual >= _LARGE_FILE:
        with ThreadPoolExecutor(thread_count()) as pool:
            return list(pool.map(decode, groups, starts))
    if len(sources) >= _MANY_FILES and thread_count() > 1:
        from joblib.externals.loky import ProcessPoolExecutor  # Unlike Python's own, it needs no __main__ guard.

        with ProcessPoolExecutor(thread_count()) as pool:
            return list(pool.map(decode, groups, starts))
    return list(map(decode, groups, starts))


def _decode(sources: Sequence[Source], start: int, size: tuple[int, ...], channels: int) -> Chunk:
    pictures, faults = [], {}
    for number, source in enumerate(sources, start):
        try:
            name = f"The image in row {number + 1}" if isinstance(source, bytes) else source
            pictures.append(fitted(open_picture(source, name, least_side=2 * max(size)), size))
        except (InputError, OSError) as error:
            faults[number] = str(error)
    mode = "L" if channels == 1 or all(each.mode == "L" for each in pictures) else "RGB"
    column = Image.new(mode, (size[1], size[0] * len(pictures)))  # One conversion to NumPy costs less than many.
    for number, picture in enumerate(pictures):
        column.paste(picture, (0, size[0] * number))
    images = np.asarray(column).reshape(len(pictures), *size, len(mode))
    return images[..., :1] if (images == images[..., :1]).all() else images, faults


def fitted(picture: Image.Image, size: tuple[int, ...]) -> Image.Image:
    """Stretched to (height, width), so that nothing is cut off."""
    wanted = size[1], size[0]
    return picture if picture.size == wanted else picture.resize(wanted, Image.Resampling.BILINEAR, reducing_gap=3)


def resized(images: Array, size: tuple[int, ...]) -> Array:
    """The same for images that are already an array, of any type."""
    shape, dtype = (len(images), *size, *images.shape[3:]), np.uint8 if images.dtype == np.uint8 else np.float32
    _check_room(len(images), math.prod(shape[1:]) * np.dtype(dtype).itemsize)
    result = np.empty(shape, dtype)
    for old, new in zip(images, result, strict=True):
        for channel in np.ndindex(images.shape[3:]):
            new[..., *channel] = fitted(Image.fromarray(old[..., *channel].astype(dtype)), size)
    return result
