"""The loaders of pictures, which go through the cache."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from unida.data.images import Picture
from unida.data.views import UPRIGHT, RandomCrop, Transform
from unida.features.backbone import Backbone
from unida.features.cache import Cache
from unida.features.embed import feature_entries
from unida.features.engine import Engine
from unida.features.entries import Entries, Request
from unida.features.hardware import sent
from unida.training.loaders.base import Loader


class PictureLoader(Loader):
    """Subclasses choose what the cache keeps of a picture."""

    def __init__(self, entries: Entries) -> None:
        self._entries, self.batch_size = entries, entries.batch_size
        self.digests, self.unreadable, self.blank = entries.digests, entries.unreadable, entries.blank

    def prepare(self, images: Sequence[int], transforms: Sequence[Transform] = (UPRIGHT,)) -> None:
        deque(self._entries.fill(images, transforms), maxlen=0)

    def _tensor(self, request: Request) -> Tensor:
        return safetensors.torch.load(self._entries[request])["entry"]


class FeatureLoader(PictureLoader):
    """A frozen backbone: its features are cached, and fit in memory."""

    def __init__(self, pictures: Sequence[Picture], engine: Engine, opened: Cache) -> None:
        super().__init__(entries := feature_entries(pictures, engine, opened))
        self._feature: Callable[..., np.ndarray] = cache(lambda view: np.frombuffer(entries[view], np.float32))

    def fetch(self, requests: Sequence[Request], random_crops: Sequence[RandomCrop] = ()) -> Tensor:
        return torch.from_numpy(np.stack([self._feature(request) for request in requests]))


class TrunkLoader(PictureLoader):
    """Fixed views through a fixed trunk: its activations are cached, in the hardware's precision."""

    def __init__(self, pictures: Sequence[Picture], engine: Engine, opened: Cache) -> None:
        def compute(pixels: list[np.ndarray], transforms: list[Transform]) -> list[bytes]:
            return _saved(torch.from_numpy(engine(pixels, transforms)).to(engine.hardware.dtype))

        super().__init__(Entries(pictures, engine.spec.framing, compute, engine.origin, engine.batch_size, opened))

    def fetch(self, requests: Sequence[Request], random_crops: Sequence[RandomCrop] = ()) -> Tensor:
        return torch.stack([self._tensor(request) for request in requests])


class PixelLoader(PictureLoader):
    """A trunk that runs at every step: only the decoded pixels are cached."""

    def __init__(self, pictures: Sequence[Picture], backbone: Backbone, opened: Cache, batch_size: int) -> None:
        def compute(pixels: list[np.ndarray], _: list[Transform]) -> list[bytes]:
            return _saved(map(torch.from_numpy, pixels))

        super().__init__(Entries(pictures, backbone.spec.framing, compute, (), batch_size, opened))
        self._backbone, self._resident, self._room = backbone, dict[int, Tensor](), backbone.hardware.room_for_images()

    def prepare(self, images: Sequence[int], transforms: Sequence[Transform] = (UPRIGHT,)) -> None:
        super().prepare(images)

    def fetch(self, requests: Sequence[Request], random_crops: Sequence[RandomCrop] = ()) -> Tensor:
        pixels, transforms = [self._pixels(image) for image, _ in requests], [each for _, each in requests]
        return self._backbone.run_trunk(pixels, transforms, random_crops if self._backbone.spec.live else ())

    def _pixels(self, image: int) -> Tensor:
        """On the device, where a GPU keeps as many as it has room for."""
        if (pixels := self._resident.get(image)) is None:
            pixels = sent(self._tensor((image, UPRIGHT)), self._backbone.hardware.device)
            if pixels.nbytes <= self._room:
                self._resident[image], self._room = pixels, self._room - pixels.nbytes
        return pixels


def _saved(tensors: Iterable[Tensor]) -> list[bytes]:
    return [safetensors.torch.save({"entry": tensor.contiguous()}) for tensor in tensors]
