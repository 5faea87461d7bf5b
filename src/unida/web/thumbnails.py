"""Small JPEGs of pictures, as text that a page can hold."""

import base64
import io
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from unida.data.images import Picture, Unreadable, decode

BUDGET = 8_000_000  # bytes for all of them; base64 adds a third
ATTEMPTS = ((144, 72), (112, 60), (80, 50), (48, 40))  # longer side and quality, until one fits its share


def thumbnails(pictures: Sequence[Picture]) -> list[str | None]:
    """Base64 for each picture; None for one that has become unreadable since the fit."""
    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:  # each thread may hold a whole photo
        return list(pool.map(lambda picture: _thumbnail(picture, BUDGET // len(pictures)), pictures))


def _thumbnail(picture: Picture, most_bytes: int) -> str | None:
    try:
        image = decode(picture, ATTEMPTS[1][0])
    except Unreadable:
        return None
    image.info = {}  # a comment would be copied into the JPEG
    for side, quality in ATTEMPTS:
        image.thumbnail((side, side))
        image.save(jpeg := io.BytesIO(), "JPEG", quality=quality, optimize=True)
        if jpeg.tell() <= most_bytes:
            break
    return base64.b64encode(jpeg.getvalue()).decode()
