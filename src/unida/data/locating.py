"""Finding the images that a table names: among files, or among the names of a run."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from unida.data.archives import File, entered
from unida.data.boxes import same_boxes
from unida.data.entries import HERE, Entry
from unida.data.folders import files_in
from unida.data.headers import names_image
from unida.data.images import SUFFIXES, Unreadable, digest
from unida.data.names import Names, plain
from unida.data.pictures import Box, Photo, file_of, split_name
from unida.errors import UnidaError

SEARCH_DEPTH = 3  # folders below a table in which its images are looked for


def located(entries: list[Entry], origin: str, folder: File, root: Path | None) -> list[Entry]:
    """Paths start from `root`, or else the table's folder, or the working one. Failing that, they are looked for."""
    bases = [entered(root)] if root else [folder, HERE]
    sample = entries[:: 1 + len(entries) // 1000]
    base = next((base for base in bases if any(_leads(replace(entry, base=base)) for entry in sample)), None)
    if base is None:
        apart = not root and folder.absolute().name.lower() in ("annotations", "labels")
        base = bases[0].absolute().parent if apart else bases[0]
        found = files_in(base, depth=1000 if root else SEARCH_DEPTH) if base.is_dir() else []
        names = Names(name for name in found if name.lower().endswith(SUFFIXES))
        given = dict.fromkeys(split_name(entry.name)[0] for entry in entries)
        meant = {name: names.find(name, origin) or _absolute(name) for name in given}
        _refuse_shared(meant, origin)
        for entry in entries:
            photo = split_name(entry.name)[0]
            entry.name = meant[photo] + entry.name[len(photo) :]
    for entry in entries:
        entry.base = base
    return entries


def respelt(entries: list[Entry], names: Sequence[str], origin: str, all_paths: bool) -> list[Entry]:
    """Under the one of `names` that each means, if any. Without `all_paths`, the path of a whole image stays."""
    photos = Names(split_name(name)[0] for name in names)
    meant: dict[str, str] = {}
    for entry in entries:
        photo, box = split_name(entry.name)
        if all_paths or box or not names_image(photo) or "upload/" in photo or "?d=" in photo or "://" in photo:
            meant[photo] = meant.get(photo) or photos.find(photo, origin) or photo
            entry.name = meant[photo] + entry.name[len(photo) :]
    _refuse_shared(meant, origin)
    boxes = same_boxes([entry.name for entry in entries], names)
    for entry in entries:
        entry.name = boxes.get(entry.name, entry.name)
    return entries


def by_content(entries: list[Entry], folder: Path, names: Sequence[str], pictures: Sequence[Any]) -> list[Entry]:
    """Give an entry whose file is at hand the name of the image that has its file name and its content.

    Returns those that are another image than any so named, as last week's IMG_0001.jpg is.
    """

    @cache
    def content(photo: Photo) -> bytes | None:
        with suppress(Unreadable):
            return digest(photo)
        return None

    namesakes: dict[str, dict[str, Photo]] = defaultdict(dict)
    for name, picture in zip(names, pictures, strict=True) if entries else ():
        if file_of(picture):
            photo = split_name(name)[0]
            namesakes[posixpath.basename(plain(photo))][photo] = picture.photo if isinstance(picture, Box) else picture

    @cache
    def known(file_name: str) -> dict[bytes | None, str]:
        return {content(picture): name for name, picture in namesakes[file_name].items()}

    others = []
    for entry in entries:
        photo = split_name(entry.name)[0]
        file_name, files = (
            posixpath.basename(plain(photo)),
            (base / plain(_absolute(photo)) for base in (entry.base, folder)),
        )
        if file_name in namesakes and (own := next(filter(None, map(content, files)), None)):
            if own in known(file_name):
                entry.name = known(file_name)[own] + entry.name[len(photo) :]
            elif None not in known(file_name):  # or one that is gone may be it
                others.append(entry)
    return others


def _leads(entry: Entry) -> bool:
    """To an image, rather than to a folder that is named like its id."""
    return entry.content is not None or (entry.exists and not entry.file.is_dir())


def _absolute(name: str) -> str:
    """Label Studio serves local files by their paths from the top."""
    return posixpath.join("/", plain(name)) if "/data/local-files/" in name else name


def _refuse_shared(meant: dict[str, str], origin: str) -> None:
    claims: dict[str, str] = {}
    for given, name in meant.items():
        if plain(first := claims.setdefault(name, given)) != plain(given):
            raise UnidaError(f"{origin} names {first} and {given}, and both could be {name}. Write their whole paths.")
