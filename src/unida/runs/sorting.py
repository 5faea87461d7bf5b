"""Copying or linking a run's target images into a folder for each label."""

import os
import re
import shutil
from itertools import count
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from unida.data.classes import UNKNOWN
from unida.data.entries import Entry
from unida.data.images import as_file
from unida.data.names import portable
from unida.data.pictures import Picture, file_of, split_name
from unida.errors import UnidaError, some
from unida.guard import check_outside
from unida.progress import progress
from unida.runs.folder import Run

_RESERVED = re.compile(r"(?i)^(con|prn|aux|nul|conin\$|conout\$|com[\d¹²³]|lpt[\d¹²³])(?= *(\.|$))")  # by Windows


def sort_images(run: Run, out: Path, link: bool = False, root: Path | None = None) -> int:
    """Returns how many were sorted. The originals are only read. `root` is the target's folder, if it has moved."""
    predictions, record = run.read_predictions(), run.read_record()
    held = {} if root else run.read_pictures()
    base = root or record["target"]["base"]
    pictures = [held.get(name) or (base and Entry(name, Path(base), "").picture) for name in predictions.path]
    if not all(pictures):
        raise UnidaError(f"{run.folder} was not fitted on image files, so there is nothing to sort.")
    files = list(dict.fromkeys(filter(None, map(file_of, pictures))))
    if missing := [file for file in files if not file.is_file()]:
        raise UnidaError(f"These images are gone: {some(missing, 3)}. If the target has moved, give it with --root.")
    places = [*record["source"]["places"], *record["target"]["places"], *filter(None, [root])]
    check_outside(out, [*places, *_folders([file for file in files if str(file) not in places], run)])
    if out.is_file() or any(out.glob("*")):
        raise UnidaError(f"{out} is not an empty folder. Choose a new one.")
    out.mkdir(parents=True, exist_ok=True)
    # Filled aside, so that an interrupted sort never looks like a finished one.
    with TemporaryDirectory(prefix=".sorting", dir=out) as draft, progress("Sorting", len(pictures), "images") as bar:
        for picture, name, label, group in zip(
            pictures, predictions.path, predictions.label, predictions.group, strict=True
        ):
            parts = [UNKNOWN, f"group {group}"] if label == UNKNOWN and group else label.split("/")
            folder = Path(draft, *map(_safe_name, parts))
            folder.mkdir(parents=True, exist_ok=True)
            _put(picture, name, folder, link)
            bar.update()
        for folder in list(Path(draft).iterdir()):
            folder.rename(out / folder.name)
    return len(pictures)


def _folders(files: list[Path], run: Run) -> set[Path]:
    """Where a list's images lie. The folder around them all counts, unless it is a workspace that holds the run."""
    folders = {file.absolute().parent for file in files}
    if not folders or len({folder.anchor for folder in folders}) > 1:
        return folders
    around = Path(os.path.commonpath(folders)).resolve()
    return folders if run.folder.resolve().is_relative_to(around) or around == around.parent else {*folders, around}


def _put(picture: Picture, name: str, folder: Path, link: bool) -> None:
    if isinstance(picture, Path):
        (os.symlink if link else shutil.copyfile)(picture.resolve(), _free_name(folder / picture.name))
    else:  # a box, or an image inside another file
        suffix, content = as_file(picture)
        _free_name(folder / (_safe_name(PurePosixPath(portable(split_name(name)[0])).stem) + suffix)).write_bytes(
            content
        )


def _safe_name(name: str) -> str:
    """Valid on every system, never hidden, and never a way out of the folder."""
    return _RESERVED.sub(r"\1_", re.sub(r'^\.|^$|[\\/:*?"<>|\x00-\x1f]|[. ]$', "_", name))


def _free_name(wanted: Path) -> Path:
    names = (wanted.with_stem(f"{wanted.stem}-{number}") if number > 1 else wanted for number in count(1))
    return next(name for name in names if not os.path.lexists(name))
