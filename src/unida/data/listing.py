"""Finding the images, and their labels, in a folder, a list file or a table."""

import logging
import os
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from unida.data.images import is_image
from unida.data.tables import read_table
from unida.errors import UnidaError, some

log = logging.getLogger(__name__)

_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN"}


@dataclass(frozen=True)
class Entry:
    name: str  # relative to the folder, or as the list gave it
    base: Path  # where the name starts
    label: str  # empty where there is none

    @cached_property
    def file(self) -> Path:
        """The name may have been written on another system, with its own separators and accents."""
        spellings = (self.name, *(unicodedata.normalize(form, portable(self.name)) for form in ("NFC", "NFD")))
        files = (self.base / spelling for spelling in dict.fromkeys(spellings))
        return next((file for file in files if os.path.lexists(file)), self.base / portable(self.name))

    @property
    def exists(self) -> bool:
        return os.path.lexists(self.file)


def list_images(place: Path, root: Path | None = None) -> list[Entry]:
    """All images of a place. In a folder, the label is the path of the image's subfolder."""
    if not place.exists():
        raise UnidaError(f"{place} does not exist. Give a folder of images, a list file or a CSV.")
    if place.is_dir():
        names = (file.relative_to(place).as_posix() for file in _walk(place, ()))
        entries = [Entry(name, place, name.rpartition("/")[0]) for name in names]
    elif is_image(place):
        entries = [Entry(str(place), Path(), "")]
    else:
        rows = [row.cells for row in read_table(place)]
        base = root or _base(place, [row["path"] for row in rows])
        entries = [Entry(row["path"], base, row.get("label", "")) for row in rows]
    if not entries:
        raise UnidaError(f"There are no images in {place}. Check the path.")
    return entries


def list_labelled(place: Path, root: Path | None = None) -> list[Entry]:
    """A source: every image has a class."""
    entries = list_images(place, root)
    if unlabelled := [entry.name for entry in entries if not entry.label]:
        fix = "Put each in a folder named for its class" if place.is_dir() else "Give each a label"
        raise UnidaError(f"{place} has images with no class: {some(unlabelled, 3)}. {fix}.")
    if place.is_dir():
        filled = {PurePosixPath(entry.label).parts[0] for entry in entries}
        if empty := [each.name for each in _visible(place) if each.is_dir() and each.name not in filled]:
            log.warning("%s has folders with no images, which are not classes: %s.", place, some(empty))
        return entries
    by_folder = named_by_folder(entries)
    one_to_one = len({entry.label for entry in by_folder}) == len({entry.label for entry in entries})
    if not one_to_one or by_folder == entries:
        return entries
    log.info("%s: its integer labels match the folders, whose names are the classes.", place)
    return by_folder


def named_by_folder(entries: list[Entry]) -> list[Entry]:
    """Replace integer labels by the images' folder names, if the folder always tells the label."""
    folders = [PurePosixPath(portable(entry.name)).parent.name for entry in entries]
    pairs = {(folder, entry.label) for folder, entry in zip(folders, entries, strict=True)}
    numbered = all(folder and label.removeprefix("-").isdecimal() for folder, label in pairs)
    if not numbered or len(pairs) != len(set(folders)):
        return entries
    return [replace(entry, label=folder) for folder, entry in zip(folders, entries, strict=True)]


def portable(path: str) -> str:
    return path.replace("\\", "/")


def composed(text: str) -> str:
    """One spelling for accented letters, which macOS stores as letter plus accent."""
    return unicodedata.normalize("NFC", text)


def _base(table: Path, paths: list[str]) -> Path:
    """The folder that a table's paths start from: its own, unless they only lead somewhere from here."""
    candidates = (table.parent, Path())
    return next((base for base in candidates if any(Entry(path, base, "").exists for path in paths)), table.parent)


def _visible(folder: Path) -> list[Path]:
    return sorted(each for each in folder.iterdir() if each.name[0] != "." and each.name not in _SYSTEM_FOLDERS)


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    real = folder.resolve()
    if any(each.is_relative_to(real) for each in above):  # a link back to a folder that we are inside
        return
    for each in _visible(folder):
        if each.is_dir():
            yield from _walk(each, (*above, real))
        elif (each.is_file() or not each.exists()) and is_image(each):  # a broken link is reported later
            yield each
