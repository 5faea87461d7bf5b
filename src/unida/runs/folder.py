"""The run folder: its files, and replacing them all or not at all."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from unida.data.tables import write_table
from unida.errors import UnidaError
from unida.files import write_bytes, write_json
from unida.model.predictions import Predictions

FORMAT = 1


class Run:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.description = self.folder / "model.json"
        self.tensors = self.folder / "model.safetensors"
        self.record = self.folder / "run.json"
        self.predictions = self.folder / "predictions.csv"
        self.target = self.folder / "target.safetensors"
        self.skipped = self.folder / "skipped.csv"
        self.report = self.folder / "report.html"
        self.metrics = self.folder / "metrics.json"
        self._results = (self.predictions, self.target, self.skipped, self.record, self.report, self.metrics)
        self._work = self.folder / ".unfinished"
        self.checkpoint = self._work / "checkpoint.safetensors"

    def claim(self, overwrite: bool) -> None:
        """Refuse, before any work is done, a folder that should not be written to."""
        self._settle()
        if not overwrite and any(not each.name.startswith(".") for each in self.folder.glob("*")):
            holds = "a finished run" if self.description.exists() else "other files"
            raise UnidaError(f"{self.folder} holds {holds}. Choose another folder, or add --overwrite.")
        nearest = next(each for each in (self.folder, *self.folder.absolute().parents) if each.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise UnidaError(f"Cannot write in {nearest}. Choose another folder for the run.")

    @contextmanager
    def replacing(self) -> Iterator["Run"]:
        """Yield a draft run to fill. One rename commits it; files that are not a run's are left alone."""
        draft = self._work / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        yield Run(draft)
        for file in self._results:
            if not (draft / file.name).exists():  # such as metrics, which would pass for the new run's
                file.unlink(missing_ok=True)
        draft.rename(self._work / "ready")
        self._settle()

    def describe(self) -> dict[str, Any]:
        """The model's description, in the current format."""
        self._settle()
        if not self.description.exists():
            fix = "Repeat its command to finish it" if self._work.exists() else "Give the --out of `unida adapt`"
            raise UnidaError(f"{self.folder} is not a finished run. {fix}.")
        description = _read_json(self.description, "format")
        if description["format"] != FORMAT:
            raise UnidaError(
                f"{self.description} has format {description['format']}, and this unida reads {FORMAT}. Upgrade unida."
            )
        return description

    def read_record(self) -> dict[str, Any]:
        return _read_json(self.record, "target")

    def read_predictions(self) -> Predictions:
        classes, target = self.describe()["classes"], self.read_record()["target"]
        read = Predictions.from_csv(self.predictions)
        # A spreadsheet may have sorted the rows since, and a CSV cannot spell every file name. The record has both.
        rows = {name.encode(errors="replace").decode().rstrip(): row for row, name in enumerate(target["images"])}
        read = replace(read, classes=classes, skipped=target["skipped"], taught=tuple(target["taught"]))
        if not all(name in rows for name in read.path):
            return read
        order = [rows[name] for name in read.path]
        try:
            embeddings = safetensors.numpy.load_file(self.target)["embeddings"][order] if self.target.exists() else None
        except SafetensorError:
            raise damaged(self.target) from None
        return replace(read, path=np.array(target["images"], dtype=object)[order], embeddings=embeddings)

    def write_results(self, predictions: Predictions, record: Mapping[str, Any]) -> None:
        assert predictions.embeddings is not None
        predictions.to_csv(self.predictions)
        halves = predictions.embeddings.astype(np.float16, copy=False)
        write_bytes(self.target, safetensors.numpy.save({"embeddings": halves}))
        skipped = [(side, *each) for side in ("source", "target") for each in record[side]["skipped"].items()]
        write_table(self.skipped, ("domain", "path", "reason"), skipped)
        write_json(self.record, record)

    def copy_results(self, other: "Run") -> None:
        for file in other._results:
            if file.exists():
                write_bytes(self.folder / file.name, file.read_bytes())

    def _settle(self) -> None:
        """Move a committed draft into place. If that is interrupted, the next reader goes on with it."""
        if (ready := self._work / "ready").is_dir():
            for file in ready.iterdir():
                file.replace(self.folder / file.name)
            shutil.rmtree(self._work)


def claim_file(file: Path, overwrite: bool) -> None:
    """Refuse to write over one of a run's files, or unasked over any file."""
    if file.is_dir():
        raise UnidaError(f"{file} is a folder. Give a file name.")
    if not file.is_file():
        return
    run = Run(file.parent)
    if run.description.exists() and file in vars(run).values():
        raise UnidaError(f"{file} belongs to a finished run. Choose another file.")
    if not overwrite:
        raise UnidaError(f"{file} exists. Choose another file, or add --overwrite.")


def _read_json(file: Path, needed: str) -> dict[str, Any]:
    try:
        content = dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError):
        raise damaged(file) from None
    if needed not in content:
        raise damaged(file)
    return content


def damaged(what: Path | str) -> UnidaError:
    return UnidaError(f"{what} is damaged. Restore it from a copy, or adapt again.")
