"""UAN: You, Long, Cao, Wang and Jordan, "Universal Domain Adaptation", 2019."""

import math

import torch
from pydantic import Field, PositiveFloat
from torch import Tensor
from torch.nn.functional import cross_entropy

from unida.methods.adversarial import ADVERSARIAL, Adversarial, AdversarialSettings, domain_loss
from unida.methods.base import Decision
from unida.methods.parts import entropy, score_rule
from unida.methods.stages import Batch, Losses


def transferability(logits: Tensor, domains: Tensor) -> Tensor:
    """From -1 to 1: how much an image looks like the source, less how unsure its class is."""
    return domains[:, 0].sigmoid() - entropy(logits) / math.log(logits.shape[1])


def batch_weights(scores: Tensor) -> Tensor:
    """Scores shifted to start at 0 and scaled to average 1, without gradient. Equal scores all weigh 1."""
    shifted = (scores - scores.min()).detach()
    return torch.where(shifted.mean() > 0, shifted / shifted.mean(), 1.0)


class UanSettings(AdversarialSettings):
    lr: PositiveFloat = 0.002
    threshold: float = Field(-0.25, gt=-1, lt=1)  # the paper's w0: images of less transferability are unknown
    source_temperature: PositiveFloat = 1  # of the entropy in the source's weights
    double_softmax: bool = False  # the release's slip: cross-entropy that takes probabilities for logits


_RELEASE = {"view": "short", "ramp_steps": 5_000, "threshold": -0.5, "source_temperature": 10, "double_softmax": True}


class Uan(Adversarial):
    settings: UanSettings
    settings_type = UanSettings
    recipes = {
        "paper": ADVERSARIAL | _RELEASE | {"lr": 0.001, "steps": 20_000},
        "paper-office-home": ADVERSARIAL | _RELEASE | {"lr": 0.01, "steps": 40_000},
        "paper-visda": ADVERSARIAL | _RELEASE | {"lr": 0.001, "steps": 30_000},
    }

    def __init__(self, settings: UanSettings, classes: int, dim: int) -> None:
        super().__init__(settings, classes, dim)
        self.similarity = self.new_adversary()  # D', which nothing tries to fool

    def loss(self, source: Batch, target: Batch) -> Losses:
        settings, (hidden_s, hidden_t) = self.settings, self.hidden(source, target)
        logits_s, logits_t = self.both(self.classifier, hidden_s, hidden_t)
        similar_s, similar_t = self.both(self.similarity, hidden_s.detach(), hidden_t.detach())
        # A source image is likelier to be of a shared class the more it looks like the target.
        weights_s = batch_weights(-transferability(logits_s / settings.source_temperature, similar_s))
        weights_t = batch_weights(transferability(logits_t, similar_t))
        outputs = logits_s.softmax(1) if settings.double_softmax else logits_s
        return {
            "classification": cross_entropy(outputs, source.labels),
            "domain": domain_loss(*self.oppose(hidden_s, hidden_t, source.step), weights_s, weights_t),
            "similarity": domain_loss(similar_s, similar_t),
        }

    def decide(self, features: Tensor) -> Decision:
        hidden, threshold = self.bottleneck(self.scaled(features)), self.settings.threshold
        logits = self.classifier(hidden)
        excess = transferability(logits, self.similarity(hidden)) - threshold
        # Linear on each side of the threshold, which maps to one half.
        score = (1 - excess / torch.where(excess > 0, 1 - threshold, 1 + threshold)) / 2
        return score_rule(logits, score.clamp(0, 1))
