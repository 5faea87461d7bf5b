from collections import Counter

import numpy as np
import pytest
from scipy.stats import binomtest

from unida import Predictions, evaluate

CLASSES = list("abcdef")


def scored(closest, scores, truth):
    blank, labels = np.full(len(truth), ""), np.where(scores > 0.5, "unknown", closest)
    return evaluate(Predictions(blank, labels, closest, scores, scores, blank, CLASSES), truth)


@pytest.mark.parametrize("right", [0, 1, 37, 50])
def test_the_accuracy_has_wilsons_interval(right):
    result = scored(np.where(np.arange(50) < right, "a", "b"), np.zeros(50), np.full(50, "a"))
    expected = binomtest(right, 50).proportion_ci(method="wilson")
    assert result.intervals["accuracy"] == pytest.approx((expected.low, expected.high), abs=1e-4)
    assert set(result.intervals) == {"accuracy", "class_accuracy", "os", "os_star"}


def test_spot_checks_cover_the_score_of_all_images():
    random, size = np.random.default_rng(0), 5000
    truth = random.choice([*CLASSES, "x", "y"], size, p=[0.25, 0.15, 0.1, 0.1, 0.05, 0.05, 0.2, 0.1])
    known = np.isin(truth, CLASSES)
    closest = np.where(known & (random.random(size) < np.where(truth == "b", 0.5, 0.9)), truth, "a")
    scores = np.where(known, random.beta(2, 5, size), random.beta(4, 2, size))
    whole, covered = scored(closest, scores, truth), Counter()
    for _ in range(300):
        rows = random.choice(size, 50, replace=False)
        for name, (low, high) in scored(closest[rows], scores[rows], truth[rows]).intervals.items():
            covered[name] += low <= whole.metrics[name] <= high
    assert len(covered) == 10 and min(covered.values()) >= 0.92 * 300
    assert all(0 < high - low < 0.06 for low, high in whole.intervals.values())


def test_an_h_score_of_zero_is_not_certain():
    low, high = scored(np.array(["a", "a"]), np.array([0.9, 0.1]), np.array(["a", "x"])).intervals["h_score"]
    assert low == 0 and 0.3 < high < 1
