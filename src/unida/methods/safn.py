"""SAFN, earlier IAFN: Xu, Li, Yang and Lin, "Larger Norm More Transferable", 2019."""

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from unida.methods.parts import dense, entropy
from unida.methods.settings import EntropySettings
from unida.methods.stages import Batch, Losses
from unida.methods.two_domains import END_TO_END, QUOTED, TwoDomains, TwoDomainsSettings, constant


def stepwise_norm_loss(hidden: Tensor) -> Tensor:
    """Asks each row to be one longer than it is now. Its value is always 1; only its gradient matters."""
    norms = hidden.norm(dim=1)
    return (norms - norms.detach() - 1).square().mean()


class NormDropout(nn.Dropout):
    """Keeps the expected squared length of a row, where ordinary dropout keeps the expected sum."""

    def forward(self, inputs: Tensor) -> Tensor:
        return super().forward(inputs) * (1 - self.p) ** 0.5 if self.training else inputs


class SafnSettings(TwoDomainsSettings, EntropySettings):
    lr: PositiveFloat = 0.001
    width: PositiveInt = 256  # of the bottleneck
    norm: NonNegativeFloat = 0.05  # the weights of the two added losses
    entropy: NonNegativeFloat = 0


class Safn(TwoDomains):
    settings: SafnSettings
    settings_type = SafnSettings
    # A tenth of the rate with momentum 0.9 takes the backbone as far as the reference's full rate without momentum.
    recipes = {"paper": END_TO_END | QUOTED | {"steps": 10_000, "width": 1000, "one_batch": False}}
    decay = staticmethod(constant)

    def __init__(self, settings: SafnSettings, classes: int, dim: int) -> None:
        super().__init__(settings, classes, dim)
        self.bottleneck = nn.Sequential(dense(dim, settings.width), NormDropout(0.5))
        self.classifier = nn.Linear(settings.width, classes)

    def loss(self, source: Batch, target: Batch) -> Losses:
        hidden_s, hidden_t = self.hidden(source, target)
        return {
            "classification": cross_entropy(self.classifier(hidden_s), source.labels),
            "norm": self.settings.norm * (stepwise_norm_loss(hidden_s) + stepwise_norm_loss(hidden_t)),
            "entropy": self.settings.entropy * entropy(self.classifier(hidden_t)).mean(),
        }
