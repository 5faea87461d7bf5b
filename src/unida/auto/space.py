"""The space in which target images are compared with each other and with the classes."""

import math
from dataclasses import dataclass, replace

import numpy as np

from unida.auto.source import Source, covariance
from unida.model.arrays import sums_by, unit

SHRINKAGE = 4.0  # mean eigenvalues added to the covariance, which often rests on fewer images than it has dimensions
LOPSIDEDNESS = 4.0  # how readily an offset towards some classes is put down to the class mix
DISTANT = 2.5  # the distance between domains, in units of that between classes, at which half of the mix is believed
FEW = 4  # target images, at which half of their offset from the source is believed
PAIRS = 100  # target images of known classes, at which their spread counts half as much as the source's
RIDGE = 0.1  # of the mean squared length, since class means are linearly dependent
TINY = 1e-12


@dataclass(frozen=True)
class Space:
    whitening: np.ndarray
    source_centre: np.ndarray
    target_centre: np.ndarray

    def source(self, features: np.ndarray) -> np.ndarray:
        return unit(features @ self.whitening - self.source_centre)

    def target(self, features: np.ndarray) -> np.ndarray:
        return unit(features @ self.whitening - self.target_centre)


def fit_space(source: Source, target: np.ndarray) -> Space:
    """Damp the directions in which images of one class differ, and centre each domain. Features have unit length."""
    return _centred(_whitening(source.covariance), source, target)


def adapted_space(source: Source, target: np.ndarray, answers: np.ndarray) -> Space:
    """As `fit_space`, given first answers. They show how a class varies in the target, and how far it moved."""
    weights = answers[:, :-1].max(1) * (answers[:, -1] < 0.5)
    labels, classes = answers[:, :-1].argmax(1), len(source.means)
    sizes = np.bincount(labels, weights, classes).astype(np.float32)
    means = sums_by(labels, weights[:, None] * target, classes) / (sizes[:, None] + TINY)
    spread, spare = covariance((target - means[labels]) * np.sqrt(weights)[:, None]), (sizes - 1).clip(0).sum()
    space = _centred(_whitening(source.covariance + spread * (spare / (spare + PAIRS))), source, target)
    # Classes that both domains have give the offset whatever the class mix is; a few of them give it poorly.
    seen = sizes / (sizes + FEW) * (source.counts > 0)
    offsets = (means - source.means) @ space.whitening + space.source_centre - space.target_centre
    return replace(space, target_centre=space.target_centre + seen @ offsets / (seen.sum() + 0.5))


def gap(source: Source, space: Space) -> float:
    """The logarithm of the distance between the domains, in units of that between the classes."""
    means, step = source.means[source.counts > 0] @ space.whitening, space.target_centre - space.source_centre
    return min(math.log(_in_class_distances(step, means) + 0.3), 2.0) if len(means) > 1 else 0.0


def _whitening(covariance: np.ndarray) -> np.ndarray:
    return inverse_factor(covariance + SHRINKAGE * np.eye(len(covariance), dtype=np.float32)).T


def _centred(whitening: np.ndarray, source: Source, target: np.ndarray) -> Space:
    means, whitened = source.means[source.counts > 0] @ whitening, target @ whitening
    if len(means) < 2:
        centre = whitened.sum(0) / (len(target) + 1)
        return Space(whitening, centre, centre)
    offset = even_centre(whitened, means) - means.mean(0)
    return Space(whitening, means.mean(0), means.mean(0) + offset * (len(target) / (len(target) + FEW)))


def even_centre(target: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Where the target's mean would be if it held the classes evenly.

    Its offset towards some classes may be the domain's style, which should go, or its class mix, which should stay.
    The larger it is beside the target's own spread among the classes, the more of it is taken for the mix.
    """
    offsets, common = means - means.mean(0), unit(means.mean(0))
    # What all classes share is stronger in some domains than in others, and says nothing of the mix.
    distinct = offsets - np.outer(offsets @ common, common)
    gram = distinct.T @ distinct if len(means) > means.shape[1] else distinct @ distinct.T
    gram[np.diag_indices_from(gram)] += RIDGE * np.square(distinct).sum(1).mean() + TINY
    if len(means) > means.shape[1]:
        among_classes = target @ np.linalg.solve(gram, distinct.T @ offsets)
    else:
        among_classes = target @ distinct.T @ np.linalg.solve(gram, offsets)
    mix = among_classes.mean(0)
    lean, spread = LOPSIDEDNESS * np.square(mix).sum(), np.square(among_classes - mix).sum(1).mean()
    # Between distant domains, the style alone leans towards some class by more than any mix could.
    distance = _in_class_distances(target.mean(0) - means.mean(0) - mix, means)
    return target.mean(0) - mix * (lean / (lean + spread + TINY) / (1 + (distance / DISTANT) ** 4))


def _in_class_distances(step: np.ndarray, means: np.ndarray) -> float:
    return float(np.linalg.norm(step)) / (float(means.var(0, ddof=1).sum()) ** 0.5 + TINY)


def inverse_factor(matrix: np.ndarray) -> np.ndarray:
    """The inverse of its Cholesky factor. By halves, this is five times as fast as numpy's general inverse."""
    if len(matrix) <= 64:
        return np.linalg.inv(np.linalg.cholesky(matrix))
    half = len(matrix) // 2
    return extended_factor(inverse_factor(matrix[:half, :half]), matrix[half:])


def extended_factor(inverse: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`inverse_factor` of a matrix that has gained these rows, from that of the matrix before."""
    known = rows[:, : len(inverse)] @ inverse.T
    corner = inverse_factor(rows[:, len(inverse) :] - known @ known.T)
    return np.block([[inverse, np.zeros_like(known.T)], [-corner @ known @ inverse, corner]])
