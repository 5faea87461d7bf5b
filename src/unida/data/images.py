"""Decoding: any picture becomes the RGB image that a viewer would show."""

import hashlib
import io
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import groupby
from typing import IO, Any, TypeVar

import numpy as np
import pi_heif
from PIL import ExifTags, Image, ImageFile
from PIL.TiffImagePlugin import TiffImageFile

from unida.data.appearance import eight_bit, is_blank, shown
from unida.data.archives import File, stamp
from unida.data.pictures import Box, Corners, Photo, Picture, file_of

__all__ = ["Picture", "Unreadable", "as_file", "decode", "decode_all", "digest", "is_blank", "is_image", "measure"]

pi_heif.register_heif_opener()

T = TypeVar("T")

FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "HEIF", "PPM")
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"),
    *(".avif", ".heic", ".heif", ".ppm", ".pgm"),
    *(".jp2", ".jxl", ".tga", ".psd", ".exr", ".dcm", ".cr3"),  # unsupported: to be reported, not passed over
)
MAX_PIXELS = 250_000_000
# Pillow's own guard is process-wide, and its default refuses a 200-megapixel photo.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
AHEAD = 64  # files that are decoded before they are asked for


class Unreadable(Exception):
    """One image cannot be used; the message is the reason."""


def is_image(file: File | bytes) -> bool:
    """Whether the file is named like an image, or starts like one."""
    if not isinstance(file, bytes) and file.suffix.lower() in SUFFIXES:
        return True
    try:
        with _stream(file) as stream:
            _open(stream)
    except Exception:
        return False
    return True


def digest(picture: Picture) -> bytes:
    """A hash of the content, which orders images and keys the cache."""
    with _reasons():
        if isinstance(picture, Box):
            photo = _remembered_digest(picture.photo, _stamp(picture.photo))
            return hashlib.sha256(photo + repr(picture.corners).encode()).digest()
        if isinstance(picture, Image.Image):
            image = decode(picture, None)
            return hashlib.sha256(repr(image.size).encode() + image.tobytes()).digest()
        with _stream(picture) as stream:
            return hashlib.file_digest(stream, "sha256").digest()


def decode(picture: Picture, side: int | None) -> Image.Image:
    """Decode it, at a reduced size where the format allows, with neither side reduced below `side`.

    A box is cut from the photo at its full size, so that its pixels do not depend on the other boxes.
    """
    with _reasons():
        if isinstance(picture, Box):
            return _cut(_remembered_photo(picture.photo, _stamp(picture.photo)), picture.corners)
        if isinstance(picture, Image.Image):
            return shown(picture.copy())
        # Given a name, Pillow maps an uncompressed TIFF into memory, and scrambles it if it is stored rotated.
        with _stream(picture) as stream:
            image = _open(stream)
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if side and image.format in ("JPEG", "MPO"):  # for HEIC, this would take the embedded thumbnail
                image.draft("RGB", (side, side))
            return shown(_from_deep_colour(image, stream))


def decode_all(
    pictures: Iterable[Picture], side: int, finish: Callable[[Image.Image], T], threads: int | None = None
) -> Iterator[T | Unreadable]:
    """`finish(decode(picture, side))` of each, in order, ahead in threads. Neighbouring boxes share one decoding."""

    def attempt(work: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return work(*arguments)
        except Unreadable as error:
            return error

    def decoded(group: list[Any]) -> list[T | Unreadable]:
        if not isinstance(group[0], Box):
            images: Iterable[Any] = (attempt(decode, picture, side) for picture in group)
        elif isinstance(photo := attempt(decode, group[0].photo, None), Unreadable):
            images = [photo] * len(group)
        else:
            images = (attempt(_cut, photo, box.corners) for box in group)
        return [image if isinstance(image, Unreadable) else finish(image) for image in images]

    pool = ThreadPoolExecutor(threads or min(16, os.cpu_count() or 1))
    started: deque[tuple[Future[list[T | Unreadable]], int]] = deque()
    try:
        for _, neighbours in groupby(pictures, lambda each: each.photo if isinstance(each, Box) else object()):
            started.append((pool.submit(decoded, group := list(neighbours)), len(group)))
            while len(started) > AHEAD or sum(count for _, count in started) > 16 * AHEAD:
                yield from started.popleft()[0].result()
        while started:
            yield from started.popleft()[0].result()
    finally:
        pool.shutdown(cancel_futures=True)


def measure(picture: Any) -> tuple[tuple[int, int], int]:
    """A photo's upright size and its EXIF orientation, from its header."""
    if isinstance(picture, Image.Image):
        return decode(picture, None).size, 1
    with _reasons(), _stream(picture) as stream:
        image, orientation = _open(stream), 1
        with suppress(Exception):  # PNG's own method would decode the pixels
            orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
        turned = orientation in (5, 6, 7, 8) and image.format != "TIFF"  # whose size Pillow has turned
        return (image.height, image.width) if turned else image.size, orientation


def as_file(picture: Picture) -> tuple[str, bytes]:
    """An extension and the bytes for a file of it: its own, or for a box a PNG."""
    with _reasons():
        if isinstance(picture, Box | Image.Image):
            decode(picture, None).save(png := io.BytesIO(), "PNG", compress_level=1)
            return ".png", png.getvalue()
        with _stream(picture) as stream:
            kind = str(_open(stream).format).lower()
            stream.seek(0)
            return {"jpeg": ".jpg", "mpo": ".jpg", "heif": ".heic"}.get(kind, f".{kind}"), stream.read()


@contextmanager
def strict_decoding() -> Iterator[None]:
    """Many notebooks tell Pillow to accept truncated files, and such half images would stay in the cache."""
    lenient, ImageFile.LOAD_TRUNCATED_IMAGES = ImageFile.LOAD_TRUNCATED_IMAGES, False
    try:
        yield
    finally:
        ImageFile.LOAD_TRUNCATED_IMAGES = lenient


@contextmanager
def _reasons() -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError as error:
        raise Unreadable(f"more than {MAX_PIXELS:,} pixels") from error
    except Image.UnidentifiedImageError as error:
        raise Unreadable("not an image in a supported format") from error
    except Exception as error:  # decoders raise many types on damaged files
        raise Unreadable(getattr(error, "strerror", None) or str(error) or type(error).__name__) from error


def _open(stream: IO[bytes]) -> ImageFile.ImageFile:
    """Most camera RAW files are TIFFs, of which Pillow would read only the preview."""
    stream.seek(0)
    canon = stream.read(12)[8:] == b"CR\2\0"
    image = Image.open(stream, formats=FORMATS)
    if isinstance(image, TiffImageFile):
        tags = image.tag_v2
        if canon or ExifTags.Base.DNGVersion in tags or tags.get(ExifTags.Base.NewSubfileType, 0) & 1:  # "reduced"
            raise Unreadable("camera RAW, or another TIFF that starts with a preview")
    return image


def _stream(picture: Photo | bytes) -> Any:
    return io.BytesIO(picture) if isinstance(picture, bytes) else picture.open("rb")


def _stamp(photo: Photo) -> object:
    file = file_of(photo)
    return file and stamp(file)


@lru_cache(64)
def _remembered_digest(photo: Photo, _: object) -> bytes:
    return digest(photo)


@lru_cache(2)
def _remembered_photo(photo: Photo, _: object) -> Image.Image:
    return decode(photo, None)


def _cut(photo: Image.Image, corners: Corners) -> Image.Image:
    xmin, ymin, xmax, ymax = corners
    xmin, ymin, xmax, ymax = max(xmin, 0), max(ymin, 0), min(xmax, photo.width), min(ymax, photo.height)
    if xmin >= xmax or ymin >= ymax:
        raise Unreadable(f"the box covers nothing of the {photo.width} x {photo.height} photo")
    return photo.crop((xmin, ymin, xmax, ymax))


def _from_deep_colour(image: ImageFile.ImageFile, stream: IO[bytes]) -> Image.Image:
    """Of 16-bit colour, Pillow keeps the high bytes. Told the other byte order, it gives the low ones."""
    swapped = {"RGB;16B": "RGB;16L", "RGB;16L": "RGB;16B", "RGB;16N": "RGB;16B"}
    modes: list[Any] = [tile.args if isinstance(tile.args, tuple) else (tile.args,) for tile in image.tile]
    if not modes or modes[0][0] not in swapped:
        return image
    tiles = [tile._replace(args=(swapped[mode[0]], *mode[1:])) for tile, mode in zip(image.tile, modes, strict=True)]
    high = np.asarray(image, dtype=np.float32)
    low = _open(stream)
    low.tile = tiles
    image.paste(Image.fromarray(eight_bit(256 * high + np.asarray(low))))
    return image
