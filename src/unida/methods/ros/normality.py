"""ROS's normality score, and the split of the target that it gives."""

import math

import torch
from torch import Tensor

from unida.methods.parts import entropy


def rotation_score(logits: Tensor) -> Tensor:
    """The best class's mean probability of the transform that was applied.

    `logits` is images x T applied transforms x (K classes * T) outputs.
    """
    by_class = logits.softmax(2).unflatten(2, (-1, logits.shape[1]))
    return by_class.diagonal(dim1=1, dim2=3).mean(2).amax(1)


def entropy_score(logits: Tensor, relative: bool) -> Tensor:
    """One minus the mean entropy, scaled by its range over the target (`relative`) or by its upper bound."""
    spread = entropy(logits).mean(1)
    if not relative:
        return 1 - spread / math.log(logits.shape[2])
    lowest, highest = spread.aminmax()
    return (highest - spread) / (highest - lowest).clamp(min=1e-12)


def split_at_mean(normality: Tensor) -> tuple[Tensor, Tensor]:
    """Positions of the (known, unknown) images by the supplement's Algorithm 1."""
    known = normality >= normality.mean().clamp(max=normality.max())  # rounding may lift a mean past them all
    return torch.where(known)[0], torch.where(~known)[0]


def split_in_equal_sets(normality: Tensor, least: int) -> tuple[Tensor, Tensor]:
    """As released: n scores exceed the mean's next tenth; the n highest are known, the n lowest unknown.

    Where fewer than `least` do, the release fails; the mean itself is the threshold then.
    """
    count = int((normality > (math.floor(10 * float(normality.mean())) + 1) / 10).sum())
    if count < least:
        count = len(split_at_mean(normality)[0])
    order = normality.argsort(descending=True, stable=True)
    return order[:count], order[-count:]
