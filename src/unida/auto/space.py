"""The space in which target images are compared with each other and with the classes."""

from dataclasses import dataclass

import numpy as np

from unida.auto.source import Source
from unida.model.arrays import unit

SHRINKAGE = 4.0  # mean eigenvalues added to the covariance, which often rests on fewer images than it has dimensions
LOPSIDEDNESS = 4.0  # how readily an offset towards some classes is put down to the class mix
FEW = 4  # target images, at which half of their offset from the source is believed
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
    covariance = source.covariance()
    covariance /= covariance.diagonal().mean() + TINY
    covariance[np.diag_indices_from(covariance)] += SHRINKAGE
    whitening = inverse_factor(covariance).T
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
    return target.mean(0) - mix * (lean / (lean + spread + TINY))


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
