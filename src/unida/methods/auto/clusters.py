"""Average-linkage clustering without a matrix of all pairs."""

import torch
from torch import Tensor

from unida.methods.auto.neighbours import nearest

ALIKE = 0.95  # points this close merge at once; pair by pair, a burst of near copies would take a round each


def means_by(labels: Tensor, points: Tensor, count: int) -> Tensor:
    """The mean point of each of `count` labels, or zero where it has none."""
    sums = points.new_zeros(count, points.shape[1]).index_add_(0, labels, points)
    return sums / labels.bincount(minlength=count).clamp(min=1)[:, None]


def cluster(points: Tensor, least: float) -> Tensor:
    """Number the clusters of unit points from 0, largest first. Two merge while their mean cosine exceeds `least`.

    That mean is the dot product of their means. A merged cluster is never nearer to a third than its parts were,
    so all mutually nearest pairs can merge in one round, and a cluster with nothing near is finished.
    """
    labels = torch.arange(len(points), device=points.device)
    names, means, sizes = labels.clone(), points, torch.ones_like(points[:, :1])  # of the unfinished clusters
    while len(names) > 1:
        cosine, other = (each[:, 0] for each in nearest(means, 1))
        own, near = torch.arange(len(names), device=points.device), cosine > least
        # The closest pair of all is named outright, lest ties and rounding leave no pair mutual.
        joins = near & ((other[other] == own) | (cosine > ALIKE) | (cosine == cosine.max()))
        root = _lowest_linked(torch.where(joins, other, own))
        labels = torch.arange(len(points), device=points.device).index_put_((names,), names[root])[labels]
        sums, sizes = (torch.zeros_like(each).index_add_(0, root, each) for each in (means * sizes, sizes))
        unfinished = near & (root == own)
        names, sizes = names[unfinished], sizes[unfinished]
        means = sums[unfinished] / sizes
    _, labels, counts = labels.unique(return_inverse=True, return_counts=True)
    return counts.argsort(descending=True, stable=True).argsort()[labels]


def _lowest_linked(link: Tensor) -> Tensor:
    """For each node, the lowest node of its component in the graph that joins `i` and `link[i]`."""
    root = torch.arange(len(link), device=link.device)
    while not root.equal(root[link]):
        root = root.minimum(root[link]).scatter_reduce(0, link, root, "amin")
        root = root[root]
    return root
