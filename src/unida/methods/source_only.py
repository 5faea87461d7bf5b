"""Source-only: DANCE's classifier and rejection rule, trained without ever seeing the target."""

from collections.abc import Iterator

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from unida.methods.base import Decision, Method
from unida.methods.parts import entropy_rule, fitted_steps
from unida.methods.settings import PAPER, EntropySettings
from unida.methods.stages import Batch, Data, Draw, Losses, Stage, Steps


class SourceOnlySettings(EntropySettings):
    steps: PositiveInt | None = None  # None fits the schedule to the data's size
    temperature: PositiveFloat = 0.05


class SourceOnly(Method):
    settings: SourceOnlySettings
    settings_type = SourceOnlySettings
    recipes = {"paper": PAPER | {"finetune": "all", "encoder_rate": 0.1, "steps": 10_000}}

    def __init__(self, settings: SourceOnlySettings, classes: int, dim: int) -> None:
        super().__init__(settings, classes, dim)
        self.prototypes = nn.Linear(dim, classes, bias=False)

    def stages(self, data: Data) -> Iterator[Stage]:
        settings, draws = self.settings, self.draws(data)
        images = max(len(draw.images) for draw in draws.values())
        yield Steps(
            "Training",
            count=settings.steps or fitted_steps(images, settings.batch_size, passes=10, least=500, most=10_000),
            batch_size=settings.batch_size,
            draws=draws,
            loss=self.loss,
            heads=[(self.parameters(), settings.lr)],
            encoder_lr=settings.encoder_lr,
        )

    def draws(self, data: Data) -> dict[str, Draw]:
        return {"source": Draw(data.source, balanced=True, crop=True, flip=True)}

    def loss(self, source: Batch) -> Losses:
        with torch.no_grad():  # a projection, outside the gradient
            self.prototypes.weight.copy_(normalize(self.prototypes.weight))
        return {"classification": cross_entropy(self.logits(source.features()), source.labels)}

    def logits(self, features: Tensor) -> Tensor:
        return self.prototypes(normalize(features)) / self.settings.temperature

    def decide(self, features: Tensor) -> Decision:
        return entropy_rule(self.logits(features))
