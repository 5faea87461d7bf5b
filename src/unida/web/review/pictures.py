"""The run's images, which the page asks for by row and never by path."""

import base64
from collections.abc import Sequence

from unida.data.images import decode_all
from unida.data.pictures import file_of
from unida.runs.data import RunData
from unida.web.thumbnails import jpeg, thumbnails

SIZES = {"small": (224, 80), "large": (1024, 88), "full": (16_000, 92)}  # longer side and quality


def pictures(data: RunData, side: str, rows: Sequence[int], size: str) -> list[bytes | None]:
    """A JPEG for each row. Where the original is gone, it is a report's, if the cache still has that."""
    domain = {"source": data.source, "target": data.target}.get(side)
    if domain is None or domain.pictures is None or size not in SIZES:
        return [None] * len(rows)
    present = sorted({row for row in rows if row in range(len(domain))})  # so a photo is decoded once for its boxes
    held = {row: each for row in present if (each := domain.pictures[row]) is not None}
    made = decode_all(held.values(), SIZES[size][0] * 2 // 3, lambda image: jpeg(image, *SIZES[size]))
    found = {row: each for row, each in zip(held, made, strict=True) if isinstance(each, bytes)}
    lost = [row for row in present if row not in found]
    cached = dict(zip(lost, thumbnails([(domain, row) for row in lost]), strict=True))
    return [found.get(row) or cached.get(row) for row in rows]


def tiles(data: RunData, rows: Sequence[int]) -> list[str]:
    """Small target pictures in base 64, or empty text. A request costs more than one of them, so they come together."""
    return [base64.b64encode(each or b"").decode() for each in pictures(data, "target", rows, "small")]


def missing_pictures(data: RunData) -> str | None:
    """What to tell the user if the originals cannot be shown."""
    if data.target.pictures is None:
        return "This run was given embeddings, so a row number stands in for each picture."
    for side, domain in (("target", data.target), ("source", data.source)):
        pictures = domain.pictures or []
        files = [None if each is None else file_of(each) for each in pictures[:: max(1, len(pictures) // 500)]]
        if gone := [file for file in files if not (file and file.exists())]:
            where = f"is no longer where it was, such as {gone[0]}" if gone[0] else "was never in files"
            how_many = "The" if len(gone) == len(files) else "Part of the"
            return (
                f"{how_many} {side} {where}. A small copy or a name stands in for each picture; labelling still works."
            )
    return None
