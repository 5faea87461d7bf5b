"""The interface of a method."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from torch import Tensor, nn
from torch.nn.functional import normalize

from unida.methods.settings import Configurable
from unida.methods.stages import Data, Stage


class Decision(NamedTuple):
    """Each row depends on its own image alone."""

    probabilities: Tensor  # images x (K + 1), summing to 1; column K is unknown
    unknown_score: Tensor  # 0 to 1, scaled so that the method's own rule rejects above 0.5
    group: Tensor | None = None  # the nearest group of unknown images, from 0; -1 for none


@dataclass(frozen=True)
class Findings:
    """What training found out, for the summary and the run's record."""

    figures: Mapping[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    image_scores: Mapping[str, Tensor] = field(default_factory=dict)  # along `data.target`; higher is more unknown


class Method(nn.Module, Configurable, ABC):
    """What `__init__` builds is the saved model. All state is parameters and buffers, so that runs resume.

    A buffer may be replaced by one of another shape; loading follows.
    """

    def __init__(self, settings: Any, classes: int, dim: int) -> None:
        super().__init__()
        self.settings, self.classes, self.dim = settings, classes, dim

    def prepare(self, data: Data) -> None:
        """Add the layers and buffers that only training needs. They are checkpointed, but not saved."""

    @abstractmethod
    def stages(self, data: Data) -> Iterator[Stage]:
        """Each stage runs before the next is asked for. On resuming, finished ones are asked for and skipped."""

    @abstractmethod
    def decide(self, features: Tensor) -> Decision: ...

    def embed(self, features: Tensor) -> Tensor:
        """The adapted embeddings, of unit length."""
        return normalize(features)

    def answer(self, features: Tensor) -> tuple[Decision, Tensor]:
        """`decide` and `embed`. Override it where they share costly work."""
        return self.decide(features), self.embed(features)

    def findings(self, data: Data) -> Findings:
        """Called once, after the last stage, in inference mode."""
        return Findings()
