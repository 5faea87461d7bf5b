"""Keeping an evaluation in its run: as metrics.json, and in the report."""

from collections import Counter
from dataclasses import asdict
from typing import Any

from unida.data.classes import UNKNOWN
from unida.evaluation.metrics import MEANINGS, TITLES, ClassResult
from unida.evaluation.scoring import Evaluation
from unida.files import write_json
from unida.runs.folder import Run
from unida.web.report import add_evaluation

MATRIX_CLASSES = 50  # rows, and columns for other labels; a larger matrix cannot be read


def as_json(evaluation: Evaluation) -> dict[str, Any]:
    return {key: value for key, value in asdict(evaluation).items() if key != "roc"}


def record_evaluation(run: Run, evaluation: Evaluation, truth_name: str) -> bool:
    """False if the run has lost its report, so that only the metrics were written."""
    write_json(run.metrics, as_json(evaluation))
    metrics = {
        name: {
            "title": TITLES[name],
            "meaning": MEANINGS[name],
            "value": value,
            "interval": evaluation.intervals.get(name),
        }
        for name, value in evaluation.metrics.items()
        if value is not None
    }
    known = [each for each in evaluation.classes if each.known]
    scores = {
        "truth": truth_name,
        "images": evaluation.images,
        "notes": evaluation.notes,
        "metrics": metrics,
        "matrix": _matrix(evaluation.classes),
        "roc": evaluation.roc,
        "knownRejected": sum(c.rejected * c.images for c in known) / max(1, sum(c.images for c in known)),
    }
    return add_evaluation(run.report, scores)


def _matrix(classes: list[ClassResult]) -> dict[str, Any]:
    """The confusion matrix of the classes with most mistakes, and the labels that they were given most."""
    worst = {each.name for each in sorted(classes, key=lambda c: (c.accuracy - 1) * c.images)[:MATRIX_CLASSES]}
    rows = [each for each in classes if each.name in worst]
    diagonal = [each.name for each in rows if each.known]
    given = sum((Counter(each.given) for each in rows), Counter())
    others = [name for name, _ in given.most_common() if name not in (*diagonal, UNKNOWN)]
    columns = [*diagonal, *others[:MATRIX_CLASSES], UNKNOWN]
    return {
        "classCount": len(classes),
        "columns": columns,
        "rows": [
            {"name": c.name, "known": c.known, "images": c.images, "cells": [c.given.get(name, 0) for name in columns]}
            for c in rows
        ],
    }
