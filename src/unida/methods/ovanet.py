"""OVANet: Saito and Saenko, "OVANet: One-vs-All Network for Universal Domain Adaptation", 2021."""

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from unida.methods.base import Decision
from unida.methods.parts import entropy, score_rule
from unida.methods.stages import Batch, Losses
from unida.methods.two_domains import END_TO_END, TwoDomains, TwoDomainsSettings

EPSILON = 1e-8


def one_vs_all_loss(pairs: Tensor, labels: Tensor) -> Tensor:
    """An image's own class should claim it, and the other class that claims it most should not."""
    disown, claim = (-(pairs.softmax(2) + EPSILON).log()).unbind(2)
    own = labels[:, None]
    return (claim.gather(1, own).mean() + disown.scatter(1, own, -torch.inf).amax(1).mean()) / 2


class OvaNetSettings(TwoDomainsSettings):
    # At the heads' high rate, the entropy term moves the whole target away from every class.
    depth_rates = {**TwoDomainsSettings.depth_rates, "none": 0.1}

    # Unit rows cannot shrink, so only large steps on short features wash out their random start in a short run.
    lr: PositiveFloat = 0.1
    length: PositiveFloat | None = 5
    entropy: NonNegativeFloat = 0.1


class OvaNet(TwoDomains):
    settings: OvaNetSettings
    settings_type = OvaNetSettings
    recipes = {"paper": END_TO_END | {"steps": 10_000, "lr": 0.01}}

    def __init__(self, settings: OvaNetSettings, classes: int, dim: int) -> None:
        super().__init__(settings, classes, dim)
        self.bottleneck = nn.Identity()
        self.classifier = nn.Linear(dim, classes, bias=False)
        self.one_vs_all = nn.Linear(dim, 2 * classes, bias=False)

    def pairs(self, hidden: Tensor) -> Tensor:
        """Images x classes x the logits of (not this class, this class)."""
        return self.one_vs_all(hidden).unflatten(1, (2, -1)).transpose(1, 2)

    def loss(self, source: Batch, target: Batch) -> Losses:
        with torch.no_grad():  # a projection, outside the gradient
            self.one_vs_all.weight.copy_(normalize(self.one_vs_all.weight))
        hidden_s, hidden_t = self.hidden(source, target)
        return {
            "classification": cross_entropy(self.classifier(hidden_s), source.labels),
            "one-vs-all": one_vs_all_loss(self.pairs(hidden_s), source.labels),
            "entropy": self.settings.entropy * entropy(self.pairs(hidden_t), EPSILON).mean(),
        }

    def decide(self, features: Tensor) -> Decision:
        """The best class decides for itself whether the image is of it."""
        logits, disowned = self.logits(features), self.pairs(self.scaled(features)).softmax(2)[..., 0]
        return score_rule(logits, disowned.gather(1, logits.argmax(1, keepdim=True))[:, 0])
