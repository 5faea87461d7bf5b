"""Classes that only the user's labels name. They live in the target, so they are compared within it."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, one_hot

from unida.methods.auto.clusters import means_by
from unida.methods.base import Decision

DRAWN = 0.3  # the weight of an image's cluster beside the image itself
REACH = 0.15  # the cosine that a new class needs to take an unknown image
REACH_KNOWN = 0.5  # and to take one from a source class
BLUR = 0.03
ROUNDS = 3


class Naming(nn.Module):
    """A prototype for each new class, and one for each unknown group that stays unknown."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.prototypes: Tensor = nn.Buffer(torch.zeros(0, dim))
        self.labels: Tensor = nn.Buffer(torch.zeros(0, dtype=torch.long))  # of the first prototypes

    def grow(self, taught: Tensor, labels: Tensor, unknown: Tensor, groups: Tensor, marked: Tensor) -> None:
        """One image is a poor prototype, so each class moves to the mean of the unknown images that it wins.

        They compete with the images `marked` unknown, and with the centres of `groups` that are unlike them all.
        """
        self.labels, members = labels.unique(return_inverse=True)
        count = len(self.labels)
        named = normalize(means_by(members, taught, count))
        unnamed = torch.cat([marked, groups[(groups @ named.T).amax(1) < REACH]])
        for _ in range(ROUNDS):
            cosine, winner = (unknown @ torch.cat([named, unnamed]).T).max(1)
            won = (cosine > REACH) & (winner < count)
            named = normalize(means_by(torch.cat([members, winner[won]]), torch.cat([taught, unknown[won]]), count))
        self.prototypes = torch.cat([named, unnamed])

    def forward(self, points: Tensor, decision: Decision) -> Decision:
        if not (count := len(self.labels)):
            return decision
        cosines = points @ self.prototypes.T
        needed = torch.where(decision.unknown_score > 0.5, REACH, REACH_KNOWN)
        resistance = torch.cat([needed[:, None], cosines[:, count:]], 1).amax(1)
        claim = torch.sigmoid((cosines[:, :count].amax(1) - resistance) / BLUR)
        columns = one_hot(self.labels, decision.probabilities.shape[1]).to(points.dtype)
        probabilities = decision.probabilities.lerp((cosines[:, :count] / BLUR).softmax(1) @ columns, claim[:, None])
        return Decision(probabilities, probabilities[:, -1], decision.group)


def blended(points: Tensor, drawn: Tensor) -> Tensor:
    """The space of the prototypes: images, drawn a little towards their clusters."""
    return normalize(points + DRAWN * drawn)
