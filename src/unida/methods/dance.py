"""DANCE: Saito, Kim, Sclaroff and Saenko, "Universal Domain Adaptation through Self Supervision", 2020."""

import math

import torch
from pydantic import NonNegativeFloat
from torch import Tensor, nn
from torch.nn.functional import normalize

from unida.methods.parts import entropy
from unida.methods.source_only import SourceOnly, SourceOnlySettings
from unida.methods.stages import Batch, Data, Draw, Losses

EPSILON = 1e-5  # the release's; it lowers the entropy of long rows noticeably


def neighbourhood_clustering(
    features: Tensor, logits: Tensor, memory: Tensor, positions: Tensor, temperature: float
) -> Tensor:
    """The entropy of each image's similarities to the prototypes and the other target images (Eq. 3 to 5).

    Images of the batch are compared live, not through the memory, so that both of a pair are pulled.
    """
    remembered = (features @ memory.T).index_fill(1, positions, -1)
    itself = torch.eye(len(features), dtype=torch.bool, device=features.device)
    live = (features @ features.T).masked_fill(itself, -1)
    return entropy(torch.cat([logits, remembered / temperature, live / temperature], 1), EPSILON).mean()


def entropy_separation(logits: Tensor, boundary: float, margin: float) -> Tensor:
    """Push each entropy away from the boundary, unless it is within the margin (Eq. 7)."""
    distance = (entropy(logits, EPSILON) - boundary).abs()
    return -torch.where(distance > margin, distance, 0.0).mean()


class DanceSettings(SourceOnlySettings):
    clustering: NonNegativeFloat = 0.05  # the weights of the two target losses
    separation: NonNegativeFloat = 0.05
    margin: NonNegativeFloat = 0.5


class Dance(SourceOnly):
    settings: DanceSettings
    settings_type = DanceSettings

    def prepare(self, data: Data) -> None:
        self.memory = nn.Buffer(torch.zeros(len(data.target), self.dim))

    def draws(self, data: Data) -> dict[str, Draw]:
        return super().draws(data) | {"target": Draw(data.target)}

    def loss(self, source: Batch, target: Batch) -> Losses:  # type: ignore[override]
        settings, supervised = self.settings, super().loss(source)
        features = normalize(target.features())
        logits = self.logits(features)
        # The loss masks these rows, so writing them now equals writing them after the update.
        self.memory[target.positions] = features.detach()
        clustering = neighbourhood_clustering(features, logits, self.memory, target.positions, settings.temperature)
        boundary = math.log(self.classes) / 2
        # No entropy is further than `boundary` from it, so with 4 classes or fewer the margin must shrink.
        separation = entropy_separation(logits, boundary, min(settings.margin, 2 / 3 * boundary))
        return {
            **supervised,
            "clustering": settings.clustering * clustering,
            "separation": settings.separation * separation,
        }
