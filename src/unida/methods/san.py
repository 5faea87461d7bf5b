"""SAN: Cao, Long, Wang and Jordan, "Partial Transfer Learning with Selective Adversarial Networks", 2018."""

from functools import partial
from typing import Literal

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import nn
from torch.nn.functional import cross_entropy

from unida.methods.adversarial import (
    ADVERSARIAL,
    Adversarial,
    AdversarialSettings,
    ClassLinear,
    discriminator,
    domain_loss,
)
from unida.methods.parts import entropy, scale_gradient
from unida.methods.settings import EntropySettings
from unida.methods.stages import Batch, Losses
from unida.methods.two_domains import QUOTED, endless_decay


class SanSettings(AdversarialSettings, EntropySettings):
    follow: Literal["paper", "release"] = "paper"  # `paper` is our reading: class weights on the losses
    lr: PositiveFloat = 0.002
    hidden: PositiveInt = 32
    entropy: NonNegativeFloat = 0.02  # the release's weight leaves the entropy rule less to reject


_RELEASE = {"follow": "release", "steps": 50_000, "batch_size": 36, "lr": 0.003, "entropy": 0.2}


class San(Adversarial):
    settings: SanSettings
    settings_type = SanSettings
    recipes = {"paper": ADVERSARIAL | QUOTED | _RELEASE}
    decay = staticmethod(endless_decay)

    def new_adversary(self) -> nn.Module:
        """A discriminator for each class."""
        return discriminator(self.settings.width, self.settings.hidden, linear=partial(ClassLinear, self.classes))

    def loss(self, source: Batch, target: Batch) -> Losses:
        hidden, split = torch.cat(self.hidden(source, target)), len(source.labels)
        logits = self.classifier(hidden)
        membership = logits.detach().softmax(1).T  # classes x images
        inputs = self.reverse(hidden, source.step).expand(self.classes, -1, -1)
        if self.settings.follow == "release":
            # Membership scales each discriminator's input, and the class weight only its reversed gradient.
            presence = membership.mean(1)[:, None, None]
            inputs = scale_gradient(membership[..., None] * inputs, presence / presence.max())
            weights, sharpened = torch.ones_like(membership), logits
        else:
            weights, sharpened = membership[:, split:].mean(1, keepdim=True) * membership, logits[split:]
        domains = self.adversary(inputs)
        domain = domain_loss(domains[:, :split], domains[:, split:], weights[:, :split], weights[:, split:]) / 2
        return {
            "classification": cross_entropy(logits[:split], source.labels),
            "domain": self.classes * domain,  # summed over the discriminators
            "entropy": self.settings.entropy * entropy(sharpened).mean(),
        }
