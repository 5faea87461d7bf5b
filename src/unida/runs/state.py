"""A fitted model with its run, which may be in memory, in a folder, or both."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from unida.errors import UnidaError
from unida.model.model import Model
from unida.model.predictions import Predictions
from unida.runs.folder import Run
from unida.runs.models import save_model
from unida.runs.result import Result

log = logging.getLogger(__name__)

Reporter = Callable[[Result, Path], None]


@dataclass
class State:
    model: Model
    reads: Sequence[str | Path]  # the inputs, which no output may replace
    held: Result | None = None  # a loaded run is read only as far as it is needed
    run: Run | None = None  # where it was loaded from
    description: dict[str, Any] = field(default_factory=dict)  # that run's model.json
    new_cut: bool = False  # all that differs from that run

    @classmethod
    def of(cls, result: Result, integer_labels: bool, reads: Sequence[str | Path]) -> Self:
        model, data = result.model, result.data
        model = replace(model, integer_labels=integer_labels and all(name.isdecimal() for name in model.classes))
        return cls(
            model, [*reads, *data.source.places, *data.target.places, *_weights(model)], replace(result, model=model)
        )

    @classmethod
    def loaded(cls, run: Run, model: Model) -> Self:
        return cls(model, _weights(model), run=run, description=run.describe())

    def with_cut(self, result: Result, reads: Sequence[Path]) -> Self:
        return replace(self, model=result.model, reads=[*self.reads, *reads], held=result, new_cut=True)

    def predictions(self) -> Predictions:
        if self.held:
            return self.held.predictions
        read, pictures = self._origin().read_predictions(), self._origin().read_pictures()
        return replace(read, pictures=np.fromiter(map(pictures.get, read.path), object)) if pictures else read

    def record(self) -> dict[str, Any]:
        return self.held.record if self.held else self._origin().read_record()

    def result(self) -> Result:
        if self.held is None:
            data = self._origin().read_data()
            self.held = Result(self.model, data, self.model.predict(data.target), self.record())
        return self.held

    def save(self, run: Run, overwrite: bool, write_report: Reporter, add_acceptance: Reporter) -> None:
        origin = self._origin() if self.run else None
        run.claim(overwrite, self.reads)
        in_place = origin is not None and run.folder.exists() and run.folder.samefile(origin.folder)
        with run.replacing() as draft:
            if origin:  # its images may be gone, so its report is kept
                draft.copy_from(origin)
                if self.new_cut:
                    draft.write_answers(self.result())
                    add_acceptance(self.result(), draft.report)
                    save_model(self.model, draft)
            else:
                draft.write_results(self.result())
                write_report(self.result(), draft.report)
                save_model(self.model, draft)
        if in_place:
            self.description = run.describe()
        elif run.journal.exists():
            log.warning("%s keeps its edits from review. `unida review` and `unida update` will use them.", run.folder)

    def _origin(self) -> Run:
        assert self.run is not None
        if self.run.describe() != self.description:
            raise UnidaError(f"{self.run.folder} has been replaced since it was loaded. Load it again.")
        return self.run


def _weights(model: Model) -> list[Path]:
    return [Path(model.spec.weights)] if model.spec and model.spec.weights else []
