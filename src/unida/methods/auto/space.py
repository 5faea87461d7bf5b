"""The space in which target images are compared with the source's classes."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from unida.methods.auto.neighbours import nearest
from unida.methods.auto.settings import AutoSettings
from unida.methods.stages import Data, Images

CHUNK = 8_192  # images whose features are held at once
TARGET_WEIGHT = 0.5  # of the target's covariance beside the source's: neighbours are not always of one class
RIDGE = 0.1  # of the mean squared length, since class means are linearly dependent
TINY = 1e-8


class Source(NamedTuple):
    """All that is needed of the source's unit features."""

    means: Tensor  # zero for a class without images
    present: Tensor  # whether each class has images
    covariance: Tensor  # within classes


def chunks(data: Data, images: Images) -> Iterator[tuple[Tensor, Tensor]]:
    """Features and labels."""
    for start in range(0, len(images), CHUNK):
        some = images[start : start + CHUNK]
        yield data.features(some), some.labels.to(data.device)


def summarise(data: Data, images: Images, classes: int, dim: int) -> Source:
    sums, products = torch.zeros(classes, dim, device=data.device), torch.zeros(dim, dim, device=data.device)
    origin = None
    for features, labels in chunks(data, images):
        # Products are taken about a point among the data, or rounding would swamp a small spread.
        origin = normalize(features).mean(0) if origin is None else origin
        points = normalize(features) - origin
        sums.index_add_(0, labels, points)
        products.addmm_(points.T, points)
    assert origin is not None
    counts = images.labels.bincount(minlength=classes).to(data.device)[:, None]
    means = sums / counts.clamp(min=1)
    within = (products - means.T @ sums) / len(images)
    floor = 1e-5 * products.trace() / len(images) / dim  # above the rounding of that difference
    within.diagonal().add_(floor + TINY / dim)
    return Source((means + origin) * (counts > 0), counts[:, 0] > 0, within)


def neighbour_covariance(points: Tensor) -> Tensor:
    """The target's covariance within classes, supposing that an image's nearest neighbour is of its class."""
    if len(points) < 2:
        return points.new_zeros(points.shape[1], points.shape[1])
    steps = points - points[nearest(normalize(points - points.mean(0)), 1)[1][:, 0]]
    return steps.T @ steps / (2 * len(points))


def whitening(covariance: Tensor, settings: AutoSettings) -> Tensor:
    """A matrix that damps the directions in which images of one class differ."""
    identity = torch.eye(len(covariance), device=covariance.device)
    if not settings.whiten:
        return identity
    shrunk = covariance / covariance.diagonal().mean() + settings.shrinkage * identity
    return torch.linalg.solve_triangular(torch.linalg.cholesky(shrunk).T, identity, upper=True)


def target_centre(target: Tensor, means: Tensor, lopsidedness: float) -> Tensor:
    """Where the target's mean would be if it held the classes evenly.

    Its offset towards some classes may be the domain's style, which should go, or its class mix, which should stay.
    The larger it is beside the target's own spread among the classes, the more of it is taken for the mix.
    """
    offsets, common = means - means.mean(0), normalize(means.mean(0), dim=0)
    # What all classes share is stronger in some domains than in others, and says nothing of the mix.
    distinct = offsets - (offsets @ common).outer(common)
    gram = distinct @ distinct.T
    gram.diagonal().add_(RIDGE * gram.diagonal().mean() + TINY)
    among_classes = target @ (distinct.T @ torch.linalg.solve(gram, offsets))
    mix = among_classes.mean(0)
    lean, spread = lopsidedness * mix.square().sum(), (among_classes - mix).square().sum(1).mean()
    return target.mean(0) - mix * lean / (lean + spread + TINY)
