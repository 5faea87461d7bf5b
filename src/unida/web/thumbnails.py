"""Pictures as JPEGs that any browser shows."""

import io
from collections.abc import Sequence
from contextlib import closing

from PIL import Image

from unida.data.images import Unreadable, decode_all
from unida.features.cache import Cache
from unida.model.domain import Domain

SIDE = 128


def jpeg(image: Image.Image, side: int, quality: int) -> bytes:
    image.thumbnail((side, side))
    image.info = {}  # a comment would be copied into the JPEG
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return file.getvalue()


def thumbnails(images: Sequence[tuple[Domain, int]]) -> list[bytes | None]:
    """A small JPEG for each (domain, row), or None. They are cached, so they outlast the files."""
    if not images:
        return []
    keys = [f"thumbnail {SIDE} {domain.digests[row]}".encode() for domain, row in images]
    with closing(Cache()) as cache:
        found = {key: cache.get(key) for key in keys}
        # In each domain's own order, a photo is decoded once for all its boxes.
        ordered = sorted(zip(keys, images, strict=True), key=lambda each: (id(each[1][0]), each[1][1]))
        missing = {
            key: picture
            for key, (domain, row) in ordered
            if not found[key] and domain.pictures and (picture := domain.pictures[row]) is not None
        }
        made = decode_all(list(missing.values()), SIDE, lambda image: jpeg(image, SIDE, 70))
        new = {key: each for key, each in zip(missing, made, strict=True) if not isinstance(each, Unreadable)}
        if new:
            cache.put(new)
    return [found[key] or new.get(key) for key in keys]
