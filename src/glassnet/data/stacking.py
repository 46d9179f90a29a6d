"""Many pictures as one array on one scale, resized as they are read."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from glassnet.compute import Array, thread_count
from glassnet.data.mapped import MappedImages
from glassnet.data.pictures import decode_picture, in_8_bits, no_size_warning, open_picture
from glassnet.data.samples import MOST_BYTES, PHOTO_SIDE, Request, are_photos
from glassnet.display import counted
from glassnet.errors import InputError

LONGEST_SIDE = 64  # Unless the user asks for another size.
MOST_UNREADABLE = 0.1  # The share of training pictures that may be left out.
_LOOKED_AT, _CHUNK = 40, 1000
_CHUNK_PIXELS = 1 << 21
_COPIED_BYTES = 200 << 20  # More images than this stay in their chunks, and a split is only a list of their numbers.
_DRAFT_MARGIN = 1.4  # A JPEG is decoded at no less than this many times the size to which it is resized.
_LONGEST = 4  # Times its middle. The rest of a panorama is cut off before the resizing, and not after it.
_LARGE_FILE = 10_000  # Bytes.
_WHITES = {"L": 255.0, "RGB": 255.0, "I": 65535.0, "F": 1.0}  # By Pillow's mode, with the deepest last.

Source = str | bytes  # A path, or a file's content.


class _Form(NamedTuple):
    """What each picture is to become."""

    size: tuple[int, ...]
    channels: int
    keeps_depth: bool
    crop: float


class _Chunk(NamedTuple):
    images: Array  # (count, height, width, channels)
    white: float
    faults: dict[int, str]  # What is wrong with each source that gave no image.


def stack_pictures(sources: Sequence[Source], request: Request) -> tuple[Array, Array, float]:
    """The images, which sources they came from, and the value of white. They are grey unless some are in colour.

    All are on one scale: that of the model's training images, or else that of the deepest files among these.
    """
    if request.schema is not None and len(request.shape) not in (2, 3):
        raise InputError("These are images, but the model learnt from rows of numbers.")
    some = sources[:: math.ceil(len(sources) / _LOOKED_AT)]
    request.choose_size(lambda: _are_photos(some))
    size = request.shape[:2] or request.options.size or _common_size(some)
    channels = math.prod(request.shape[2:]) if request.shape else 0  # With 0, the pictures decide.
    if channels not in (0, 1, 3):
        raise InputError(f"The model learnt images of {channels} channels, and image files give 1 or 3.")
    _check_room(len(sources), size[0] * size[1] * (channels or 3))
    keeps_depth = request.read_version > 2
    with no_size_warning():
        chunks = _decode_all(sources, some, _Form(size, channels, keeps_depth, request.crop))
    faults = {number: fault for chunk in chunks for number, fault in chunk.faults.items()}
    if faults:
        _allow_unreadable(list(faults.values()), len(sources), request)
    white = (request.schema and request.schema.white) or _deepest(chunk.white for chunk in chunks)
    channels = channels or max(chunk.images.shape[3] for chunk in chunks)
    blocks = [_rescaled(chunk.images, chunk.white, white) for chunk in chunks]
    _check_room(len(sources), size[0] * size[1] * channels * max(block.itemsize for block in blocks))
    blocks = [np.broadcast_to(block, (len(block), *size, channels)) for block in blocks]
    is_large = sum(block.nbytes for block in blocks) > _COPIED_BYTES
    images: Any = MappedImages(blocks) if is_large else np.concatenate(blocks)
    shape = request.shape or (size if channels == 1 else (*size, channels))
    return images.reshape(-1, *shape), np.delete(np.arange(len(sources)), list(faults)), white


def _deepest(whites: Iterable[float]) -> float:
    return max(whites, key=list(_WHITES.values()).index, default=_WHITES["L"])


def _rescaled(images: Array, old_white: float, white: float) -> Array:
    return images if old_white == white else images.astype(np.float32) * white / old_white


def _check_room(count: int, bytes_each: int) -> None:
    if count * bytes_each > MOST_BYTES:
        raise InputError(f"{count:,} images are over the limit of {MOST_BYTES:,} bytes. Lower --image-size.")


def _allow_unreadable(faults: list[str], count: int, request: Request) -> None:
    """Training and scoring may skip a few unreadable images, with a note. Prediction may skip none."""
    if not request.needs_labels or len(faults) > max(1, MOST_UNREADABLE * count) or count < 2:
        raise InputError(f"{counted(len(faults), 'image')} cannot be read. {faults[0]}")
    request.notes.append(f"Left out {counted(len(faults), 'unreadable image')}. {' '.join(faults[:3])}")


def _are_photos(sources: Sequence[Source]) -> bool:
    """Whether most of the pictures are large, and some are in colour."""
    large, has_colour = [], False
    for source in sources:
        with suppress(InputError, OSError):
            picture = open_picture(source, least_side=PHOTO_SIDE)
            large.append(are_photos((picture.height, picture.width, 3)))
            has_colour = has_colour or bool(np.ptp(np.atleast_3d(np.asarray(picture)), axis=2).any())
    return has_colour and 2 * sum(large) > len(large)


def _common_size(sources: Sequence[Source]) -> tuple[int, ...]:
    """The size that most of the pictures have, or else the median, and no longer than `LONGEST_SIDE`."""
    sizes = []
    for source in sources:
        with suppress(InputError, OSError):
            sizes.append(open_picture(source, least_side=4 * LONGEST_SIDE).size[::-1])
    size, count = Counter(sizes or [(2, 2)]).most_common(1)[0]
    sides = np.array(size if 2 * count > len(sizes) else np.median(sizes, axis=0))
    return tuple(max(2, round(side)) for side in (sides * min(1, LONGEST_SIDE / sides.max())).tolist())


def _decode_all(sources: Sequence[Source], some: Sequence[Source], form: _Form) -> list[_Chunk]:
    """Large files are decoded on threads, as Pillow releases the GIL. A small file's time goes in Python itself."""
    usual = statistics.median(map(_byte_count, some))
    step = min(_CHUNK, 1 + _CHUNK_PIXELS // math.prod(form.size), math.ceil(len(sources) / thread_count()))
    starts = range(0, len(sources), step)
    groups = [sources[start : start + step] for start in starts]
    decode = partial(_decode, form=form)
    if usual >= _LARGE_FILE:
        with ThreadPoolExecutor(thread_count()) as pool:
            return list(pool.map(decode, groups, starts))
    return list(map(decode, groups, starts))


def _byte_count(source: Source) -> int:
    with suppress(OSError):  # A file that is missing is reported when it is decoded.
        return len(source) if isinstance(source, bytes) else Path(source).stat().st_size
    return 0


def _decode(sources: Sequence[Source], start: int, form: _Form) -> _Chunk:
    size, channels, keeps_depth, crop = form
    least_side = round(_DRAFT_MARGIN * max(size) / crop) if crop else 2 * max(size)
    pictures, whites, faults = [], [], {}
    for number, source in enumerate(sources, start):
        try:
            name = f"The image in row {number + 1}" if isinstance(source, bytes) else source
            picture = decode_picture(source, name, least_side)
            picture = picture if keeps_depth else in_8_bits(picture)
            pictures.append(fitted(picture, size, crop))
            whites.append(_WHITES[picture.mode])
        except InputError as error:
            faults[number] = str(error)
        except OSError as error:
            faults[number] = f"{name}: {error.strerror or error}."
    mode = "L" if channels == 1 or all(each.mode != "RGB" for each in pictures) else "RGB"
    white = _deepest(set(whites))
    if white == _WHITES["L"]:
        column = Image.new(mode, (size[1], size[0] * len(pictures)))  # One conversion to NumPy costs less than many.
        for number, picture in enumerate(pictures):
            column.paste(picture, (0, size[0] * number))
        images = np.asarray(column).reshape(len(pictures), *size, len(mode))
    else:
        images = np.empty((len(pictures), *size, len(mode)), np.float32)
        for image, picture, own_white in zip(images, pictures, whites, strict=True):
            values = np.atleast_3d(np.asarray(picture.convert("F") if mode == "L" else picture))
            image[...] = _rescaled(values, own_white, white)
    return _Chunk(images[..., :1] if (images == images[..., :1]).all() else images, white, faults)


def fitted(picture: Image.Image, size: tuple[int, ...], crop: float = 0.0) -> Image.Image:
    """The picture at (height, width). With no `crop` it is stretched, so that nothing is cut off."""
    wanted = size[1], size[0]
    if not crop:
        return picture if picture.size == wanted else picture.resize(wanted, Image.Resampling.BILINEAR, reducing_gap=3)
    # Resized and then cropped, in whole pixels, as the pretrained networks' own preprocessing does it.
    covered = [round(side / crop) for side in wanted]
    new, old = max(zip(covered, picture.size, strict=True), key=lambda pair: pair[0] / pair[1])
    picture = _middle(picture, [math.ceil(_LONGEST * side * old / new) for side in covered])
    width, height = (side * new // old for side in picture.size)
    return _middle(picture.resize((width, height), Image.Resampling.BICUBIC), wanted)


def _middle(picture: Image.Image, most: Sequence[int]) -> Image.Image:
    width, height = map(min, picture.size, most)
    left, top = (picture.width - width) // 2, (picture.height - height) // 2
    return picture if (width, height) == picture.size else picture.crop((left, top, left + width, top + height))


def resized(images: Array, size: tuple[int, ...], crop: float = 0.0) -> Array:
    """`fitted` for an array of images, of any type."""
    shape, dtype = (len(images), *size, *images.shape[3:]), np.uint8 if images.dtype == np.uint8 else np.float32
    _check_room(len(images), math.prod(shape[1:]) * np.dtype(dtype).itemsize)
    result = np.empty(shape, dtype)
    for old, new in zip(images, result, strict=True):
        for channel in np.ndindex(images.shape[3:]):
            new[..., *channel] = fitted(Image.fromarray(old[..., *channel].astype(dtype)), size, crop)
    return result
