"""DANN: Ganin and Lempitsky, "Unsupervised Domain Adaptation by Backpropagation", 2015."""

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from unida.methods.adversarial import (
    ADVERSARIAL,
    Adversarial,
    AdversarialSettings,
    batch_norm_discriminator,
    domain_loss,
)
from unida.methods.parts import dense
from unida.methods.settings import EntropySettings
from unida.methods.stages import Batch, Losses


class DannSettings(AdversarialSettings, EntropySettings):
    pass


class Dann(Adversarial):
    settings: DannSettings
    settings_type = DannSettings
    recipes = {"paper": ADVERSARIAL | {"steps": 10_000, "one_batch": False, "crop_target": False}}

    def heads(self) -> tuple[nn.Module, nn.Module]:
        return dense(self.dim, self.settings.width), nn.Linear(self.settings.width, self.classes)

    def new_adversary(self) -> nn.Module:
        return batch_norm_discriminator(self.settings.width, self.settings.hidden)

    def loss(self, source: Batch, target: Batch) -> Losses:
        hidden_s, hidden_t = self.hidden(source, target)
        return {
            "classification": cross_entropy(self.classifier(hidden_s), source.labels),
            "domain": domain_loss(*self.oppose(hidden_s, hidden_t, source.step)) / 2,
        }

    def oppose(self, source: Tensor, target: Tensor, step: int) -> tuple[Tensor, Tensor]:
        """Always one batch: on its own, a domain would lose to batch norm what tells it from the other."""
        logits = self.adversary(self.reverse(torch.cat([source, target]), step))
        return logits[: len(source)], logits[len(source) :]
