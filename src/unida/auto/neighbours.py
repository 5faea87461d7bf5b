"""Nearest neighbours, found a block at a time, and what follows from them: smoothing, copies and clusters."""

import numpy as np

from unida.model.arrays import mixed, sums_by, top, unit

BLOCK = 512  # rows of similarities that exist at once
ONE_WAY = 0.1  # the weight of a neighbour that does not count the image among its own; a mutual one has 1 more
SPREAD = 0.85  # the share of an image that its neighbours replace in each round
ROUNDS = 8


def nearest(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each point's largest cosines to the others, and which they are. Too few others are made up by itself, at -1."""
    cosines = np.full((len(points), count), -1, np.float32)
    others, found = np.arange(len(points))[:, None].repeat(count, 1), min(count, len(points) - 1)
    for start in range(0, len(points), BLOCK):
        block = slice(start, start + BLOCK)
        products = points[block] @ points.T
        np.fill_diagonal(products[:, start:], -np.inf)
        cosines[block, :found], others[block, :found] = top(products, found)
    return cosines, others


def edge_weights(cosines: np.ndarray, others: np.ndarray) -> np.ndarray:
    """High for a close and mutual neighbour. A row sums to less than 1 where an image has few such."""
    mutual = (others[others] == np.arange(len(others))[:, None, None]).any(2)
    weights = (mutual + np.float32(ONE_WAY)) * (cosines.clip(0) / max(np.median(cosines[:, 0]), 0.3)) ** 2
    return weights / (weights.sum(1, keepdims=True) + ONE_WAY)


def smoothed(rows: np.ndarray, weights: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Each row mixed with those that it reaches over the neighbour graph."""
    weights = SPREAD * weights
    own, result = (1 - weights.sum(1, keepdims=True)) * rows, rows
    for _ in range(ROUNDS):
        blocks = (slice(start, start + BLOCK) for start in range(0, len(rows), BLOCK))
        result = own + np.concatenate([mixed(weights[block], result[others[block]]) for block in blocks])
    return result


def leaders(points: np.ndarray, least: float) -> np.ndarray:
    """For each point, the earliest one that stands for it: itself, or one above this cosine."""
    leader = np.arange(len(points))
    for start in range(0, len(points), BLOCK):
        close = np.tril(points[start : start + BLOCK] @ points[: start + BLOCK].T > least, start - 1)
        for row in np.flatnonzero(close.any(1)):
            earlier = np.flatnonzero(close[row])
            leader[start + row] = next(iter(earlier[leader[earlier] == earlier]), start + row)
    return leader


def clusters(points: np.ndarray, least: float, most: int | None = None) -> np.ndarray:
    """Average linkage of unit points, numbered from 0, largest first.

    Clusters merge while their mean cosine exceeds `least`, and until there are `most`. That mean is the dot product
    of their means. A merged cluster is never nearer to a third than its parts were, so all mutually nearest pairs
    can merge in one round.
    """
    members, sums, sizes = np.arange(len(points)), points, np.ones((len(points), 1), np.float32)
    while len(sums) > 1:
        cosine, other = (each[:, 0] for each in nearest(sums / sizes, 1))
        own = np.arange(len(sums))
        joins = (other[other] == own) & (other < own) & (cosine > least)
        if not joins.any() or len(sums) <= (most or 0):
            break
        kept, merged = np.unique(np.where(joins, other, own), return_inverse=True)
        members, sums, sizes = merged[members], sums_by(merged, sums, len(kept)), sums_by(merged, sizes, len(kept))
    return (-sizes[:, 0]).argsort(kind="stable").argsort()[members]


def k_means(points: np.ndarray, count: int, rounds: int = 3) -> np.ndarray:
    """Each point's cluster, starting from the first points."""
    centres = points[:count]
    for _ in range(rounds):
        members = np.concatenate([(points[i : i + BLOCK] @ centres.T).argmax(1) for i in range(0, len(points), BLOCK)])
        centres = unit(sums_by(members, points, count))
    return np.unique(members, return_inverse=True)[1]
