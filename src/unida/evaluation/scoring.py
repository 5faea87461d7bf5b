"""Scoring a run, a predictions file or predictions in memory."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from unida.data.classes import UNKNOWN
from unida.errors import UnidaError
from unida.evaluation.metrics import ClassResult, class_results, metrics
from unida.evaluation.truth import read_truth, spelt_as_source
from unida.predictions import Predictions
from unida.runs import Run


@dataclass(frozen=True)
class Evaluation:
    images: int
    metrics: dict[str, float | None]
    classes: list[ClassResult]
    notes: list[str]


def evaluate(
    predictions: Predictions | str | Path,
    truth: Any,
    classes: Sequence[str] | None = None,
    *,
    h3: bool = True,
) -> Evaluation:
    """Score predictions, a run folder or a predictions file.

    `truth` is class folders, a list file or a CSV, or one label for each prediction. `classes` are the source's;
    only a predictions file outside its run folder does not know them.
    """
    if not isinstance(predictions, Predictions):
        predictions = _read(Path(predictions))
    notes, classes = [], list(classes or predictions.classes)
    if not classes:
        classes = sorted({*predictions.label, *predictions.closest_class} - {"", UNKNOWN})
        notes.append(
            f"The source is taken to have the {len(classes)} classes that the predictions name. "
            "If it has more, give it with --source."
        )
    if isinstance(truth, str | os.PathLike):
        matched = read_truth(Path(truth), predictions.path.tolist(), classes)
    elif len(truth) == len(predictions):
        matched = spelt_as_source(list(np.asarray(truth)), classes)
    else:
        raise UnidaError(f"There are {len(predictions):,} predictions and {len(truth):,} labels. Give one each.")
    scored, known = predictions[matched.rows], np.isin(matched.classes.astype(str), classes)
    return Evaluation(
        len(scored),
        metrics(scored, matched.classes, known, h3),
        class_results(scored.label, matched.classes, known),
        notes + matched.notes,
    )


def _read(place: Path) -> Predictions:
    if not place.exists():
        raise UnidaError(f"{place} does not exist. Give a run folder or a predictions file.")
    run = Run(place if place.is_dir() else place.parent)
    if place.is_dir() or (place == run.predictions and run.description.exists()):
        return run.read_predictions()
    return Predictions.from_csv(place)
