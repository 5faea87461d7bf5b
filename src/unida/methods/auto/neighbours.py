"""Nearest neighbours, found a block at a time, and smoothing over their graph."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

BLOCK = 512  # rows of similarities that exist at once
IMAGES_PER_NEIGHBOUR = 15  # a small target has small classes, which a wide neighbourhood would mix
ONE_WAY = 0.1  # the weight of a neighbour that does not return the favour; a mutual one has 1 more
STRANGER = 0.4  # a neighbour's cosine, as a share of the nearest one's
SPREAD = 0.9  # the share of an image that its neighbours replace in each round
ROUNDS = 15


def nearest(points: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The largest dot products of each point with the others, and which they are. Needs more than `count` points."""
    values, others = [], []
    for start in range(0, len(points), BLOCK):
        products = points[start : start + BLOCK] @ points.T
        products.diagonal(start).fill_(-torch.inf)
        best = products.topk(count)
        values.append(best.values)
        others.append(best.indices)
    return torch.cat(values), torch.cat(others)


def smoothed(points: Tensor, neighbours: int) -> Tensor:
    """Unit points, each mixed with those that it reaches over the neighbour graph."""
    count = min(neighbours, max(2, len(points) // IMAGES_PER_NEIGHBOUR), len(points) - 1)
    if not count:
        return points
    cosines, others = nearest(points, count)
    # Where classes are small, lists run on into other classes: cut them all where the typical one meets strangers.
    typical = cosines.median(0).values
    others = others[:, : max(1, int((typical > STRANGER * typical[0]).sum()))].contiguous()
    mutual = (others[others] == torch.arange(len(points), device=points.device)[:, None, None]).any(2)
    weights = normalize(mutual + ONE_WAY, p=1)
    mixed = points
    for _ in range(ROUNDS):
        mixed = points.lerp(embedding_bag(others, mixed, per_sample_weights=weights, mode="sum"), SPREAD)
    return normalize(mixed)
