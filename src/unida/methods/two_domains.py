"""The frame of most baselines: a bottleneck and a classifier, trained on a batch of each domain at every step."""

from abc import abstractmethod
from collections.abc import Callable, Iterator

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import normalize

from unida.methods.base import Decision, Method
from unida.methods.parts import entropy_rule, fitted_steps
from unida.methods.settings import PAPER, GradientSettings
from unida.methods.stages import Batch, Data, Draw, Losses, Stage, Steps, inverse_decay

# What the baselines' papers have in common.
END_TO_END = PAPER | {"finetune": "all", "encoder_rate": 0.1, "length": None, "decay_steps": 10_000}
# For the methods whose published figures come from runs without unknown classes.
QUOTED = {"batch_size": 32, "balanced": False, "reject": False}


class TwoDomainsSettings(GradientSettings):
    steps: PositiveInt | None = None  # None fits the schedule to the data's size
    decay_steps: PositiveInt | None = None  # in which the rate falls to a sixth; None is the whole stage
    weight_decay: NonNegativeFloat = 5e-4
    length: PositiveFloat | None = 20  # features are scaled to it, so that one rate suits every backbone
    one_batch: bool = True  # in the heads' batch norm; else each domain is normalised on its own
    balanced: bool = True  # source classes are drawn equally often
    flip: bool = True  # along with random crops, where settings are `live`
    crop_target: bool = True


def endless_decay(step: int, steps: int) -> float:
    """`inverse_decay` that goes on falling after `steps`."""
    return (1 + 10 * step / steps) ** -0.75


def constant(step: int, steps: int) -> float:
    return 1.0


class TwoDomains(Method):
    """A subclass builds `bottleneck` and `classifier`, and defines `loss`."""

    settings: TwoDomainsSettings
    bottleneck: nn.Module
    classifier: nn.Module
    decay: Callable[[int, int], float] = staticmethod(inverse_decay)

    @abstractmethod
    def loss(self, source: Batch, target: Batch) -> Losses: ...

    def stages(self, data: Data) -> Iterator[Stage]:
        yield self.training_stage(data)

    def training_stage(self, data: Data) -> Steps:
        settings = self.settings
        return Steps(
            "Training",
            count=self.steps(data),
            batch_size=settings.batch_size,
            draws={
                "source": Draw(data.source, balanced=settings.balanced, crop=True, flip=settings.flip),
                "target": Draw(data.target, crop=settings.crop_target, flip=settings.flip),
            },
            loss=self.loss,
            heads=[(self.parameters(), settings.lr)],
            encoder_lr=settings.encoder_lr,
            schedule=lambda step, count: self.decay(step, settings.decay_steps or count),
            weight_decay=settings.weight_decay,
        )

    def steps(self, data: Data) -> int:
        images = max(len(data.source), len(data.target))
        return self.settings.steps or fitted_steps(images, self.settings.batch_size, passes=10, least=500, most=10_000)

    def scaled(self, features: Tensor) -> Tensor:
        return self.settings.length * normalize(features) if self.settings.length else features

    def both(self, layers: nn.Module, source: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        """Apply layers that may hold batch norm to a batch of each domain."""
        if not self.settings.one_batch:
            return layers(source), layers(target)
        outputs = layers(torch.cat([source, target]))
        return outputs[: len(source)], outputs[len(source) :]

    def hidden(self, source: Batch, target: Batch) -> tuple[Tensor, Tensor]:
        """The bottleneck's outputs for both batches."""
        return self.both(self.bottleneck, self.scaled(source.features()), self.scaled(target.features()))

    def logits(self, features: Tensor) -> Tensor:
        return self.classifier(self.bottleneck(self.scaled(features)))

    def decide(self, features: Tensor) -> Decision:
        return entropy_rule(self.logits(features))

    def embed(self, features: Tensor) -> Tensor:
        return normalize(self.bottleneck(self.scaled(features)))
