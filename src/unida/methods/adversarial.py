"""What the methods that fool a domain discriminator share. A discriminator's output is the logit of "source"."""

import math
from collections.abc import Callable

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import softplus

from unida.methods.parts import dense, scale_gradient
from unida.methods.stages import Data
from unida.methods.two_domains import END_TO_END, TwoDomains, TwoDomainsSettings

ADVERSARIAL = END_TO_END | {"hidden": 1024, "ramp_steps": 10_000}


class AdversarialSettings(TwoDomainsSettings):
    width: PositiveInt = 256  # of the bottleneck
    hidden: PositiveInt = 128  # of the adversary's layers
    reversal: NonNegativeFloat = 1  # the factor that the reversed gradient rises to
    ramp_steps: PositiveInt | None = None  # in which it does; None is the whole stage


def ramp(progress: float) -> float:
    """From 0 to almost 1 as the progress goes from 0 to 1."""
    return 2 / (1 + math.exp(-10 * progress)) - 1


def domain_loss(
    source: Tensor, target: Tensor, source_weights: Tensor | float = 1.0, target_weights: Tensor | float = 1.0
) -> Tensor:
    """The weighted mean of -ln D over the source logits, plus that of -ln(1 - D) over the target logits."""
    return (source_weights * softplus(-source[..., 0])).mean() + (target_weights * softplus(target[..., 0])).mean()


def discriminator(
    inputs: int, hidden: int, outputs: int = 1, linear: Callable[[int, int], nn.Module] = nn.Linear
) -> nn.Sequential:
    layers = [nn.Sequential(linear(size, hidden), nn.ReLU(), nn.Dropout(0.5)) for size in (inputs, hidden)]
    return nn.Sequential(*layers, linear(hidden, outputs))


def batch_norm_discriminator(inputs: int, hidden: int, leak: float = 0.0) -> nn.Sequential:
    return nn.Sequential(dense(inputs, hidden, leak), dense(hidden, hidden, leak), nn.Linear(hidden, 1))


class ClassLinear(nn.Module):
    """A linear layer for each class, on classes x images x inputs."""

    def __init__(self, classes: int, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(classes, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(classes, 1, outputs).uniform_(-bound, bound))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, inputs, self.weight)


class Adversarial(TwoDomains):
    """The bottleneck is linear unless a subclass says otherwise. The adversary is for training only."""

    settings: AdversarialSettings

    def __init__(self, settings: AdversarialSettings, classes: int, dim: int) -> None:
        super().__init__(settings, classes, dim)
        self.bottleneck, self.classifier = self.heads()

    def heads(self) -> tuple[nn.Module, nn.Module]:
        return nn.Linear(self.dim, self.settings.width), nn.Linear(self.settings.width, self.classes)

    def new_adversary(self) -> nn.Module:
        return discriminator(self.settings.width, self.settings.hidden)

    def prepare(self, data: Data) -> None:
        self.adversary = self.new_adversary()
        self.ramp_steps = self.settings.ramp_steps or self.steps(data)

    def oppose(self, source: Tensor, target: Tensor, step: int) -> tuple[Tensor, Tensor]:
        """The adversary's outputs for a batch of each domain, behind gradient reversal."""
        return self.both(self.adversary, self.reverse(source, step), self.reverse(target, step))

    def reverse(self, values: Tensor, step: int) -> Tensor:
        return scale_gradient(values, -self.settings.reversal * ramp(step / self.ramp_steps))
