"""The few operations that numpy and torch spell differently.

The default method computes in numpy. The same functions take torch tensors when they are exported or trained.
"""

import sys
from typing import Any

import numpy as np

Array = Any  # numpy's or torch's
CHUNK = 4_096  # images that are scored at once


def library(array: Array) -> Any:
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def unit(rows: Array) -> Array:
    """Scaled to length 1. A row of zeros stays so."""
    return rows / (library(rows).einsum("...d,...d->...", rows, rows)[..., None] + 1e-30) ** 0.5


def shares(rows: Array) -> Array:
    """Scaled to a sum of 1."""
    return rows / rows.sum(-1)[..., None]


def softmax(logits: Array) -> Array:
    xp = library(logits)
    return shares(xp.exp((logits - xp.amax(logits, -1)[..., None]).clip(-60, 0)))  # subnormal numbers are slow


def sigmoid(logits: Array) -> Array:
    return 0.5 + 0.5 * library(logits).tanh(logits / 2)


def joined(*parts: Array) -> Array:
    """Side by side, along the last axis."""
    return library(parts[0]).concatenate(parts, -1)


def top(scores: Array, count: int) -> tuple[Array, Array]:
    """The largest few of each row, in falling order, and their columns."""
    if library(scores) is not np:
        return tuple(scores.topk(count))
    # For a few columns, repeated argmax is several times as fast as argpartition.
    left, rows = np.array(scores, order="C"), np.arange(len(scores))
    values, columns = np.empty((len(rows), count), scores.dtype), np.empty((len(rows), count), np.int64)
    for rank in range(count):
        columns[:, rank] = best = left.argmax(1)
        values[:, rank], left[rows, best] = left[rows, best], -np.inf
    return values, columns


def sums_by(groups: Array, rows: Array, count: int) -> Array:
    """The sum of the rows in each of `count` groups."""
    if library(rows) is not np:
        return rows.new_zeros(count, rows.shape[1]).index_add(0, groups, rows)
    sums, order = np.zeros((count, rows.shape[1]), rows.dtype), groups.argsort(kind="stable")
    for group, members in enumerate(np.split(order, np.bincount(groups, minlength=count).cumsum()[:-1])):
        sums[group] = rows[members].sum(0)
    return sums


def rows_at(rows: Array, index: Array) -> Array:
    """`rows[index]`, whose gradient torch takes far more slowly."""
    if library(rows) is np:
        return rows[index]
    return rows.index_select(0, index.reshape(-1)).reshape(*index.shape, *rows.shape[1:])


def mixed(weights: Array, rows: Array) -> Array:
    """For each image, the weighted sum of its few rows: n x k weights of n x k x d rows."""
    return (weights[:, None] @ rows)[:, 0]
