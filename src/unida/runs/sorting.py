"""Copying or linking a run's target images into a folder for each label."""

import os
import re
import shutil
from collections.abc import Callable
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from unida.data.classes import UNKNOWN
from unida.data.listing import Entry
from unida.errors import UnidaError, some
from unida.progress import progress
from unida.runs.folder import Run


def sort_images(run: Run, out: Path, link: bool = False, root: Path | None = None) -> int:
    """Returns how many were sorted. The originals are only read. `root` is the target's folder, if it has moved."""
    predictions, record = run.read_predictions(), run.read_record()
    if (base := root or record["target"]["base"]) is None:
        raise UnidaError(f"{run.folder} was not fitted on image files, so there is nothing to sort.")
    entries = [Entry(name, Path(base), label) for name, label in zip(predictions.path, predictions.label, strict=True)]
    if missing := [entry.file for entry in entries if not entry.file.is_file()]:
        raise UnidaError(f"These images are gone: {some(missing, 3)}. If the target has moved, give it with --root.")
    out, places = out.resolve(), [*record["source"]["places"], *record["target"]["places"], *filter(None, [root])]
    if inside := [place for place in places if out.is_relative_to(Path(place).resolve())]:
        raise UnidaError(
            f"{out} is inside {inside[0]}, where a later run would read the copies. Choose another folder."
        )
    if out.is_file() or any(out.glob("*")):
        raise UnidaError(f"{out} is not an empty folder. Choose a new one.")
    out.mkdir(parents=True, exist_ok=True)
    put: Callable[[Path, Path], object] = os.symlink if link else shutil.copyfile
    # Filled aside, so that an interrupted sort never looks like a finished one.
    with TemporaryDirectory(prefix=".sorting", dir=out) as draft, progress("Sorting", len(entries), "images") as bar:
        for entry, group in zip(entries, predictions.group, strict=True):
            parts = [UNKNOWN, f"group {group}"] if entry.label == UNKNOWN and group else entry.label.split("/")
            folder = Path(draft, *map(_folder_name, parts))
            folder.mkdir(parents=True, exist_ok=True)
            put(entry.file.resolve(), _free_name(folder / entry.file.name))
            bar.update()
        for folder in list(Path(draft).iterdir()):
            folder.rename(out / folder.name)
    return len(entries)


def _folder_name(label: str) -> str:
    """Valid on every system, never hidden, and never a way out of the folder."""
    return re.sub(r'^\.|^$|[\\/:*?"<>|\x00-\x1f]|[. ]$', "_", label)


def _free_name(wanted: Path) -> Path:
    names = (wanted.with_stem(f"{wanted.stem}-{number}") if number > 1 else wanted for number in count(1))
    return next(name for name in names if not os.path.lexists(name))
