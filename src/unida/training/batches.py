"""The data and the batches that a method sees: features on request, whatever is behind them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from unida.data.views import UPRIGHT, RandomCrop, Transform
from unida.features import processes
from unida.features.hardware import sent
from unida.methods.stages import Draw, Images
from unida.progress import progress
from unida.training.data_parallel import shared_pass
from unida.training.encoder import Encoder
from unida.training.loaders import Loader

Result = TypeVar("Result")


def in_batches(
    loader: Loader, images: Sequence[int], transform: Transform, use: Callable[[Tensor], Result]
) -> Iterator[Result]:
    """What `use` makes of the trunk's outputs for the test view. Processes take the batches in turn."""
    batches = [images[first : first + loader.batch_size] for first in range(0, len(images), loader.batch_size)]
    results = (use(loader.fetch([(image, transform) for image in batch])) for batch in processes.own(batches))
    with progress("Encoding", len(images), "images") as bar:
        for batch, result in zip(batches, processes.merged(results, len(batches)), strict=True):
            yield result
            bar.update(len(batch))


@dataclass
class TrainingData:
    loader: Loader
    encoder: Encoder
    source: Images
    target: Images
    taught: Images
    device: torch.device
    unknowns: bool

    def prepare(self, images: Images, transforms: Sequence[Transform]) -> None:
        self.loader.prepare(images.numbers.tolist(), transforms)

    @torch.no_grad()
    def features(self, images: Images, transform: Transform = UPRIGHT) -> Tensor:
        self.prepare(images, [transform])
        batches = in_batches(
            self.loader, images.numbers.tolist(), transform, lambda outputs: self.encoder(outputs.to(self.device)).cpu()
        )
        return torch.cat(list(batches)).to(self.device)


class TrainingBatch:
    def __init__(
        self,
        data: TrainingData,
        draw: Draw,
        positions: np.ndarray,
        step: int,
        remembered: bool,
        random: np.random.Generator,
    ) -> None:
        self._data, self._draw, self._random = data, draw, random
        # A stream of its own, so that a pass which another batch skips does not change these crops.
        self._crops = random.spawn(1)[0] if draw.crop and data.encoder.runs_backbone else None
        self._images = draw.images[torch.from_numpy(positions)]
        self._pass: tuple[Tensor, list[Tensor]] | None = None
        self.step, self.remembered = step, remembered
        self.positions = sent(torch.from_numpy(positions), data.device)
        self.labels = sent(self._images.labels, data.device)

    def features(self) -> Tensor:
        if self._pass is None:
            with self._data.encoder.recording() as statistics:
                self._pass = self._encode([UPRIGHT] * len(self._images)), statistics
        else:
            self._data.encoder.replay(self._pass[1])
        return self._pass[0]

    def transformed(self, among: Sequence[Transform] = ()) -> tuple[Tensor, Tensor]:
        among = among or self._draw.transforms
        chosen = self._random.integers(len(among), size=len(self._images))
        features = self._encode([among[each] for each in chosen])
        return features, sent(torch.from_numpy(chosen), self._data.device)

    def _encode(self, transforms: list[Transform]) -> Tensor:
        data, requests = self._data, list(zip(self._images.numbers.tolist(), transforms, strict=True))
        random_crops = [RandomCrop.drawn(self._crops, self._draw.flip) for _ in requests] if self._crops else []

        def encode(part: slice) -> Tensor:
            return data.encoder(sent(data.loader.fetch(requests[part], random_crops[part]), data.device))

        return shared_pass(encode, len(requests)) if data.encoder.runs_backbone else encode(slice(None))
