"""A run under review. Its journal is the only state: all else is worked out from it."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import NonNegativeInt

from unida.data.classes import UNKNOWN
from unida.errors import UnidaError
from unida.evaluation.acceptance import Acceptance, acceptance_cut
from unida.features.hardware import Hardware
from unida.methods import DEFAULT
from unida.runs.data import RunData
from unida.runs.folder import Run
from unida.runs.journal import Journal
from unida.runs.learning import ActiveLearner, group_names
from unida.runs.models import load_model
from unida.runs.result import Result
from unida.web.overview import Json, Overview

Rows = list[NonNegativeInt]  # of the target


class Session:
    def __init__(self, folder: Path) -> None:
        run = Run(folder)
        if (method := run.describe()["method"]) != DEFAULT:
            raise UnidaError(
                f"{folder} was made by {method}, which cannot learn while you label. "
                "Open its report.html, or adapt again without --method."
            )
        self.data, model = run.read_data(), load_model(run, Hardware.find("cpu"), None, None)
        self.folder, self.journal = folder.resolve(), Journal(run.journal)
        self.learner = ActiveLearner(model, self.data)
        self.run = Result(model, self.data, self.learner.predictions(), run.read_record())  # as it was saved
        self.view, self.version = Overview(self.data, self.run.predictions, self.run.record), -1
        self.catch_up()

    def catch_up(self) -> None:
        """Learn what the journal has gained, from this process or another."""
        file = self.journal.file
        if (size := file.stat().st_size if file.exists() else 0) == self.version:
            return
        self.edits: list[Json] = self.journal.edits()
        self._learn(self.run.data.edited(self.edits))
        before, predictions = self.view, self.learner.predictions()
        names = group_names(self.run.model, self.data, predictions) or self.run.record.get("group_names")
        self.view, self.version = Overview(self.data, predictions, {**self.run.record, "group_names": names}), size
        moved = before.predictions.label != self.view.predictions.label
        self.changed = np.flatnonzero(moved & ~before.data.labelled & ~self.data.labelled)
        self.checks = self._checks()

    def record(self, edit: Json) -> None:
        if edit["op"] in ("rename", "drop"):  # tried first, since a run that cannot be fitted would not open again
            self._learn(self.data.edited([edit]))
            self.version = -1
        self.journal.append(edit)
        self.catch_up()

    def digests(self, rows: Rows) -> list[str]:
        if not rows or max(rows) >= len(self.data.target):
            raise UnidaError("Choose some of this run's images.")
        return [self.data.target.digests[row] for row in rows]

    @property
    def names(self) -> list[str]:
        """The classes, and the new names that only checks have given."""
        return [name for name in dict.fromkeys([*self.learner.classes, *self.checks.values()]) if name != UNKNOWN]

    def verdicts(self) -> np.ndarray:
        """Whether each checked image is labelled right. Unknown is right for a name that the model lacks."""
        classes, labels = set(self.learner.classes), self.view.predictions.label
        return np.array([labels[row] == (name if name in classes else UNKNOWN) for row, name in self.checks.items()])

    def acceptance(self, precision: float) -> Acceptance:
        if not self.checks:
            return Acceptance(precision, None, 0.0, 0, None)
        confidence, pool = self.view.predictions.confidence, ~self.data.labelled & ~self.data.target.blank
        return acceptance_cut(confidence[pool], confidence[[*self.checks]], self.verdicts(), precision)

    @cached_property
    def lengths(self) -> np.ndarray:
        features = self.run.data.target.features
        return np.sqrt(np.einsum("ij,ij->i", features, features)).clip(1e-12)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {digest: row for row, digest in enumerate(self.run.data.target.digests)}

    def _learn(self, data: RunData) -> None:
        old, new = self.data.source, data.source
        if (old.labels, old.digests) == (new.labels, new.digests):  # the learner would fit an equal copy anew
            data = replace(data, source=old)
        self.learner.learn(data)
        self.data = data

    def _checks(self) -> dict[int, str]:
        """The true names of the checked images, by row. One that the model has since learnt no longer counts."""
        checks: dict[str, str] = {}
        for edit in self.edits:
            if edit["op"] == "check":
                checks |= edit["labels"]
            elif edit["op"] in ("rename", "drop"):
                old, new = edit.get("old", edit.get("name")), edit.get("new", UNKNOWN)
                checks = {digest: new if name == old else name for digest, name in checks.items()}
        rows, labels = self._rows, self.data.labels
        return {rows[digest]: name for digest, name in checks.items() if digest in rows and digest not in labels}
