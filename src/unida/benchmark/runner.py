"""Running every method on every task, one result file a run, so that a benchmark resumes where it stopped."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from unida.adapter import Adapter
from unida.benchmark.tasks import Task
from unida.data.classes import UNKNOWN
from unida.evaluation.metrics import calibration_error
from unida.evaluation.scoring import evaluate
from unida.files import write_json
from unida.progress import progress

Result = dict[str, Any]


def run_benchmark(
    tasks: Sequence[Task], entrants: Mapping[str, Mapping[str, Any]], seeds: Sequence[int], out: Path
) -> list[Result]:
    """`entrants` gives the arguments of an Adapter under the name that tables show."""
    adapters = [(name, Adapter(**options, seed=seed)) for (name, options), seed in product(entrants.items(), seeds)]
    results = []
    with progress("Benchmark", len(tasks) * len(adapters), "runs") as bar:
        for task, (name, adapter) in product(tasks, adapters):
            identity = repr((task.name, task.source.digest(), task.target.digest(), adapter.plan()))
            file = out / "runs" / f"{hashlib.sha256(identity.encode()).hexdigest()[:20]}.json"
            if not file.exists():
                checkpoint = file.with_suffix(".checkpoint")
                write_json(file, _run(task, adapter, checkpoint))
                checkpoint.unlink(missing_ok=True)
            results.append(json.loads(file.read_bytes()) | {"entrant": name})
            bar.update()
    return results


def _run(task: Task, adapter: Adapter, checkpoint: Path) -> Result:
    adapter.fit((task.source.items, task.source.labels), task.target.items, checkpoint=checkpoint)
    predictions, record = adapter.predictions_, adapter.record_
    metrics = evaluate(predictions, task.target.labels).metrics
    expected = np.where(np.isin(task.target.labels, adapter.classes_), task.target.labels, UNKNOWN)
    return {
        "dataset": task.dataset,
        "shift": task.shift,
        "pair": task.pair,
        "score": metrics["accuracy"] if metrics["h_score"] is None else metrics["h_score"],
        **metrics,
        "calibration_error": calibration_error(predictions.confidence, predictions.label == expected),
        "rejected": float(np.mean(predictions.label == UNKNOWN)),
        "unknown_share": float(np.mean(expected == UNKNOWN)),
        **{key: value for key, value in record.items() if key not in ("source", "target")},
    }
