"""ROS's two stages: separate the target by how well its rotations are told, then train K + 1 ways."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from unida.methods.base import Decision, Findings, Method
from unida.methods.parts import entropy, extra_class_rule, fitted_steps
from unida.methods.ros.heads import Classifier, RotationHead
from unida.methods.ros.normality import entropy_score, rotation_score, split_at_mean, split_in_equal_sets
from unida.methods.ros.settings import RECIPES, RosSettings
from unida.methods.stages import Batch, Compute, Data, Draw, Losses, Stage, Steps


class Ros(Method):
    settings: RosSettings
    settings_type = RosSettings
    recipes = RECIPES
    least_classes = 1

    def __init__(self, settings: RosSettings, classes: int, dim: int) -> None:
        super().__init__(settings, classes, dim)
        self.release = settings.follow == "release"
        self.classifier = Classifier(dim, classes)

    def prepare(self, data: Data) -> None:
        settings = self.settings
        self.classes1 = 1 if settings.task1 == "4-class-rotation" else self.classes
        inputs = self.dim * (1 + settings.anchor1)
        self.head1 = RotationHead(inputs, self.classes1, len(settings.transforms1), self.release, settings.centre1)
        self.heads2 = nn.ModuleList(
            RotationHead(2 * self.dim, 1, len(transforms), self.release, settings.centre2)
            for transforms in settings.transforms2.values()
        )
        self.normality = nn.Buffer(torch.zeros(len(data.target)))

    def stages(self, data: Data) -> Iterator[Stage]:
        settings, classifier = self.settings, self.classifier
        steps = partial(Steps, batch_size=settings.batch_size, encoder_lr=settings.encoder_lr)
        target = Draw(data.target, crop=True)
        yield steps(
            "Stage I",
            count=self._steps(settings.epochs1, len(data.source)),
            draws={"source": Draw(data.source, crop=True, transforms=settings.transforms1), "target": target},
            loss=self.separation_loss,
            heads=[([*classifier.parameters(), *self.head1.parameters()], settings.lr)],
        )
        yield Compute("Scoring", self.score)

        known, unknown = self.split()
        pool = data.source + data.target[unknown]
        weights, unknown_lr = torch.ones(self.classes + 1, device=data.device), settings.lr
        if settings.even_out:
            whole_batches = settings.batch_size * self._steps(1, len(data.source))
            weights[-1] = whole_batches / (self.classes * max(1, len(unknown)))
        if self.release:
            weights[-1] *= settings.emphasis
        else:
            unknown_lr *= settings.emphasis
        others = [
            *classifier.hidden.parameters(),
            *classifier.known.parameters(),
            *self.heads2.parameters(),
        ]
        yield steps(
            "Stage II",
            count=self._steps(settings.epochs2, len(pool)),
            draws={
                "pool": Draw(pool, crop=True),
                "known": Draw(data.target[known], crop=True, transforms=[*chain(*settings.transforms2.values())]),
                "target": target,
            },
            loss=partial(self.adaptation_loss, weights),
            heads=[(others, settings.lr), (classifier.unknown.parameters(), unknown_lr)],
            fresh_encoder=settings.restart,
        )

    def separation_loss(self, source: Batch, target: Batch) -> Losses:
        anchor = source.features()
        logits = self.classifier(anchor)
        # The release's passes without a loss only move batch norm's statistics, and their order counts.
        if observing := self.release and target.remembered:
            self._observe(target)
        rotated, turns = source.transformed()
        if observing:
            source.features()
            target.features()
        labels = self.head1.transforms * (source.labels % self.classes1) + turns
        rotation, centre = self.head1.losses(self._pair(anchor, rotated), labels)
        return {
            "classification": cross_entropy(logits if self.release else logits[:, :-1], source.labels),
            "rotation": self.settings.rotation1 * rotation,
            "centre": centre,
        }

    def score(self, data: Data) -> None:
        data.prepare(data.target, self.settings.transforms1)
        views = [data.features(data.target, transform) for transform in self.settings.transforms1]
        logits = torch.stack([self.head1(self._pair(views[0], view)) for view in views], 1)
        scores = {"rotation": rotation_score(logits), "entropy": entropy_score(logits, self.release)}
        self.normality.copy_(scores.get(self.settings.score, torch.maximum(*scores.values())))
        if self.settings.restart:
            self.classifier.load_state_dict(Classifier(self.dim, self.classes).state_dict())

    def split(self) -> tuple[Tensor, Tensor]:
        if self.release:
            return split_in_equal_sets(self.normality, self.settings.batch_size)
        return split_at_mean(self.normality)

    def adaptation_loss(self, weights: Tensor, pool: Batch, known: Batch, target: Batch) -> Losses:
        tasks = {task: known.transformed(transforms) for task, transforms in self.settings.transforms2.items()}
        anchor = known.features()
        logits = self.classifier(pool.features())
        if self.release and target.remembered:
            self._observe(target)
        sharpened = self.classifier((known if self.release else target).features())
        losses = {
            "classification": cross_entropy(logits, pool.labels, weights, reduction="none").mean(),
            "entropy": self.settings.entropy2 * entropy(sharpened).mean(),
        }
        for head, (task, (transformed, which)) in zip(self.heads2, tasks.items(), strict=True):
            recognition, centre = cast(RotationHead, head).losses(torch.cat([anchor, transformed], 1), which)
            losses[task] = self.settings.rotation2 * recognition + centre
        return losses

    def decide(self, features: Tensor) -> Decision:
        return extra_class_rule(self.classifier(features))

    def findings(self, data: Data) -> Findings:
        known, unknown = self.split()
        warnings = ["ROS found no unknown-looking target image to learn from, so it will reject none."]
        figures = {"stage I known images": len(known), "stage I unknown images": len(unknown)}
        return Findings(figures, [] if len(unknown) else warnings, {"stage I": 1 - self.normality})

    def _pair(self, anchor: Tensor, transformed: Tensor) -> Tensor:
        return torch.cat([anchor, transformed], 1) if self.settings.anchor1 else transformed

    @torch.no_grad()
    def _observe(self, batch: Batch) -> None:
        self.classifier(batch.features())

    def _steps(self, epochs: int | None, images: int) -> int:
        if epochs is None:
            return fitted_steps(images, self.settings.batch_size, passes=10, least=400, most=5_000)
        return epochs * max(1, images // self.settings.batch_size)
