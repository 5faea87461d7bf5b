"""ROS's two stages: separate the target by how well its rotations are told, then train K + 1 ways."""

from collections.abc import Iterator
from functools import partial
from typing import Literal

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from unida.data.views import ROTATIONS
from unida.methods.base import Decision, Findings, Method
from unida.methods.parts import block, entropy, extra_class_rule, fitted_steps
from unida.methods.ros.heads import HIDDEN, Classifier, MultiRotationHead
from unida.methods.ros.normality import entropy_score, rotation_score, split_at_mean, split_in_equal_sets
from unida.methods.settings import PAPER, GradientSettings
from unida.methods.stages import Batch, Compute, Data, Draw, Losses, Stage, Steps


class RosSettings(GradientSettings):
    follow: Literal["supplement", "release"] = "supplement"  # where the two differ
    batch_size: int = Field(32, ge=2)
    lr: PositiveFloat = 0.003
    epochs1: PositiveInt | None = None  # None fits the stage to the data's size
    epochs2: PositiveInt | None = None
    rotation1: NonNegativeFloat = 3  # the paper's lambda 1,1
    centre1: NonNegativeFloat = 0.1  # lambda 1,2
    entropy2: NonNegativeFloat = 0.1  # lambda 2,1
    rotation2: NonNegativeFloat = 3  # lambda 2,2
    emphasis: PositiveFloat = 2  # on the unknown class: its learning rate, or in the release its loss


_SUPPLEMENT = PAPER | {"finetune": "last", "encoder_rate": 0.1, "epochs1": 80, "epochs2": 80}


class Ros(Method):
    settings: RosSettings
    settings_type = RosSettings
    recipes = {"supplement": _SUPPLEMENT, "paper": _SUPPLEMENT | {"follow": "release"}}
    least_classes = 1

    def __init__(self, settings: RosSettings, classes: int, dim: int) -> None:
        super().__init__(settings, classes, dim)
        self.release = settings.follow == "release"
        self.classifier = Classifier(dim, classes)

    def prepare(self, data: Data) -> None:
        self.multi_rotation = MultiRotationHead(2 * self.dim, self.classes, len(ROTATIONS), self.release)
        self.rotation = nn.Sequential(block(2 * self.dim, HIDDEN), nn.Linear(HIDDEN, len(ROTATIONS)))
        self.normality = nn.Buffer(torch.zeros(len(data.target)))

    def stages(self, data: Data) -> Iterator[Stage]:
        settings, classifier = self.settings, self.classifier
        steps = partial(Steps, batch_size=settings.batch_size, encoder_lr=settings.encoder_lr)
        target = Draw(data.target, crop=True)
        yield steps(
            "Stage I",
            count=self._steps(settings.epochs1, len(data.source)),
            draws={"source": Draw(data.source, crop=True, transforms=ROTATIONS), "target": target},
            loss=self.separation_loss,
            heads=[([*classifier.parameters(), *self.multi_rotation.parameters()], settings.lr)],
        )
        yield Compute("Scoring", self.score)

        known, unknown = self.split()
        pool = data.source + data.target[unknown]
        weights, unknown_lr = torch.ones(self.classes + 1, device=data.device), settings.lr
        if self.release:
            whole_batches = settings.batch_size * self._steps(1, len(data.source))
            weights[-1] = settings.emphasis * whole_batches / (self.classes * len(unknown))
        else:
            unknown_lr *= settings.emphasis
        others = [
            *classifier.hidden.parameters(),
            *classifier.known.parameters(),
            *self.rotation.parameters(),
        ]
        yield steps(
            "Stage II",
            count=self._steps(settings.epochs2, len(pool)),
            draws={
                "pool": Draw(pool, crop=True),
                "known": Draw(data.target[known], crop=True, transforms=ROTATIONS),
                "target": target,
            },
            loss=partial(self.adaptation_loss, weights),
            heads=[(others, settings.lr), (classifier.unknown.parameters(), unknown_lr)],
        )

    def separation_loss(self, source: Batch, target: Batch) -> Losses:
        anchor = source.features()
        logits = self.classifier(anchor)
        if self.release:  # passes without a loss move batch norm's statistics, and their order counts
            self._observe(target)
        rotated, turns = source.transformed()
        if self.release:
            source.features()
            target.features()
        labels = len(ROTATIONS) * source.labels + turns
        pairs = torch.cat([anchor, rotated], 1)
        rotation_logits, centre = self.multi_rotation.with_centre_loss(pairs, labels, self.settings.centre1)
        return {
            "classification": cross_entropy(logits if self.release else logits[:, :-1], source.labels),
            "rotation": self.settings.rotation1 * cross_entropy(rotation_logits, labels),
            "centre": centre,
        }

    def score(self, data: Data) -> None:
        data.prepare(data.target, ROTATIONS)
        views = [data.features(data.target, rotation) for rotation in ROTATIONS]
        logits = torch.stack([self.multi_rotation(torch.cat([views[0], view], 1)) for view in views], 1)
        self.normality.copy_(torch.maximum(rotation_score(logits), entropy_score(logits, self.release)))

    def split(self) -> tuple[Tensor, Tensor]:
        if self.release:
            return split_in_equal_sets(self.normality, self.settings.batch_size)
        return split_at_mean(self.normality)

    def adaptation_loss(self, weights: Tensor, pool: Batch, known: Batch, target: Batch) -> Losses:
        rotated, turns = known.transformed()
        anchor = known.features()
        logits = self.classifier(pool.features())
        if self.release:
            self._observe(target)
        sharpened = self.classifier((known if self.release else target).features())
        rotation_logits = self.rotation(torch.cat([anchor, rotated], 1))
        return {
            "classification": cross_entropy(logits, pool.labels, weights, reduction="none").mean(),
            "entropy": self.settings.entropy2 * entropy(sharpened).mean(),
            "rotation": self.settings.rotation2 * cross_entropy(rotation_logits, turns),
        }

    def decide(self, features: Tensor) -> Decision:
        return extra_class_rule(self.classifier(features))

    def findings(self, data: Data) -> Findings:
        known, unknown = self.split()
        warnings = ["ROS found no unknown-looking target image to learn from, so it will reject none."]
        figures = {"stage I known images": len(known), "stage I unknown images": len(unknown)}
        return Findings(figures, [] if len(unknown) else warnings, {"stage I": 1 - self.normality})

    @torch.no_grad()
    def _observe(self, batch: Batch) -> None:
        self.classifier(batch.features())

    def _steps(self, epochs: int | None, images: int) -> int:
        if epochs is None:
            return fitted_steps(images, self.settings.batch_size, passes=20, least=400, most=5_000)
        return epochs * max(1, images // self.settings.batch_size)
