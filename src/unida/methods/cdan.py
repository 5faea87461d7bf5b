"""CDAN: Long, Cao, Wang and Jordan, "Conditional Adversarial Domain Adaptation", 2018."""

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from unida.methods.adversarial import ADVERSARIAL, batch_norm_discriminator, domain_loss
from unida.methods.dann import Dann, DannSettings
from unida.methods.parts import entropy
from unida.methods.stages import Batch, Data, Losses
from unida.methods.two_domains import QUOTED, endless_decay


class CdanSettings(DannSettings):
    projection: PositiveInt | None = 512  # the size of the randomised product; None is the whole outer product
    certainty: bool = False  # CDAN+E: confident images count more in the domain loss


class Cdan(Dann):
    settings: CdanSettings
    settings_type = CdanSettings
    recipes = {"paper": ADVERSARIAL | QUOTED | {"steps": 20_000, "weight_decay": 1e-3, "projection": None}}
    decay = staticmethod(endless_decay)

    def new_adversary(self) -> nn.Module:
        settings = self.settings
        return batch_norm_discriminator(settings.projection or self.classes * settings.width, settings.hidden)

    def prepare(self, data: Data) -> None:
        super().prepare(data)
        if size := self.settings.projection:
            self.hidden_map = nn.Buffer(torch.randn(self.settings.width, size))
            self.class_map = nn.Buffer(torch.randn(self.classes, size))

    def loss(self, source: Batch, target: Batch) -> Losses:
        hidden = torch.cat(self.hidden(source, target))
        logits, split = self.classifier(hidden), len(source.labels)
        products = self.product(hidden, logits.detach().softmax(1))
        domains = self.oppose(products[:split], products[split:], source.step)
        weights = 1 + self.settings.certainty * (-entropy(logits.detach())).exp()
        weights = weights / weights.mean()
        return {
            "classification": cross_entropy(logits[:split], source.labels),
            "domain": domain_loss(*domains, weights[:split], weights[split:]) / 2,
        }

    def product(self, hidden: Tensor, probabilities: Tensor) -> Tensor:
        """The multilinear map, which shows the discriminator each image's features along with its class."""
        if size := self.settings.projection:
            return (hidden @ self.hidden_map) * (probabilities @ self.class_map) / size**0.5
        return (probabilities[:, :, None] * hidden[:, None]).flatten(1)
