"""Scoring a run, a predictions file or predictions in memory."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from unida.data.classes import UNKNOWN
from unida.data.columns import Columns
from unida.errors import UnidaError
from unida.evaluation.intervals import Interval, intervals
from unida.evaluation.metrics import ClassResult, class_results, metrics, roc_curve
from unida.evaluation.truth import Truth, read_truth, spelt_as_source
from unida.model.predictions import Predictions
from unida.runs.folder import Run


@dataclass(frozen=True)
class Evaluation:
    images: int
    metrics: dict[str, float | None]
    classes: list[ClassResult]
    notes: list[str]
    intervals: dict[str, Interval]  # 95%, by the metrics' names
    roc: list[tuple[float, float]]


def evaluate(
    predictions: Predictions | str | Path,
    truth: Any,
    classes: Sequence[str] | None = None,
    *,
    h3: bool = True,
    path_column: str | None = None,
    label_column: str | None = None,
) -> Evaluation:
    """Score predictions, a run folder or a predictions file.

    `truth` is class folders, a list file or a CSV, or one label for each prediction. `classes` are the source's;
    only a predictions file outside its run folder does not know them. Images given with `--labels` are left out.
    """
    if not isinstance(predictions, Predictions):
        predictions = _read(Path(predictions))
    predictions = predictions.typed(str)
    notes, classes = [], [str(name) for name in (predictions.classes if classes is None else classes)]
    if not classes:
        classes = sorted({*predictions.label, *predictions.closest_class} - {"", UNKNOWN})
        notes.append(
            f"The source is taken to have the {len(classes)} classes that the predictions name. "
            "If it has more, give it with --source."
        )
    if isinstance(truth, str | os.PathLike):
        matched = read_truth(Path(truth), predictions.path.tolist(), classes, Columns(path_column, label_column))
    elif len(truth) == len(predictions):
        matched = spelt_as_source(list(np.asarray(truth)), classes)
    else:
        raise UnidaError(f"There are {len(predictions):,} predictions and {len(truth):,} labels. Give one each.")
    matched = _unlabelled(matched, predictions)
    scored, known = predictions[matched.rows], np.isin(matched.classes.astype(str), classes)
    values, results = metrics(scored, matched.classes, known, h3), class_results(scored.label, matched.classes, known)
    roc = roc_curve(scored.unknown_score, known)
    return Evaluation(len(scored), values, results, notes + matched.notes, intervals(values, results), roc)


def run_at(place: Path) -> Run | None:
    """The run that `place` is, or whose own predictions file it is."""
    run = Run(place if place.is_dir() else place.parent)
    return run if place.is_dir() or (place == run.predictions and run.files) else None


def _unlabelled(truth: Truth, predictions: Predictions) -> Truth:
    if predictions.labelled is None or (kept := ~predictions.labelled[truth.rows]).all():
        return truth
    if not kept.any():
        raise UnidaError(
            "The model has learnt from a label for every image of this truth, so they cannot test it. "
            "Give a truth of other images, such as those of `unida suggest --random`."
        )
    note = f"{(~kept).sum():,} images whose labels the model has learnt from are not scored."
    return Truth(truth.rows[kept], truth.classes[kept], [*truth.notes, note])


def _read(place: Path) -> Predictions:
    if not place.exists():
        raise UnidaError(f"{place} does not exist. Give a run folder or a predictions file.")
    return run.read_predictions() if (run := run_at(place)) else Predictions.from_csv(place)
