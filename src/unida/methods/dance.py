"""DANCE: Saito, Kim, Sclaroff and Saenko, "Universal Domain Adaptation through Self Supervision", 2020."""

import math

import torch
from pydantic import NonNegativeFloat, NonNegativeInt
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from unida.data.transforms import jigsaws
from unida.methods.parts import entropy
from unida.methods.source_only import SourceOnly, SourceOnlySettings
from unida.methods.stages import Batch, Data, Draw, Losses

EPSILON = 1e-5  # the release's; it lowers the entropy of long rows noticeably


def similarities(features: Tensor, memory: Tensor | None, positions: Tensor, empty: Tensor | None = None) -> Tensor:
    """Each image's cosines to the other target images. The batch is written to the memory.

    Images of the batch are compared live, not through the memory, so that both of a pair are pulled.
    `empty` marks the rows that were never written, to leave them out; it is kept up to date.
    """
    itself = torch.eye(len(features), dtype=torch.bool, device=features.device)
    live = (features @ features.T).masked_fill(itself, -1)
    if memory is None:
        return live
    rows = positions % len(memory)  # in a memory smaller than the target, images take turns in a row
    writers = (rows[:, None] == rows).int().argmax(1)  # or two that meet in one would race
    memory[rows] = features.detach()[writers]  # masked below, so this equals writing them after the update
    remembered = (features @ memory.T).index_fill(1, rows, -1)
    if empty is not None:
        remembered = remembered.masked_fill(empty.clone(), -1)
        empty.index_fill_(0, rows, False)
    return torch.cat([remembered, live], 1)


def neighbourhood_clustering(logits: Tensor, neighbours: Tensor) -> Tensor:
    """Draw each image to a prototype or to a neighbour, by the entropy of one softmax over both (Eq. 3 to 5)."""
    return entropy(torch.cat([logits, neighbours], 1), EPSILON).mean()


def entropy_separation(logits: Tensor, boundary: float, margin: float) -> Tensor:
    """Push each entropy away from the boundary, unless it is within the margin (Eq. 7)."""
    distance = (entropy(logits, EPSILON) - boundary).abs()
    return -torch.where(distance > margin, distance, 0.0).mean()


class DanceSettings(SourceOnlySettings):
    # On a frozen backbone, the small tail is all that clustering can move.
    depth_rates = {**SourceOnlySettings.depth_rates, "none": 5.0}

    clustering: NonNegativeFloat = 0.05  # the weights of the two target losses
    separation: NonNegativeFloat = 0.05
    margin: NonNegativeFloat = 0.5
    memory: bool = True  # without it, an image's neighbours are those of its batch
    memory_rows: NonNegativeInt = 16_384  # the most; 0 is a row for every target image
    # Many rows of zeros make it pay to turn all features one way, and they then keep turning from the stale rows.
    skip_empty: bool = True
    jigsaw: bool = False  # solve jigsaws in place of clustering, with its weight


class Dance(SourceOnly):
    settings: DanceSettings
    settings_type = DanceSettings
    recipes = {"paper": SourceOnly.recipes["paper"] | {"memory_rows": 0, "skip_empty": False}}

    def prepare(self, data: Data) -> None:
        rows = min(len(data.target), self.settings.memory_rows or len(data.target))
        self.memory = nn.Buffer(torch.zeros(rows, self.dim)) if self.settings.memory else None
        self.empty = nn.Buffer(torch.ones(rows, dtype=torch.bool)) if self.settings.skip_empty else None
        self.jigsaw = nn.Linear(self.dim, len(jigsaws())) if self.settings.jigsaw else None

    def draws(self, data: Data) -> dict[str, Draw]:
        return super().draws(data) | {"target": Draw(data.target, transforms=jigsaws() if self.jigsaw else ())}

    def loss(self, source: Batch, target: Batch) -> Losses:  # type: ignore[override]
        settings, losses = self.settings, dict(super().loss(source))
        features = normalize(target.features())
        logits = self.logits(features)
        if self.jigsaw:
            shuffled, order = target.transformed()
            losses["jigsaw"] = settings.clustering * cross_entropy(self.jigsaw(shuffled), order)
        else:
            neighbours = similarities(features, self.memory, target.positions, self.empty) / settings.temperature
            losses["clustering"] = settings.clustering * neighbourhood_clustering(logits, neighbours)
        boundary = math.log(self.classes) / 2
        # No entropy is further than `boundary` from it, so with 4 classes or fewer the margin must shrink.
        margin = min(settings.margin, 2 / 3 * boundary)
        return losses | {"separation": settings.separation * entropy_separation(logits, boundary, margin)}
