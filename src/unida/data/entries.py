"""One image of a listing."""

import os
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unida.data.archives import File
from unida.data.names import portable
from unida.data.pictures import Box, Picture, split_name

HERE = Path()


@dataclass(slots=True)
class Entry:
    name: str  # relative to the folder, or as the list gave it; a box's ends in its place in the photo
    base: File  # where the name starts
    label: str  # empty where there is none
    content: Any = None  # the photo, where it is not a file
    drawn: tuple[tuple[float, ...], tuple[float, ...]] | None = None  # a box, and the size of photo that it is for
    coco: Any = None  # the box's own records, to write them back

    @property
    def file(self) -> File:
        """The name may have been written on another system, with its own separators and accents."""
        name = split_name(self.name)[0]
        if name.isascii() and "\\" not in name:
            return self.base / name
        spellings = (name, *(unicodedata.normalize(form, portable(name)) for form in ("NFC", "NFD")))
        return next(filter(_exists, (self.base / each for each in spellings)), self.base / portable(name))

    @property
    def exists(self) -> bool:
        return self.content is not None or _exists(self.file)

    @property
    def picture(self) -> Picture:
        photo: Any = self.file if self.content is None else self.content
        return photo if (corners := split_name(self.name)[1]) is None else Box(photo, corners, self.coco)


def _exists(file: File) -> bool:
    return os.path.lexists(file) if isinstance(file, Path) else file.exists()
