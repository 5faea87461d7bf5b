"""What a model expects of its own answers."""

from typing import NamedTuple

import numpy as np

WIDE_GAP = 0.7  # see `space.gap`: the domains are about twice as far apart as the classes


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def confidence(closest: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """The probability of the answer that is given, from those of the closest class and of unknown."""
    return np.where(unknown > 0.5, unknown, closest)


def doubt(confidence: np.ndarray) -> float:
    """The unit of a range. Mistakes come a class at a time, so it hardly shrinks with more images."""
    return float(np.sqrt(1.01 - confidence.mean()) * (1 + 2 / np.sqrt(len(confidence))))


def estimate(value: float, confidence: np.ndarray, reach: np.ndarray) -> Estimate:
    """`reach` is how many units below and above the value the truth lay, on most left-out tasks."""
    low, high = (value + np.array([-1, 1]) * reach * doubt(confidence)).clip(0, 1).tolist()
    return Estimate(float(value), low, high)


def signs_of(answers: np.ndarray, gap: float) -> np.ndarray:
    """How hard a task seems. The rule's calibration weighs these."""
    sure = confidence(answers[:, :-1].max(1), answers[:, -1]).mean()
    return np.array([1, 5 * (sure - 0.75), 2 / np.sqrt(len(answers)), 2 * max(0, gap - WIDE_GAP)], np.float32)
