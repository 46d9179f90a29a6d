"""Opens an image file as people see it: upright and opaque."""

import io
import warnings
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from glassnet.data.magic_bytes import describe_wrong_file
from glassnet.errors import InputError

MOST_PIXELS = 120_000_000
MOST_FILE_BYTES = 1 << 30
# Pillow knows more formats, but some start other programs, and trying them all on a stray file is slow.
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "AVIF")


def open_picture(source: Path | str | bytes, name: str = "", least_side: int = 0) -> Image.Image:
    """One image by itself, of mode L or RGB. Given `least_side`, a large JPEG may come smaller, which is quicker."""
    with no_size_warning():
        return in_8_bits(decode_picture(source, name, least_side))


def as_source(picture: Image.Image | Path | str) -> str | bytes:
    """A path, or the content of a file that holds this Pillow image."""
    if not isinstance(picture, Image.Image):
        return str(picture)
    upright_and_opaque(picture).save(content := io.BytesIO(), "TIFF", compression="raw")
    return content.getvalue()


def no_size_warning() -> AbstractContextManager:
    """Silences Pillow's warning about large images. `decode_picture` has a limit of its own."""
    return warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning)


def decode_picture(source: Path | str | bytes, name: str = "", least_side: int = 0) -> Image.Image:
    """Like `open_picture`, but grey of more than 8 bits keeps its values, in mode I or F."""
    name = name or ("The image" if isinstance(source, bytes) else str(source))
    if not isinstance(source, bytes):
        with open(source, "rb", buffering=0) as file:  # noqa: PTH123 (a Path costs a tenth of a small image's time)
            if file.seek(0, io.SEEK_END) > MOST_FILE_BYTES:
                raise InputError(f"{name} is larger than the limit for an image, {MOST_FILE_BYTES:,} bytes.")
            file.seek(0)
            source = file.read()
    try:
        image = Image.open(io.BytesIO(source), formats=FORMATS)
        if image.width * image.height > MOST_PIXELS:
            raise Image.DecompressionBombError
        if least_side:
            image.draft(None, (least_side, least_side))
        image.load()
        return upright_and_opaque(image)
    except Image.DecompressionBombError as error:
        raise InputError(f"{name} has more than the limit of {MOST_PIXELS:,} pixels. Scale it down.") from error
    except UnidentifiedImageError as error:
        found = describe_wrong_file(source[:300]) or f"not an image of a known format ({', '.join(FORMATS)})"
        raise InputError(f"{name} is {found}.") from error
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise InputError(f"{name} is cut short or damaged ({error}).") from error


def upright_and_opaque(image: Image.Image) -> Image.Image:
    """The image in mode L, RGB, I or F, turned as its EXIF data says, and with any transparency laid on paper."""
    if image.info and image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode == "F":
        return Image.fromarray(np.nan_to_num(np.asarray(image)))
    if image.mode.startswith("I"):
        return Image.fromarray(np.asarray(image, np.int32))
    if image.has_transparency_data:
        image = _on_paper(image.convert("RGBA"))
    return image if image.mode in ("L", "RGB") else image.convert("L" if image.mode == "1" else "RGB")


def in_8_bits(image: Image.Image) -> Image.Image:
    """Scales mode I or F by a range guessed from this image alone, so it does not suit images that are compared."""
    if image.mode in ("L", "RGB"):
        return image
    values = np.asarray(image, np.float32)
    usual_tops = (1, 255) if image.mode == "F" else (255, 65535)
    top = next((top for top in usual_tops if values.max() <= top), values.max())
    return Image.fromarray((values * (255 / top)).clip(0, 255).round().astype(np.uint8))


def _on_paper(image: Image.Image) -> Image.Image:
    """Lays a transparent image on white, or on black if all that is drawn is too light to show on white."""
    alpha = image.getchannel("A")
    counts = image.convert("L").histogram(alpha.point(lambda value: 255 if value > 32 else 0))
    paper = Image.new("RGB", image.size, "black" if sum(counts) and not sum(counts[:200]) else "white")
    paper.paste(image, mask=alpha)
    return paper
