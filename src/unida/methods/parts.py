"""Losses, layers and decision rules that several methods share."""

import math

import torch
from torch import Tensor, nn

from unida.methods.base import Decision


def entropy(logits: Tensor, epsilon: float = 0.0) -> Tensor:
    """Of the softmax of each row, with `epsilon` inside the logarithm."""
    probabilities = logits.softmax(-1)
    logs = (probabilities + epsilon).log() if epsilon else logits.log_softmax(-1)
    return -(probabilities * logs).sum(-1)


def scale_gradient(values: Tensor, factor: Tensor | float) -> Tensor:
    """The same values, with their gradient multiplied. A negative factor is gradient reversal."""
    return values.detach() + factor * (values - values.detach())


def dense(inputs: int, outputs: int, leak: float = 0.0, dropout: float = 0.0) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs), nn.LeakyReLU(leak), nn.Dropout(dropout))


def fitted_steps(images: int, batch_size: int, passes: float, least: int, most: int) -> int:
    """Enough steps for some passes over the images, within bounds."""
    return min(max(round(passes * images / batch_size), least), most)


def entropy_rule(logits: Tensor) -> Decision:
    """Unknown where the entropy of K logits exceeds ln(K) / 2."""
    score = (entropy(logits) / math.log(logits.shape[1])).clamp(0, 1)
    return score_rule(logits, score)


def score_rule(logits: Tensor, unknown_score: Tensor) -> Decision:
    """K logits share what a separate unknown score leaves."""
    unknown = unknown_score[:, None]
    return Decision(torch.cat([(1 - unknown) * logits.softmax(1), unknown], 1), unknown_score)


def extra_class_rule(logits: Tensor) -> Decision:
    """The argmax of K + 1 logits: the score is unknown's probability against the best class alone."""
    return Decision(logits.softmax(1), torch.sigmoid(logits[:, -1] - logits[:, :-1].amax(1)))
