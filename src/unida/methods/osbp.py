"""OSBP: Saito, Yamamoto, Ushiku and Harada, "Open Set Domain Adaptation by Backpropagation", 2018."""

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from unida.methods.base import Decision
from unida.methods.parts import dense, extra_class_rule, scale_gradient
from unida.methods.settings import PAPER
from unida.methods.stages import Batch, Data, Losses
from unida.methods.two_domains import TwoDomains, TwoDomainsSettings, constant


def boundary_loss(logits: Tensor) -> Tensor:
    """Least where the last output has probability one half."""
    unknown = logits.softmax(1)[:, -1]
    return -(torch.stack([unknown, 1 - unknown]) + 1e-6).log().mean()


class OsbpSettings(TwoDomainsSettings):
    lr: PositiveFloat = 0.001
    epochs: PositiveInt | None = None  # passes over the smaller domain, where `steps` is not given
    width: PositiveInt = 256  # of the generator's two layers
    leak: NonNegativeFloat = 0
    dropout: float = Field(0.5, ge=0, lt=1)


_FROZEN = {"finetune": "none", "encoder_rate": 0, "length": None, "one_batch": False}
_SAMPLING = {"view": "short", "batch_size": 32, "balanced": False, "crop_target": False}
_PAPER = PAPER | _FROZEN | _SAMPLING | {"epochs": 500, "width": 1000}


class Osbp(TwoDomains):
    settings: OsbpSettings
    settings_type = OsbpSettings
    recipes = {
        "paper": _PAPER,
        "paper-office-home": _PAPER | {"epochs": 300},
        "paper-vgg": _PAPER | {"backbone": "vgg19.tv_in1k", "width": 100, "leak": 0.01, "dropout": 0},
    }
    decay = staticmethod(constant)

    def __init__(self, settings: OsbpSettings, classes: int, dim: int) -> None:
        super().__init__(settings, classes, dim)
        layers = (dense(inputs, settings.width, settings.leak, settings.dropout) for inputs in (dim, settings.width))
        self.bottleneck = nn.Sequential(*layers)
        self.classifier = nn.Linear(settings.width, classes + 1)

    def steps(self, data: Data) -> int:
        settings = self.settings
        if settings.steps or not settings.epochs:
            return super().steps(data)
        return settings.epochs * max(1, min(len(data.source), len(data.target)) // settings.batch_size)

    def loss(self, source: Batch, target: Batch) -> Losses:
        hidden_s, hidden_t = self.hidden(source, target)
        return {
            "classification": cross_entropy(self.classifier(hidden_s), source.labels),
            # The classifier puts the target on the boundary of unknown; the generator moves it to either side.
            "boundary": boundary_loss(self.classifier(scale_gradient(hidden_t, -1))),
        }

    def decide(self, features: Tensor) -> Decision:
        return extra_class_rule(self.logits(features))
