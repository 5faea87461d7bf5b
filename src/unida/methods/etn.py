"""ETN: Cao, You, Long, Wang and Yang, "Learning to Transfer Examples for Partial Domain Adaptation", 2019."""

import math

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot, pad

from unida.methods.adversarial import ADVERSARIAL, Adversarial, AdversarialSettings, discriminator, domain_loss
from unida.methods.parts import entropy
from unida.methods.settings import EntropySettings
from unida.methods.stages import Batch, Data, Losses


def source_logit(logits: Tensor) -> Tensor:
    """The logit of the leaky softmax's total, which is read as the probability of "source"."""
    return logits.logsumexp(1, keepdim=True) - math.log(logits.shape[1])


def leaky_classification(logits: Tensor, labels: Tensor) -> Tensor:
    """Binary cross-entropy of each class under the leaky softmax, exp(a_k) / (K + sum of exp(a))."""
    classes = logits.shape[1]
    logs = pad(logits, (0, 1), value=math.log(classes)).log_softmax(1)[:, :-1]
    others = (1 - logs.exp()).clamp(min=1e-7).log()
    return -torch.where(one_hot(labels, classes).bool(), logs, others).sum(1).mean()


class EtnSettings(AdversarialSettings, EntropySettings):
    lr: PositiveFloat = 0.002
    entropy: NonNegativeFloat = 0.02  # the paper's weight leaves the entropy rule less to reject
    auxiliary_domain: NonNegativeFloat = 10


_RELEASE = {"view": "short", "lr": 0.001, "steps": 20_000, "ramp_steps": 5_000, "entropy": 0.2}


class Etn(Adversarial):
    settings: EtnSettings
    settings_type = EtnSettings
    recipes = {"paper": ADVERSARIAL | _RELEASE}

    def prepare(self, data: Data) -> None:
        super().prepare(data)
        self.auxiliary = discriminator(self.settings.width, self.settings.hidden, self.classes)

    def loss(self, source: Batch, target: Batch) -> Losses:
        settings, (hidden_s, hidden_t) = self.settings, self.hidden(source, target)
        logits_s, logits_t = self.both(self.classifier, hidden_s, hidden_t)
        auxiliary_s, auxiliary_t = self.both(self.auxiliary, hidden_s.detach(), hidden_t.detach())
        # A source image counts as much as it could be taken for a target image.
        weights = torch.sigmoid(-source_logit(auxiliary_s.detach()))[:, 0]
        weights = weights / (weights.mean() + 1e-10)
        auxiliary_domain = domain_loss(source_logit(auxiliary_s), source_logit(auxiliary_t))
        return {
            "classification": (weights * cross_entropy(logits_s, source.labels, reduction="none")).mean(),
            "domain": domain_loss(*self.oppose(hidden_s, hidden_t, source.step), weights),
            "entropy": settings.entropy * entropy(logits_t).mean(),
            "auxiliary domain": settings.auxiliary_domain * auxiliary_domain,
            "auxiliary classification": leaky_classification(auxiliary_s, source.labels),
        }
