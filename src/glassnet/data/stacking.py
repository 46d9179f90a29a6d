"""Many pictures as one array of bytes, resized as they are read."""

import os
import statistics
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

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


def stack_pictures(sources: Sequence[Source], request: Request) -> tuple[Array, Array]:
    """The images, and which sources they came from. They are grey unless some are in colour."""
    if request.schema is not None and len(request.shape) not in (2, 3):
        raise InputError("These are images, but the model learnt from rows of numbers.")
    some = sources[:: -(-len(sources) // _LOOKED_AT)]
    size = request.shape[:2] or request.reading.size or _common_size(some)
    channels = (*request.shape, 1)[2] if request.shape else 0
    if channels not in (0, 1, 3):
        raise InputError(f"The model learnt images of {channels} channels, and image files give 1 or 3.")
    if len(sources) * size[0] * size[1] * (channels or 3) > MOST_BYTES:
        raise InputError(f"{len(sources):,} images are over the limit of {MOST_BYTES:,} bytes. Lower --image-size.")
    chunks = _in_chunks(sources, some, size, channels)
    faults = {start + number: fault for start, (_, own) in chunks.items() for number, fault in own.items()}
    if faults and (
        not request.needs_labels or len(faults) > max(1, MOST_UNREADABLE * len(sources)) or len(sources) < 2
    ):
        raise InputError(f"{counted(len(faults), 'image')} cannot be read. {next(iter(faults.values()))}")
    if faults:
        request.notes.append(f"Left out {counted(len(faults), 'unreadable image')}. {' '.join([*faults.values()][:3])}")
    depth = channels or max(images.shape[3] for images, _ in chunks.values())
    images = np.concatenate([np.broadcast_to(each, (len(each), *size, depth)) for each, _ in chunks.values()])
    shape = request.shape or (size if depth == 1 else (*size, depth))
    return images.reshape(-1, *shape), np.delete(np.arange(len(sources)), list(faults))


def _common_size(sources: Sequence[Source]) -> tuple[int, ...]:
    """The size that most have, or else the median, and no longer than `LONGEST_SIDE`."""
    sizes = []
    for source in sources:
        with suppress(InputError, OSError):
            sizes.append(open_picture(source, least_side=4 * LONGEST_SIDE).size[::-1])
    size, count = Counter(sizes or [(2, 2)]).most_common(1)[0]
    sides = np.array(size if 2 * count > len(sizes) else np.median(sizes, axis=0))
    return tuple(max(2, round(side)) for side in (sides * min(1, LONGEST_SIDE / sides.max())).tolist())


def _in_chunks(
    sources: Sequence[Source], some: Sequence[Source], size: tuple[int, ...], channels: int
) -> dict[int, tuple[Array, dict[int, str]]]:
    """Pillow lets other threads run while it decodes, but a small file's time goes in Python, which takes processes."""
    usual = statistics.median(len(each) if isinstance(each, bytes) else os.lstat(each).st_size for each in some)
    step = min(_CHUNK, 1 + _CHUNK_PIXELS // (size[0] * size[1]), -(-len(sources) // thread_count()))
    jobs = {start: (sources[start : start + step], start, size, channels) for start in range(0, len(sources), step)}
    if len(jobs) == 1 or (usual < _LARGE_FILE and len(sources) < _MANY_FILES):
        return {start: _decode(*job) for start, job in jobs.items()}
    from joblib.externals.loky import ProcessPoolExecutor  # Unlike Python's own, it needs no __main__ guard.

    waiting = iter(jobs)
    found: dict[int, tuple[Array, dict[int, str]]] = {}

    def work(is_here: bool) -> None:
        for start in waiting:
            found[start] = _decode(*jobs[start]) if is_here else processes.submit(_decode, *jobs[start]).result()

    with (
        ProcessPoolExecutor(max(1, thread_count() - 1)) as processes,
        ThreadPoolExecutor(2 * thread_count()) as threads,
    ):
        # Two threads feed each process, so that it never waits for this one.
        helpers = [usual >= _LARGE_FILE] * ((thread_count() - 1) * (1 if usual >= _LARGE_FILE else 2))
        list(threads.map(work, [True, *helpers]))
    return dict(sorted(found.items()))


def _decode(
    sources: Sequence[Source], start: int, size: tuple[int, ...], channels: int
) -> tuple[Array, dict[int, str]]:
    pictures, faults = [], {}
    for number, source in enumerate(sources):
        try:
            name = f"The image in row {start + number + 1}" if isinstance(source, bytes) else source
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
    if np.prod(shape, dtype=float) * np.dtype(dtype).itemsize > MOST_BYTES:
        raise InputError(f"{len(images):,} images are over the limit of {MOST_BYTES:,} bytes. Lower --image-size.")
    result = np.empty(shape, dtype)
    for old, new in zip(images, result, strict=True):
        for channel in np.ndindex(images.shape[3:]):
            new[..., *channel] = fitted(Image.fromarray(old[..., *channel].astype(dtype)), size)
    return result
