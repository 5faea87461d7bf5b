"""Decoding: any image file becomes the upright 8-bit RGB picture that a viewer would show."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageFile, ImageOps

pillow_heif.register_heif_opener()

Picture = Path | Image.Image

FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF", "PPM")
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"),
    *(".avif", ".heic", ".heif", ".ppm", ".pgm"),
    *(".jp2", ".jxl", ".tga", ".psd", ".exr", ".dcm", ".cr3"),  # unsupported: to be reported, not passed over
)
MAX_PIXELS = 250_000_000
# Pillow's own guard is process-wide, and its default refuses a 200-megapixel photo.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


class Unreadable(Exception):
    """One image cannot be used; the message is the reason."""


def is_image(path: Path) -> bool:
    """Whether the file is named like an image, or starts like one."""
    if path.suffix.lower() in SUFFIXES:
        return True
    try:
        Image.open(path, formats=FORMATS).close()
    except Exception:
        return False
    return True


def digest(picture: Picture) -> bytes:
    """A hash of the content, which orders images and keys the cache."""
    try:
        if isinstance(picture, Path):
            with picture.open("rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
        shown = _shown(picture)
    except OSError as error:
        raise Unreadable(error.strerror or str(error)) from error
    return hashlib.sha256(repr(shown.size).encode() + shown.tobytes()).digest()


def decode(picture: Picture, side: int) -> Image.Image:
    """Decode it, at a reduced size where the format allows, with neither side reduced below `side`."""
    if not isinstance(picture, Path):
        return _shown(picture)
    try:
        # Given a name, Pillow maps an uncompressed TIFF into memory, and scrambles it if it is stored rotated.
        with picture.open("rb") as file, Image.open(file, formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if image.format in ("JPEG", "MPO"):  # for HEIC, this would take the embedded thumbnail
                image.draft("RGB", (side, side))
            return _shown(image)
    except Image.DecompressionBombError as error:
        raise Unreadable(f"more than {MAX_PIXELS:,} pixels") from error
    except Image.UnidentifiedImageError as error:
        raise Unreadable("not an image in a supported format") from error
    except Exception as error:  # decoders raise many types on damaged files
        raise Unreadable(str(error) or type(error).__name__) from error


@contextmanager
def strict_decoding() -> Iterator[None]:
    """Many notebooks tell Pillow to accept truncated files, and such half images would stay in the cache."""
    lenient, ImageFile.LOAD_TRUNCATED_IMAGES = ImageFile.LOAD_TRUNCATED_IMAGES, False
    try:
        yield
    finally:
        ImageFile.LOAD_TRUNCATED_IMAGES = lenient


def _shown(image: Image.Image) -> Image.Image:
    image = image.copy()
    with suppress(Exception):  # the pixels are turned before any damaged EXIF tag is rewritten
        ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        image = _eight_bit(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _eight_bit(image: Image.Image) -> Image.Image:
    """Scale deep greyscale by the smallest usual range that holds it; Pillow would clip it to white."""
    values = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0).clip(min=0)
    peak = float(values.max())
    # Floats from 0 to 1 often overshoot a little.
    white = 1 if peak < 2 else next((top for top in (2**8 - 1, 2**12 - 1, 2**16 - 1) if peak <= top), peak)
    values[values == image.info.get("transparency")] = white
    return Image.fromarray((values * (255 / white)).round().clip(max=255).astype(np.uint8))
