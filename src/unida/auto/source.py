"""What is taken from the source: class means that mislabelled images do not move, and the spread within classes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unida.auto.neighbours import leaders
from unida.model.arrays import sums_by, unit

MOST_IMAGES = 50_000  # that are read, shared evenly among the classes
SUSPECT_MARGIN = 0.1  # of cosine, by which another class must fit an image better than its own
LEAST_TO_JUDGE = 4  # images in a class
LEAST_HELD_OUT = 30
COPY = 0.985  # the cosine of near copies, about the source's mean


@dataclass(frozen=True)
class Source:
    features: np.ndarray  # of unit length, without the suspects
    labels: np.ndarray
    means: np.ndarray  # zero for a class without pictures
    counts: np.ndarray
    suspects: dict[int, int]  # the class that each such row looks like
    accuracy: float | None  # of the nearest class mean, leaving out each image in turn

    @cached_property
    def covariance(self) -> np.ndarray:
        return covariance(self.features - self.means[self.labels])


def covariance(steps: np.ndarray) -> np.ndarray:
    """Scaled to a mean eigenvalue of 1, unless the steps are only rounding."""
    products = steps.T @ steps
    return products / (products.diagonal().mean() + 1e-8)


def summarise(features: np.ndarray, labels: np.ndarray, classes: int) -> Source:
    rows = first_of_each(labels, max(LEAST_TO_JUDGE, MOST_IMAGES // classes))
    points, labels = unit(features[rows]), labels[rows]
    kept, likeliest, accuracy = np.ones(len(rows), bool), labels, None
    if len(rows):
        centred, judged = unit(points - points.mean(0)), np.bincount(labels)[labels] >= LEAST_TO_JUDGE
        for _ in range(2):  # the second time, without the first suspects in the means
            cosines = held_out_cosines(centred, labels, kept, classes)
            likeliest = cosines.argmax(1)
            kept = ~judged | (cosines.max(1) - cosines[np.arange(len(rows)), labels] < SUSPECT_MARGIN)
            kept |= np.bincount(labels, kept)[labels] < 2  # a class that is like no single thing keeps all
        accuracy = float((likeliest == labels)[judged].mean()) if judged.sum() >= LEAST_HELD_OUT else None
    counts = np.bincount(labels[kept], minlength=classes)
    means = sums_by(labels[kept], points[kept], classes) / counts.clip(1)[:, None].astype(np.float32)
    suspects = dict(zip(rows[~kept].tolist(), likeliest[~kept].tolist(), strict=True))
    return Source(points[kept], labels[kept], means, counts, suspects, accuracy)


def duplicates(features: np.ndarray, source: Source) -> list[list[int]]:
    """Groups of near copies. Copies share their nearest class mean, so only such images are compared."""
    if not len(features):
        return []
    points = unit(unit(features[:MOST_IMAGES]) - source.features.mean(0))
    nearest_mean, groups = (points @ source.means.T).argmax(1), dict[int, list[int]]()
    for each in np.unique(nearest_mean):
        rows = np.flatnonzero(nearest_mean == each)
        for row, leader in zip(rows.tolist(), rows[leaders(points[rows], COPY)].tolist(), strict=True):
            groups.setdefault(leader, []).append(row)
    return sorted(group for group in groups.values() if len(group) > 1)


def first_of_each(labels: np.ndarray, most: int) -> np.ndarray:
    """The first few rows of each class. Rows are ordered by a hash of their content, so this is a random sample."""
    order = labels.argsort(kind="stable")
    return np.sort(order[np.arange(len(order)) - np.searchsorted(labels[order], labels[order]) < most])


def held_out_cosines(points: np.ndarray, labels: np.ndarray, kept: np.ndarray, classes: int) -> np.ndarray:
    """To each class's mean, with the image itself left out of its own."""
    sums = sums_by(labels[kept], points[kept], classes)
    cosines = points @ unit(sums).T
    cosines[np.arange(len(points)), labels] = (points * unit(sums[labels] - points * kept[:, None])).sum(1)
    return cosines
