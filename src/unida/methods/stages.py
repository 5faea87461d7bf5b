"""What a method asks of the training loop, and what the loop hands it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Protocol

import torch
from torch import Tensor, nn

from unida.data.views import UPRIGHT, Transform


@dataclass(frozen=True)
class Images:
    """Some of the images. Index it to choose among them; add two to pool them."""

    numbers: Tensor  # meaningful to the loop alone
    labels: Tensor  # 0..K-1 for source images, and K for every image of `Data.target`

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, chosen: Tensor | slice) -> "Images":
        chosen = chosen.cpu() if isinstance(chosen, Tensor) else chosen
        return Images(self.numbers[chosen], self.labels[chosen])

    def __add__(self, other: "Images") -> "Images":
        return Images(torch.cat([self.numbers, other.numbers]), torch.cat([self.labels, other.labels]))


class Data(Protocol):
    """Both domains, each ordered by content."""

    source: Images
    target: Images
    taught: Images  # target images that the user labelled, K for unknown; those with a class are in `source` too
    device: torch.device
    unknowns: bool  # False when the user says that the target holds no unknown class

    def features(self, images: Images, transform: Transform = UPRIGHT) -> Tensor:
        """The current encoder's features of the test view, without gradient. For `Compute` stages."""

    def prepare(self, images: Images, transforms: Sequence[Transform]) -> None:
        """Optional: announce transforms, so that each image is decoded once for all of them."""


@dataclass(frozen=True)
class Draw:
    """How one of a step's batches is drawn."""

    images: Images
    _: KW_ONLY
    balanced: bool = False  # every class equally often, with replacement; else shuffled passes
    crop: bool = False  # at random, where settings are `live`; else the centre
    flip: bool = False  # along with `crop`
    transforms: Sequence[Transform] = ()  # what `Batch.transformed` picks from


class Batch(Protocol):
    step: int  # from 0, within the stage
    positions: Tensor  # within the draw's images
    labels: Tensor
    remembered: bool  # batch norm's running statistics will be read before they have forgotten this step

    def features(self) -> Tensor:
        """One pass through the encoder. Calling again counts as another pass for batch norm, but is free."""

    def transformed(self, among: Sequence[Transform] = ()) -> tuple[Tensor, Tensor]:
        """Features of a new crop of each image under a random transform, and which transform it was.

        The choice is among the draw's transforms, or among those of them that are given.
        """


Losses = Mapping[str, Tensor]  # weighted terms by name; the loop descends their sum


def inverse_decay(step: int, steps: int) -> float:
    return (1 + 10 * min(1, step / steps)) ** -0.75


@dataclass(frozen=True)
class Steps:
    """Gradient steps of Nesterov SGD, each stage with a new optimiser."""

    name: str
    _: KW_ONLY
    count: int
    batch_size: int
    draws: Mapping[str, Draw]
    loss: Callable[..., Losses]  # takes a Batch under each draw's name
    heads: Sequence[tuple[Iterable[nn.Parameter], float]]  # what trains, and at which learning rate
    encoder_lr: float  # 0 freezes the tail
    schedule: Callable[[int, int], float] = inverse_decay  # of (step, count); multiplies every rate
    fresh_encoder: bool = False  # start again from the pretrained weights
    momentum: float = 0.9
    weight_decay: float = 5e-4


@dataclass(frozen=True)
class Compute:
    """One computation in inference mode. It leaves its result in the method's parameters or buffers."""

    name: str
    run: Callable[[Data], None]


Stage = Steps | Compute
