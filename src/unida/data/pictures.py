"""Where a picture is: a file, a member of a zip, a cell of a Parquet file, a box in one of those, or memory."""

import io
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image

from unida.data.archives import Member

Corners = tuple[int, int, int, int]  # xmin, ymin, xmax, ymax, in pixels of the upright photo
BOX_COLUMNS = ("xmin", "ymin", "xmax", "ymax")

_FRAGMENT = re.compile(r"(.*)#xywh=(-?\d+),(-?\d+),(-?\d+),(-?\d+)", re.DOTALL)


@dataclass(frozen=True)
class Cell:
    """An image that a Parquet file holds."""

    table: Path | Member
    column: str
    row: int

    def open(self, mode: str = "rb") -> io.BytesIO:
        from unida.data.formats.parquet import read_cell

        return io.BytesIO(read_cell(self))


Photo = Path | Member | Cell


@dataclass(frozen=True)
class Box:
    photo: Photo
    corners: Corners
    coco: Any = field(default=None, compare=False, repr=False)  # its image and annotation there, to write them back


Picture = Photo | Box | bytes | Image.Image  # bytes are an image file's


def box_name(photo: str, corners: Corners) -> str:
    """A box is named as the web names a part of an image (W3C Media Fragments)."""
    xmin, ymin, xmax, ymax = corners
    return f"{photo}#xywh={xmin},{ymin},{xmax - xmin},{ymax - ymin}"


def split_name(name: str) -> tuple[str, Corners | None]:
    """The photo's name, and the box if it names one."""
    if "#xywh=" not in name or not (match := _FRAGMENT.fullmatch(name)):
        return name, None
    x, y, width, height = map(int, match.groups()[1:])
    return match[1], (x, y, x + width, y + height)


def file_of(picture: Picture) -> Path | None:
    """The file on disk that holds it."""
    match picture:
        case Box(holder) | Cell(holder) | Member(holder):
            return file_of(holder)
    return picture if isinstance(picture, Path) else None


def reference(picture: Picture) -> Any:
    """A JSON value from which `picture_at` finds it again; None for a picture in memory."""
    match picture:
        case Box(photo, corners):
            return (held := reference(photo)) and {"photo": held, "box": list(corners)}
        case Cell(table, column, row):
            return {"parquet": reference(table), "column": column, "row": row}
        case Member(archive, at):
            return {"zip": reference(archive), "member": at}
    return str(picture.absolute()) if isinstance(picture, Path) else None


def picture_at(reference: Any) -> Any:
    match reference:
        case {"photo": photo, "box": corners}:
            return Box(picture_at(photo), tuple(corners))
        case {"parquet": table, "column": column, "row": row}:
            return Cell(picture_at(table), column, row)
        case {"zip": archive, "member": at}:
            return Member(Path(archive), at)
    return Path(reference)
