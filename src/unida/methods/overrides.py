"""Keeping the user's word on the images that they labelled, whatever a paper's method makes of them."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, one_hot

from unida.methods.base import Decision
from unida.methods.stages import Data
from unida.model.arrays import CHUNK

SAME = 3e-3  # unit features closer than this differ by rounding alone


class LabelOverrides(nn.Module):
    """Each label reaches halfway to the nearest other target image: it holds its image and no other."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.features: Tensor = nn.Buffer(torch.zeros(0, dim))
        self.reach: Tensor = nn.Buffer(torch.zeros(0))
        self.labels: Tensor = nn.Buffer(torch.zeros(0, dtype=torch.long))

    def fit(self, data: Data) -> None:
        self.features, self.labels = normalize(data.features(data.taught)), data.taught.labels.to(data.device)
        nearest = torch.ones_like(self.features[:, 0])
        for start in range(0, len(data.target), CHUNK):
            distances = _distances(self.features, normalize(data.features(data.target[start : start + CHUNK])))
            nearest = nearest.minimum(distances.masked_fill(distances < SAME, 1).amin(1))
        self.reach = (nearest / 2).clamp(min=SAME)

    def match(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Whether each is a labelled image, and the nearest of those."""
        distance, nearest = _distances(normalize(features), self.features).min(1)
        return distance <= self.reach[nearest], nearest

    def forward(self, features: Tensor, decision: Decision) -> Decision:
        if not len(self.labels):
            return decision
        held, nearest = self.match(features)
        certain = one_hot(self.labels[nearest], decision.probabilities.shape[1]).to(features.dtype)
        # A trace of the method's own view keeps the closest class of an image that is labelled unknown.
        probabilities = torch.where(held[:, None], certain.lerp(decision.probabilities, 1e-6), decision.probabilities)
        return Decision(probabilities, torch.where(held, certain[:, -1], decision.unknown_score), decision.group)


def _distances(first: Tensor, second: Tensor) -> Tensor:
    """Between unit rows."""
    return (2 - 2 * first @ second.T).clamp(min=0).sqrt()
