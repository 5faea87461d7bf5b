"""Finding the images in a folder or a zip file, and the classes that its subfolders give them."""

import logging
import os
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from unida.data.archives import File, Member
from unida.data.classes import means_unlabelled
from unida.errors import some

log = logging.getLogger(__name__)

LITTER = {  # of systems and network drives
    *("__macosx", "$recycle.bin", "system volume information", "lost+found", "thumbs.db", "desktop.ini"),
    *("@eadir", "#recycle", "#snapshot", "@recycle", "@recently-snapshot", "@__thumb"),
}
_SPLIT = re.compile(r"(seg_)?(train(ing)?|val(id(ation)?)?|test(ing)?|dev|eval)([ _-]?(set|data|images))?", re.I)


def files_in(folder: File, without: Collection[File] = (), depth: int = 1000) -> list[str]:
    """The visible files, by their paths from the folder. The folders `without` are left out, which is said."""
    if isinstance(folder, Path):
        inner = {each.resolve() for each in without if isinstance(each, Path)}
        return list(_walk(folder, "", (), inner, depth))
    names = [name for name in folder.below() if all(map(_visible, name.split("/")))]
    for other in without:
        same = isinstance(other, Member) and other.archive.samefile(folder.archive) and other.at != folder.at
        if same and (start := posixpath.relpath(f"/{other.at}", f"/{folder.at}") + "/")[:3] != "../":  # type: ignore[union-attr]
            _say_left_out(other)
            names = [name for name in names if not name.startswith(start)]
    return sorted(names, key=lambda name: name.split("/"))


def kinds(names: Iterable[str]) -> str:
    """As in "8 .raf, 4 without an extension"."""
    suffixes = (posixpath.splitext(name)[1].lower() for name in names)
    counts = Counter(each if re.fullmatch(r"\.\d*[a-z]\w*", each) else "without an extension" for each in suffixes)
    return some((f"{count:,} {kind}" for kind, count in counts.most_common()), 8)


def folder_labels(names: list[str]) -> tuple[list[str], list[str]]:
    """Each image's class, which is its folder's path below any train, valid and test folders; and those folders."""
    parents = [name.rpartition("/")[0] for name in names]
    ways = {parent: parent.split("/") for parent in set(parents) if not means_unlabelled(parent.rpartition("/")[2])}
    level = 0
    while len(tops := {way[level] if level < len(way) else "" for way in ways.values()}) == 1 and all(tops):
        if _SPLIT.fullmatch(min(tops)):
            break
        level += 1  # a folder around them all
    splits = sorted(tops - {""})
    above_classes = len(splits) > 1 or any(len(way) > level + 1 for way in ways.values())
    if not (splits and above_classes and all(map(_SPLIT.fullmatch, splits))):
        level, splits = -1, []
    labels = {parent: "/".join(way[level + 1 :]) for parent, way in ways.items()}
    return [labels.get(parent, "") for parent in parents], splits


def empty_folders(folder: File, names: list[str], without: Collection[File]) -> list[str]:
    if not isinstance(folder, Path):
        return []
    filled, inner = {name.partition("/")[0] for name in names}, {Path(str(each)).resolve() for each in without}
    folders = (each for each in sorted(folder.iterdir()) if _visible(each.name) and each.name not in filled)
    return [each.name for each in folders if each.is_dir() and each.resolve() not in inner]


def _visible(name: str) -> bool:
    return name[:1] != "." and name.lower() not in LITTER


def _say_left_out(inner: File) -> None:
    log.warning("%s is one domain and lies inside the other, so it is left out of the outer one.", inner)


def _walk(folder: Path, start: str, above: tuple[Path, ...], without: set[Path], depth: int) -> Iterator[str]:
    real = folder.resolve()
    if any(each.is_relative_to(real) for each in above):  # a link back to a folder that we are inside
        return
    if above and real in without:
        _say_left_out(folder)
        return
    with os.scandir(folder) as found:
        entries = sorted((each for each in found if _visible(each.name)), key=lambda each: each.name)
    for each in entries:
        known = Path(each) if each.is_symlink() else each
        if known.is_dir():
            if len(above) < depth:
                yield from _walk(folder / each.name, f"{start}{each.name}/", (*above, real), without, depth)
        elif known.is_file() or not Path(each).exists():  # a broken link is reported later
            yield start + each.name
