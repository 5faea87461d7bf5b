"""The data and the batches that a method sees: features on request, whatever is behind them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from unida.backbones.encoder import Encoder
from unida.backbones.feeds import Feed, Request
from unida.data.views import UPRIGHT, Jitter, Transform
from unida.methods.stages import Draw, Images
from unida.progress import progress


def encode(feed: Feed, encoder: Encoder, requests: Sequence[Request], device: torch.device) -> Iterator[Tensor]:
    """Features of the test view, a batch at a time."""
    with progress("Encoding", len(requests), "images") as bar:
        for first in range(0, len(requests), feed.batch_size):
            with torch.no_grad():
                features = encoder(feed.fetch(requests[first : first + feed.batch_size]).to(device))
            yield features
            bar.update(len(features))


@dataclass
class TrainingData:
    feed: Feed
    encoder: Encoder
    source: Images
    target: Images
    taught: Images
    device: torch.device
    unknowns: bool

    def prepare(self, images: Images, transforms: Sequence[Transform]) -> None:
        self.feed.prepare(images.numbers.tolist(), transforms)

    def features(self, images: Images, transform: Transform = UPRIGHT) -> Tensor:
        self.prepare(images, [transform])
        requests = [(image, transform) for image in images.numbers.tolist()]
        return torch.cat(list(encode(self.feed, self.encoder, requests, self.device)))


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
        self._jitter = Jitter(random.spawn(1)[0], draw.flip) if draw.crop else None
        self._images = draw.images[torch.from_numpy(positions)]
        self._pass: tuple[Tensor, list[Tensor]] | None = None
        self.step, self.remembered = step, remembered
        self.positions = torch.from_numpy(positions).to(data.device)
        self.labels = self._images.labels.to(data.device)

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
        return features, torch.from_numpy(chosen).to(self._data.device)

    def _encode(self, transforms: list[Transform]) -> Tensor:
        requests = list(zip(self._images.numbers.tolist(), transforms, strict=True))
        return self._data.encoder(self._data.feed.fetch(requests, self._jitter).to(self._data.device))
