import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from unida import Predictions, evaluate
from unida.evaluation.metrics import calibration_error, roc_curve, score

CLASSES = ["a", "b", "gone"]


def scored(rows, embeddings=None):
    """Rows of (truth, closest class, unknown score); a score above 0.5 is rejected."""
    truth, closest, scores = (np.array(column) for column in zip(*rows, strict=True))
    labels, blank = np.where(scores > 0.5, "unknown", closest), np.full(len(rows), "")
    return evaluate(Predictions(blank, labels, closest, scores, scores, blank, CLASSES, embeddings), truth).metrics


WORKED = [
    *[("a", "a", 0.1), ("a", "a", 0.2), ("a", "a", 0.6), ("a", "gone", 0.3), ("b", "b", 0.4)],
    *[("x", "a", 0.9), ("y", "b", 0.8), ("y", "b", 0.4), ("y", "gone", 0.2)],
]


def test_a_task_is_scored_by_the_h_score_or_else_by_accuracy():
    truth, answers = np.array([0, 0, 0, 0, 1, -1, -1, -1, -1]), np.array([0, 0, -1, 2, 1, -1, -1, 1, 2])
    assert score(answers, truth) == pytest.approx(2 * 0.75 * 0.5 / 1.25) == scored(WORKED)["h_score"]
    assert score(answers[:5], truth[:5]) == 3 / 5
    assert score(answers[5:], truth[5:]) == 2 / 4


def test_worked_values():
    embeddings = np.eye(2)[[0, 0, 0, 0, 0, 0, 1, 1, 1]]
    assert scored(WORKED, embeddings) == pytest.approx(
        {
            "accuracy": 5 / 9,
            "class_accuracy": (1 / 2 + 1 + 1 + 1 / 3) / 4,
            "os_star": 3 / 4,
            "unk": 1 / 2,
            "unk_per_class": 2 / 3,
            "os": (2 * 3 / 4 + 1 / 2) / 3,
            "h_score": 3 / 5,
            "hos": 12 / 17,
            "h3": 3 / (4 / 3 + 2 + 1),
            "auroc": (4 + 3.5 + 2 + 3 + 2.5) / 20,
            "oscr": (4 + 3.5 + 2 + 2.5) / 20,
        }
    )


def test_without_unknowns_their_metrics_are_missing():
    metrics = scored(WORKED[:5])
    assert {name for name, value in metrics.items() if value is not None} == {
        "accuracy",
        "class_accuracy",
        "os",
        "os_star",
    }


def test_h_score_is_zero_when_nothing_is_right():
    assert scored([("a", "b", 0.1), ("x", "a", 0.1)])["h_score"] == 0


row = st.tuples(st.sampled_from("abxy"), st.sampled_from(CLASSES), st.sampled_from([0.0, 0.2, 0.5, 0.7, 1.0]))


@given(st.lists(row, max_size=30))
def test_ranking_metrics_against_all_pairs(rows):
    rows = [*rows, ("a", "a", 0.5), ("x", "a", 0.7)]
    metrics, unknown = scored(rows), [truth not in CLASSES for truth, _, _ in rows]
    pairs = [(k, u) for k in rows if k[0] in CLASSES for u in rows if u[0] not in CLASSES]
    oscr = np.mean([(k[0] == k[1]) * ((k[2] < u[2]) + (k[2] == u[2]) / 2) for k, u in pairs])
    assert metrics["auroc"] == pytest.approx(roc_auc_score(unknown, [score for _, _, score in rows]))
    assert metrics["oscr"] == pytest.approx(oscr)
    assert metrics == pytest.approx(scored(rows[::-1] * 2))
    assert (
        min(metrics["os_star"], metrics["unk"]) - 1e-9
        <= metrics["h_score"]
        <= max(metrics["os_star"], metrics["unk"]) + 1e-9
    )


@given(st.lists(st.tuples(st.booleans(), st.sampled_from([0.0, 0.2, 0.5, 1.0])), max_size=30))
def test_the_area_under_the_roc_curve_is_auroc(rows):
    known, scores = map(np.array, zip(*rows, (True, 0.5), (False, 0.7), strict=True))
    false, true = np.array(roc_curve(scores, known)).T
    assert np.diff(false) @ (true[1:] + true[:-1]) / 2 == pytest.approx(roc_auc_score(~known, scores))


def test_calibration_error():
    confidence, right = np.array([1, 1, 0.5, 0.5, 0.5]), np.array([1, 0, 1, 1, 1])
    assert calibration_error(confidence, right) == pytest.approx(2 / 5 * 0.5 + 3 / 5 * 0.5)
