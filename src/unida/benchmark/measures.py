"""What is measured and kept of a finished run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from unida.adapter import Adapter
from unida.benchmark.tasks import Task
from unida.benchmark.trials import Result
from unida.data.classes import UNKNOWN
from unida.evaluation.metrics import auroc, calibration_error, metrics
from unida.evaluation.probe import one_shot_accuracy
from unida.evaluation.truth import spelt_as_source
from unida.files import replacing
from unida.model.predictions import Predictions

MOST_EMBEDDINGS = 5000  # kept of a run: all of any Office target, and 20 MB at ResNet-50's width
RECORDED = "method settings seed device precision versions seconds findings far_apart warnings curves"  # of a run
SURE = 0.9  # a confidence


def truth_of(task: Task, predictions: Predictions) -> tuple[np.ndarray, np.ndarray]:
    """The true classes of the target images that could be read, and whether the source has each."""
    labels = task.target.labels
    if predictions.skipped:
        labels = labels[[str(file) not in predictions.skipped for file in task.target.items]]
    truth = spelt_as_source(labels.tolist(), predictions.classes).classes.astype(str)
    return truth, np.isin(truth, predictions.classes)


def measured(task: Task, adapter: Adapter) -> Result:
    predictions, record = adapter.predictions_, adapter.record_
    truth, known = truth_of(task, predictions)
    right = predictions.label == np.where(known, truth, UNKNOWN)
    inner = adapter.image_scores_ if known.any() and not known.all() else {}
    rejected, unknown_share = float(np.mean(predictions.label == UNKNOWN)), float(np.mean(~known))
    # A method that gives no estimate of the unknown share is judged by the share that it rejects.
    estimate = (record.get("unknown_share") or {"value": rejected})["value"]
    return {
        "dataset": task.dataset,
        "shift": task.shift,
        "pair": task.pair,
        **metrics(predictions, truth, known),
        **{f"{name} AUROC": auroc(scores, known) for name, scores in inner.items()},
        "sure_and_wrong": float(np.mean(~right & (predictions.confidence >= SURE))),
        "calibration_error": calibration_error(predictions.confidence, right),
        "rejected": rejected,
        "unknown_share": unknown_share,
        "share_error": abs(estimate - unknown_share),
        **_range("accuracy", record.get("expected_accuracy"), float(right.mean())),
        **_range("share", record.get("unknown_share"), unknown_share),
        **{key: record[key] for key in RECORDED.split() if key in record},
    }


def _range(name: str, estimate: Mapping[str, float] | None, actual: float) -> Result:
    """A method's own estimate, and whether its range held the actual value."""
    if not estimate:
        return {}
    held = estimate["low"] <= actual <= estimate["high"]
    return {f"{name}_range_held": float(held)} | {f"estimated_{name}_{key}": value for key, value in estimate.items()}


def keep_arrays(task: Task, adapter: Adapter, file: Path) -> None:
    """Each image's result and a sample of embeddings, so that an analysis needs no second training."""
    predictions = adapter.predictions_
    assert predictions.embeddings is not None
    truth, known = truth_of(task, predictions)
    rows = np.sort(np.random.default_rng(0).permutation(len(truth))[:MOST_EMBEDDINGS])
    arrays: dict[str, Any] = {
        "truth": truth,
        "known": known,
        "label": predictions.label.astype(str),
        "confidence": predictions.confidence,
        "unknown_score": predictions.unknown_score,
        "rows": rows,
        "embeddings": predictions.embeddings[rows].astype(np.float16),
    }
    with replacing(file) as draft, draft.open("wb") as stream:
        np.savez(stream, **arrays)


def kept_embeddings(file: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The embeddings, their true classes, and whether the source has those."""
    with np.load(file) as arrays:
        rows = arrays["rows"]
        return arrays["embeddings"].astype(np.float32), arrays["truth"][rows], arrays["known"][rows]


def probed(file: Path) -> float | None:
    embeddings, truth, known = kept_embeddings(file)
    return one_shot_accuracy(embeddings[~known], truth[~known])
