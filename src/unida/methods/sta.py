"""STA: Liu, Cao, Long, Wang and Yang, "Separate to Adapt", 2019."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Literal

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, one_hot

from unida.methods.adversarial import (
    ADVERSARIAL,
    Adversarial,
    AdversarialSettings,
    ClassLinear,
    batch_norm_discriminator,
    domain_loss,
)
from unida.methods.base import Decision
from unida.methods.parts import dense, entropy, extra_class_rule
from unida.methods.stages import Batch, Data, Losses, Stage

EXTREMES = 2  # the images of a target batch that are taken to be surely known, and surely unknown
# The shares of each stage that pass before its last term starts: 500 of 900 steps, and 1,500 of 1,900.
SEPARATOR_START, UNKNOWN_START = 5 / 9, 15 / 19


class BinaryHeads(nn.Module):
    """For each class a head of its own, which gives the logit that an image is of that class."""

    def __init__(self, dim: int, classes: int, hidden: int) -> None:
        super().__init__()
        self.hidden = nn.Sequential(dense(dim, classes * hidden, leak=0.2), nn.Unflatten(1, (classes, hidden)))
        self.output = ClassLinear(classes, hidden, 1)

    def forward(self, features: Tensor) -> Tensor:
        return self.output(self.hidden(features).transpose(0, 1))[..., 0].T


class StaSettings(AdversarialSettings):
    lr: PositiveFloat = 0.002  # at 0.01, it rejects more known images and no more unknown ones
    similarity: Literal["max", "sum"] = "max"  # over the binary heads: the paper's, or the release's
    steps1: PositiveInt | None = None  # of the separation stage; None is half as many as `steps`
    lr1: PositiveFloat = 0.01
    hidden1: PositiveInt = 32  # of each binary head, and of the separator
    domain: NonNegativeFloat = 0.3  # the weights of the adaptation stage's terms
    entropy: NonNegativeFloat = 0.1
    unknown: NonNegativeFloat = 0.3


_SEPARATION = {"similarity": "sum", "steps1": 900, "lr1": 0.001, "hidden1": 256}
_ADAPTATION = {"steps": 1_900, "lr": 0.0005, "ramp_steps": 5_000}
_SAMPLING = {"batch_size": 32, "balanced": False, "flip": False, "one_batch": False}


class Sta(Adversarial):
    settings: StaSettings
    settings_type = StaSettings
    recipes = {"paper": ADVERSARIAL | _SEPARATION | _ADAPTATION | _SAMPLING}

    def heads(self) -> tuple[nn.Module, nn.Module]:
        width = self.settings.width
        classifier = nn.Sequential(nn.BatchNorm1d(width), nn.LeakyReLU(0.2), nn.Linear(width, self.classes + 1))
        return nn.Linear(self.dim, width), classifier

    def new_adversary(self) -> nn.Module:
        return batch_norm_discriminator(self.settings.width, self.settings.hidden, leak=0.2)

    def prepare(self, data: Data) -> None:
        super().prepare(data)
        hidden, steps = self.settings.hidden1, self.steps(data)
        self.binary = BinaryHeads(self.dim, self.classes, hidden)
        self.separator = nn.Sequential(nn.Linear(self.dim, hidden), nn.LeakyReLU(0.2), nn.Linear(hidden, 2))
        self.steps1 = self.settings.steps1 or (steps + 1) // 2
        self.separator_start, self.unknown_start = int(SEPARATOR_START * self.steps1), int(UNKNOWN_START * steps)

    def stages(self, data: Data) -> Iterator[Stage]:
        stage = partial(replace, self.training_stage(data))
        yield stage(
            name="Separation",
            count=self.steps1,
            loss=self.separation_loss,
            heads=[(head.parameters(), self.settings.lr1) for head in (self.binary, self.separator)],
            encoder_lr=0,
        )
        heads = [(head.parameters(), self.settings.lr) for head in (self.bottleneck, self.classifier, self.adversary)]
        yield stage(name="Adaptation", heads=heads, fresh_encoder=True)

    def separation_loss(self, source: Batch, target: Batch) -> Losses:
        features_s, features_t = self.scaled(source.features()), self.scaled(target.features())
        logits_s, logits_t = self.both(self.binary, features_s, features_t)
        truth = one_hot(source.labels, self.classes).to(logits_s)
        binary = self.classes * binary_cross_entropy_with_logits(logits_s, truth)
        if source.step < self.separator_start:
            return {"binary": binary, "separator": binary.new_zeros(())}
        similarities = logits_t.detach().sigmoid()
        order = (similarities.sum(1) if self.settings.similarity == "sum" else similarities.amax(1)).argsort()
        known, unknown = self.separator(features_t).log_softmax(1).unbind(1)
        return {"binary": binary, "separator": -known[order[-EXTREMES:]].mean() - unknown[order[:EXTREMES]].mean()}

    def loss(self, source: Batch, target: Batch) -> Losses:
        settings = self.settings
        features_s, features_t = self.scaled(source.features()), self.scaled(target.features())
        with torch.no_grad():
            known = self.separator(features_t).softmax(1)[:, 0]
        hidden_s, hidden_t = self.bottleneck(features_s), self.bottleneck(features_t)
        logits_s, logits_t = self.both(self.classifier, hidden_s, hidden_t)
        strangest = known.argsort()[:EXTREMES]
        # The release normalises these two as a batch of their own, which leaves little of their features.
        strange = logits_t[strangest] if settings.one_batch else self.classifier(hidden_t[strangest])
        unknown = settings.unknown if source.step >= self.unknown_start else 0
        return {
            "classification": cross_entropy(logits_s, source.labels),
            "domain": settings.domain * domain_loss(*self.oppose(hidden_s, hidden_t, source.step), 1, known),
            "entropy": settings.entropy * (known * entropy(logits_t)).mean(),
            "unknown": unknown * -strange.log_softmax(1)[:, -1].mean(),
        }

    def decide(self, features: Tensor) -> Decision:
        return extra_class_rule(self.logits(features))
