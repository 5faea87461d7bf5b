"""The one guard: nothing is written over what is being read, or over what unida did not make."""

import csv
import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from unida.errors import UnidaError

FORMAT_1_FILES = (
    *("model.json", "model.safetensors", "run.json", "predictions.csv"),
    *("target.safetensors", "skipped.csv", "report.html", "metrics.json"),
)
RUN_FILES = (*FORMAT_1_FILES, "data.json", "features.npz")
JOURNAL = "journal.jsonl"


def check_output(file: Path, overwrite: bool = True, reads: Iterable[str | Path] = ()) -> None:
    """Refuse a file that a command should not write, however its path is spelt."""
    real = Path(os.path.realpath(file))
    if real.is_dir():
        raise UnidaError(f"{file} is a folder. Give a file name.")
    _check_unread([real], reads)
    if real.name.lower() in (*RUN_FILES, JOURNAL) and run_files(real.parent):
        raise UnidaError(f"{file} belongs to a finished run. Choose another file.")
    if not real.is_file():
        return
    if real.stat().st_size and not (_seal(real).is_file() and _seal(real).read_bytes() == checksum(real).encode()):
        raise UnidaError(f"{file} holds something that unida did not write. Choose another file, or delete it.")
    if not overwrite:
        raise UnidaError(f"{file} exists. Choose another file, or add --overwrite.")


def seal(file: Path) -> None:
    """Keep an output's hash beside it, so that it may be replaced for as long as nobody has edited it."""
    _seal(file).write_text(checksum(file))


def checksum(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def check_run_folder(folder: Path, overwrite: bool, reads: Iterable[str | Path] = ()) -> None:
    """Refuse a folder that a run should not be written in."""
    real = Path(os.path.realpath(folder))
    ours = run_files(real)
    _check_unread([real / name for name in RUN_FILES], reads)
    if foreign := [name for name in RUN_FILES if name not in ours and os.path.lexists(real / name)]:
        raise UnidaError(f"{folder / foreign[0]} is not part of a run, and would be replaced. Choose another folder.")
    if ours and _is_edited(predictions := folder / "predictions.csv"):
        raise UnidaError(f"{predictions} has been edited, and would be replaced. Move it out of the run.")
    if not overwrite and any(not each.name.startswith(".") for each in real.glob("*")):
        holds = "a finished run" if ours else "other files"
        raise UnidaError(f"{folder} holds {holds}. Choose another folder, or add --overwrite.")
    nearest = next(each for each in (real, *real.parents) if each.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise UnidaError(f"Cannot write in {nearest}. Choose another folder for the run.")


def check_outside(folder: Path, places: Iterable[str | Path]) -> None:
    """Refuse to put images in a folder from which a later run would read them."""
    real = Path(os.path.realpath(folder))
    around = set(filter(None, map(_identity, (real, *real.parents))))
    if inside := [place for place in places if _identity(place) in around]:
        raise UnidaError(f"{folder} is inside {inside[0]}, where a later run would read it. Choose another folder.")


def run_files(folder: Path) -> tuple[str, ...]:
    """The names that are unida's in this folder: none, unless it is a run."""
    try:
        description = json.loads((folder / "model.json").read_bytes())
        if "tensors_sha256" in description:
            return FORMAT_1_FILES if description["format"] == 1 else RUN_FILES
    except (OSError, ValueError, TypeError, KeyError):
        pass
    return ()


def _check_unread(files: list[Path], reads: Iterable[str | Path]) -> None:
    present = set(filter(None, map(_identity, files)))
    if present and (read := next((each for each in reads if _identity(each) in present), None)):
        raise UnidaError(f"{read} is an input, and would be replaced. Choose another place for the output.")


def _identity(path: str | Path) -> tuple[int, int] | None:
    """The same for every name of a file: through links, hard links, `..` and a file system that ignores case."""
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _seal(file: Path) -> Path:
    return file.with_name(f".{file.name}.unida")


def _is_edited(predictions: Path) -> bool:
    """Format 1 has no hash of them, but a label there is the closest class or unknown until someone corrects it."""
    if not predictions.is_file():
        return False
    with suppress(OSError, ValueError, KeyError, TypeError):
        record = json.loads(predictions.with_name("run.json").read_bytes())
        return bool(record["predictions_sha256"] != checksum(predictions))
    with predictions.open(encoding="utf-8", errors="replace", newline="") as stream:
        return any(row.get("label", "") not in (row.get("closest_class"), "unknown") for row in csv.DictReader(stream))
