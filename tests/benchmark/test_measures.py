from types import SimpleNamespace

import numpy as np
import pytest

from unida.benchmark.configurations import Configuration
from unida.benchmark.measures import measured
from unida.benchmark.tables import suite_summary
from unida.benchmark.tasks import Side, Task
from unida.benchmark.trials import Trial


def side(*labels):
    return Side.whole("a", np.ones((len(labels), 1)), np.array(labels))


def finished(record):
    """Of cat, cat, dog and owl: right and sure, wrong and sure, right, and wrong."""
    label = np.array(["cat", "unknown", "dog", "dog"], dtype=object)
    predictions = SimpleNamespace(
        label=label,
        closest_class=np.array(["cat", "cat", "dog", "dog"], dtype=object),
        confidence=np.array([0.98, 0.92, 0.75, 0.55]),
        unknown_score=np.array([0.0, 0.9, 0.1, 0.4]),
        classes=("cat", "dog"),
        embeddings=None,
        skipped={},
    )
    task = Task("pets", "open", side("cat", "dog"), side("cat", "cat", "dog", "owl"))
    return measured(task, SimpleNamespace(predictions_=predictions, record_=record, image_scores_={}))


def test_honesty_measures_against_worked_values():
    ranges = {"expected_accuracy": {"value": 0.7, "low": 0.6, "high": 0.8}}
    result = finished(ranges | {"unknown_share": {"value": 0.35, "low": 0.2, "high": 0.5}})
    assert result["sure_and_wrong"] == 0.25
    assert result["calibration_error"] == pytest.approx((0.9 + 0.25 + 0.55) / 4)
    assert (result["unknown_share"], result["share_error"]) == (0.25, pytest.approx(0.1))
    assert (result["accuracy_range_held"], result["share_range_held"]) == (0, 1)


def test_a_method_without_estimates_is_judged_by_what_it_rejects():
    result = finished({"unknown_share": None})
    assert result["share_error"] == 0 and "share_range_held" not in result


def test_a_suite_is_averaged_over_pairs_then_shifts_then_datasets():
    scores = [("pets", "open", 0.2), ("pets", "open", 0.4), ("pets", "closed", 0.9), ("fruit", "open", 0.1)]
    trials = [
        Trial(
            Task(*task, side("x"), side("x")), Configuration.parse("dance"), 0, None, {"accuracy": score, "seconds": 1}
        )
        for *task, score in scores
    ]
    for trial, held in zip(trials[1:], (1, 0, 1), strict=True):
        trial.result["accuracy_range_held"] = held
    rows = {name: cell.value for name, (cell,) in suite_summary(trials).rows}
    assert (rows["pets"], rows["fruit"], rows["mean of the datasets"]) == ("60.0", "10.0", "35.0")
    assert rows["accuracy range held"] == "75.0" and "unknown share range held" not in rows
