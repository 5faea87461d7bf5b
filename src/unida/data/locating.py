"""Finding the images that a table names: among files, or among the names of a run."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from unida.data.archives import File, entered
from unida.data.boxes import same_boxes
from unida.data.entries import HERE, Entry
from unida.data.folders import files_in
from unida.data.headers import names_image
from unida.data.images import SUFFIXES
from unida.data.names import Names, plain
from unida.data.pictures import split_name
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
