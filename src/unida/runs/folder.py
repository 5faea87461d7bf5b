"""The run folder: its files, and replacing them all or not at all."""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from unida.data.pictures import picture_at, reference
from unida.data.tables import write_table
from unida.errors import UnidaError
from unida.files import replacing, write_json
from unida.guard import JOURNAL, check_run_folder, checksum, run_files
from unida.model.domain import Domain
from unida.model.predictions import Predictions
from unida.model.writers import write_predictions
from unida.runs.data import RunData
from unida.runs.result import Result

FORMAT = 2
SIDES = ("source", "target")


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
        self.data = self.folder / "data.json"
        self.features = self.folder / "features.npz"
        self.journal = self.folder / JOURNAL  # the user's own work, which nothing replaces
        self._work = self.folder / ".unfinished"
        self.checkpoint = self._work / "checkpoint.safetensors"

    @property
    def files(self) -> list[Path]:
        """Those that unida made here."""
        return [file for name in run_files(self.folder) if (file := self.folder / name).exists()]

    def claim(self, overwrite: bool, reads: Iterable[str | Path] = ()) -> None:
        """Refuse, before any work is done, a folder that should not be written to."""
        self._settle()
        check_run_folder(self.folder, overwrite, reads)

    @contextmanager
    def replacing(self) -> Iterator["Run"]:
        """Yield a draft run to fill. One rename commits it; files that are not a run's are left alone."""
        draft = self._work / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        yield Run(draft)
        for file in self.files:
            if not (draft / file.name).exists():  # such as metrics, which would pass for the new run's
                file.unlink()
        draft.rename(self._work / "ready")
        self._settle()

    def describe(self) -> dict[str, Any]:
        """The model's description."""
        self._settle()
        if not self.description.exists():
            fix = "Repeat its command to finish it" if self._work.exists() else "Give the --out of `unida adapt`"
            raise UnidaError(f"{self.folder} is not a finished run. {fix}.")
        description = _read_json(self.description, "format")
        if (found := description["format"]) not in range(1, FORMAT + 1):
            raise UnidaError(f"{self.description} has format {found}, which this unida cannot read. Upgrade unida.")
        return description

    def read_record(self) -> dict[str, Any]:
        return _read_json(self.record, "target")

    def read_predictions(self) -> Predictions:
        classes, target = self.describe()["classes"], self.read_record()["target"]
        read = Predictions.from_csv(self.predictions)
        # A spreadsheet may have sorted the rows since, and a CSV cannot spell every file name. The record has both.
        rows = {name.encode(errors="replace").decode().rstrip(): row for row, name in enumerate(target["images"])}
        read = replace(read, classes=classes, skipped=target["skipped"])
        if not all(name in rows for name in read.path):
            return _marked(read, target["taught"])
        order = [rows[name] for name in read.path]
        try:
            embeddings = safetensors.numpy.load_file(self.target)["embeddings"][order] if self.target.exists() else None
        except SafetensorError:
            raise damaged(self.target) from None
        read = replace(read, path=np.array(target["images"], dtype=object)[order], embeddings=embeddings)
        return _marked(read, target["taught"])

    def read_data(self) -> RunData:
        if self.describe()["format"] == 1:
            raise UnidaError(
                f"{self.folder} has format 1, which keeps no features. "
                "Repeat its `unida adapt` with a new --out, and with its --labels, to get a run that can do this."
            )
        if missing := [file for file in (self.data, self.features) if not file.exists()]:
            raise UnidaError(f"{missing[0]} is missing. Restore it from a copy, or adapt again.")
        saved = _read_json(self.data, "target")
        try:
            with np.load(self.features) as arrays:
                saved.update({side: _read_domain(saved[side], arrays[side]) for side in SIDES})
            return RunData(**saved)
        except (ValueError, KeyError, TypeError, EOFError, BadZipFile):
            raise damaged(f"{self.data} or {self.features.name}") from None

    def read_pictures(self) -> dict[str, Any]:
        """Where the target's images are, by name. Format 1 does not say."""
        if self.data not in self.files:
            return {}
        target = _read_json(self.data, "target")["target"]
        return {
            name: picture_at(each)
            for name, each in zip(target["names"], target["pictures"] or (), strict=False)
            if each
        }

    def write_results(self, result: Result) -> None:
        """All but the model and the report."""
        data, predictions = result.data, result.predictions
        assert predictions.embeddings is not None
        self.write_answers(result)
        halves = predictions.embeddings.astype(np.float16, copy=False)
        try:
            with replacing(self.target) as draft:
                safetensors.numpy.save_file({"embeddings": halves}, draft)  # as bytes, it would be held twice more
                shutil.copymode(self.record, draft)  # or only its owner could read it
        except SafetensorError as error:
            raise UnidaError(f"Could not write {self.target.name} ({error}). Check that the disk has room.") from None
        skipped = [(side, *each) for side in SIDES for each in result.record[side]["skipped"].items()]
        write_table(self.skipped, ("domain", "path", "reason"), skipped)
        domains = {side: _describe_domain(getattr(data, side)) for side in SIDES}
        write_json(self.data, {key: getattr(data, key) for key in ("descriptions", "labels", "former")} | domains)
        with replacing(self.features) as draft, draft.open("wb") as stream:
            np.savez(stream, source=data.source.features, target=data.target.features)

    def write_answers(self, result: Result) -> None:
        """The two results that an acceptance cut changes."""
        write_predictions(result.predictions, self.predictions)
        write_json(self.record, result.record | {"predictions_sha256": checksum(self.predictions)})

    def copy_from(self, other: "Run") -> None:
        for file in other.files:
            with replacing(self.folder / file.name) as draft:
                shutil.copyfile(file, draft)

    def _settle(self) -> None:
        """Move a committed draft into place. If that is interrupted, the next reader goes on with it."""
        if (ready := self._work / "ready").is_dir():
            for file in ready.iterdir():
                file.replace(self.folder / file.name)
            shutil.rmtree(self._work)


def _marked(predictions: Predictions, labelled: Mapping[str, str]) -> Predictions:
    marks = np.array([path in labelled for path in predictions.path], dtype=bool)
    return replace(predictions, labelled=marks) if marks.any() else predictions


def _describe_domain(domain: Domain) -> dict[str, Any]:
    plain = {key: getattr(domain, key) for key in ("names", "digests", "labels", "places", "base", "skipped")}
    pictures = domain.pictures and [each and reference(each) for each in domain.pictures]
    return plain | {"pictures": pictures, "blank": np.flatnonzero(domain.blank).tolist()}


def _read_domain(saved: dict[str, Any], features: np.ndarray) -> Domain:
    if not len(features) == len(saved["names"]) == len(saved["digests"]):
        raise ValueError("the files are of different runs")
    pictures = saved["pictures"] and [each and picture_at(each) for each in saved["pictures"]]
    blank = np.isin(np.arange(len(features)), saved["blank"])
    saved.update(features=features, pictures=pictures, blank=blank)
    return Domain(**saved)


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
