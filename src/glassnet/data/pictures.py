"""Opens an image file as people see it: upright, opaque, and with 8 bits of grey or of each colour."""

import io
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
    """An image of mode L or RGB. Given `least_side`, a large JPEG may come smaller, which is much quicker."""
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
        return as_seen(image)
    except Image.DecompressionBombError as error:
        raise InputError(f"{name} has more than the limit of {MOST_PIXELS:,} pixels. Scale it down.") from error
    except UnidentifiedImageError as error:
        found = describe_wrong_file(source[:300]) or f"not an image of a known format ({', '.join(FORMATS)})"
        raise InputError(f"{name} is {found}.") from error
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise InputError(f"{name} is cut short or damaged ({error}).") from error


def as_seen(image: Image.Image) -> Image.Image:
    if image.info and image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode[0] in "IF":
        values = np.nan_to_num(np.asarray(image, np.float32))
        usual_tops = (1, 255) if image.mode == "F" else (255, 65535)
        top = next((top for top in usual_tops if values.max() <= top), values.max())
        return Image.fromarray((values * (255 / top)).clip(0, 255).round().astype(np.uint8))
    if image.has_transparency_data:
        image = _on_paper(image.convert("RGBA"))
    return image if image.mode in ("L", "RGB") else image.convert("L" if image.mode == "1" else "RGB")


def _on_paper(image: Image.Image) -> Image.Image:
    """The paper is white, unless all that is drawn is so light that it would not show."""
    alpha = image.getchannel("A")
    counts = image.convert("L").histogram(alpha.point(lambda value: 255 if value > 32 else 0))
    paper = Image.new("RGB", image.size, "black" if sum(counts) and not sum(counts[:200]) else "white")
    paper.paste(image, mask=alpha)
    return paper
