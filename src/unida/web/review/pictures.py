"""The run's images, which the page asks for by row and never by path."""

from unida.data.images import Unreadable, decode
from unida.data.pictures import file_of
from unida.runs.data import RunData
from unida.web.thumbnails import jpeg, thumbnails

SIZES = {"small": (224, 80), "large": (1024, 88), "full": (16_000, 92)}  # longer side and quality


def picture(data: RunData, side: str, row: int, size: str) -> bytes | None:
    domain = {"source": data.source, "target": data.target}.get(side)
    if domain is None or domain.pictures is None or row >= len(domain) or size not in SIZES:
        return None
    try:
        if (original := domain.pictures[row]) is not None:
            return jpeg(decode(original, SIZES[size][0] * 2 // 3), *SIZES[size])
    except Unreadable:
        pass
    return thumbnails([(domain, row)])[0]  # a report's, if the cache still has it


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
