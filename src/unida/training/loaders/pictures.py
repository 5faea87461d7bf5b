"""The loaders of pictures, which go through the cache."""

import hashlib
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from unida.data.images import Picture, Unreadable, digest
from unida.data.views import UPRIGHT, RandomCrop, Transform
from unida.errors import UnidaError
from unida.features import processes
from unida.features.backbone import Backbone
from unida.features.cache import Cache
from unida.features.hardware import sent
from unida.progress import progress
from unida.training.loaders.base import Loader, Request

CACHE_VERSION = 2  # raise it when decoding or the trunk changes what an entry holds


class PictureLoader(Loader):
    """Pictures, through the cache. Subclasses choose what it keeps of them."""

    def __init__(self, pictures: Sequence[Picture], backbone: Backbone, cache: Cache, batch_size: int) -> None:
        self._pictures, self._backbone, self._cache, self.batch_size = pictures, backbone, cache, batch_size
        self.digests, self.unreadable = [b""] * len(pictures), {}
        with progress("Reading", len(pictures), "images") as bar:
            for image, picture in enumerate(pictures):
                try:
                    self.digests[image] = digest(picture)
                except Unreadable as error:
                    self.unreadable[image] = str(error)
                bar.update()

    @abstractmethod
    def _origin(self) -> tuple[object, ...]:
        """What an entry depends on, besides its image and transform."""

    @abstractmethod
    def _compute(self, pixels: list[Tensor], transforms: list[Transform]) -> Sequence[Tensor]: ...

    def prepare(self, images: Sequence[int], transforms: Sequence[Transform] = (UPRIGHT,)) -> None:
        # By content, so that file names do not decide which images share a batch and its rounding.
        readable = sorted(set(images) - set(self.unreadable), key=self.digests.__getitem__)
        wanted = ((image, transform) for image in readable for transform in dict.fromkeys(transforms))
        lacking = [request for request in wanted if self._key(request) not in self._cache]
        missing = list(dict.fromkeys(request for each in processes.gathered(lacking) for request in each))
        batches = [missing[first : first + self.batch_size] for first in range(0, len(missing), self.batch_size)]
        with progress("Embedding", len(missing), "images") as bar:
            results = processes.merged(self._computed(processes.own(batches)), len(batches))
            for batch, (values, unreadable) in zip(batches, results, strict=True):
                self._cache.put(values)  # by every process, since each machine has its own cache
                self.unreadable |= unreadable
                bar.update(len(batch))

    def _entry(self, request: Request) -> Tensor:
        key, image = self._key(request), request[0]
        if (value := self._cache.get(key)) is None:
            ((values, unreadable),) = self._computed([[request]])
            if unreadable:
                picture = self._pictures[image]
                raise UnidaError(f"{picture} became unreadable during the run ({unreadable[image]}). Run again.")
            self._cache.put(values)
            value = values[key]
        return safetensors.torch.load(value)["entry"]

    def _key(self, request: Request) -> bytes:
        image, transform = request
        origin = repr((CACHE_VERSION, self._backbone.framing, transform, *self._origin()))
        return hashlib.sha256(self.digests[image] + origin.encode()).digest()

    def _computed(self, batches: Sequence[list[Request]]) -> Iterator[tuple[dict[bytes, bytes], dict[int, str]]]:
        """Each batch's cache values and unreadable images. Threads decode the next batch meanwhile."""
        with ThreadPoolExecutor(torch.get_num_threads()) as threads:

            def start(batch: list[Request]) -> dict[int, Future[np.ndarray]]:
                return {i: threads.submit(self._backbone.framing.load, self._pictures[i]) for i in dict(batch)}

            started = pairwise(map(start, [*batches, []]))
            for batch, (decoding, _) in zip(batches, started, strict=True):
                pixels, unreadable = {}, {}
                for image, future in decoding.items():
                    try:
                        pixels[image] = future.result()
                    except Unreadable as error:
                        unreadable[image] = str(error)
                yield self._values([request for request in batch if request[0] in pixels], pixels), unreadable

    def _values(self, requests: list[Request], pixels: dict[int, np.ndarray]) -> dict[bytes, bytes]:
        if not requests:
            return {}
        images, transforms = zip(*requests, strict=True)
        entries = self._compute([torch.from_numpy(pixels[image]) for image in images], list(transforms))
        values = (safetensors.torch.save({"entry": entry.contiguous()}) for entry in entries)
        return dict(zip(map(self._key, requests), values, strict=True))


class TrunkLoader(PictureLoader):
    """Fixed views through a fixed trunk: its outputs are cached."""

    def __init__(self, pictures: Sequence[Picture], backbone: Backbone, cache: Cache, batch_size: int) -> None:
        super().__init__(pictures, backbone, cache, batch_size)
        self._vectors: dict[Request, Tensor] = {}

    def fetch(self, requests: Sequence[Request], random_crops: Sequence[RandomCrop] = ()) -> Tensor:
        return torch.stack([self._entry(request) for request in requests])

    def _entry(self, request: Request) -> Tensor:
        if (entry := self._vectors.get(request)) is None:
            entry = super()._entry(request)
            if entry.ndim == 1:  # embeddings fit in memory; activation maps do not
                self._vectors[request] = entry
        return entry

    def _origin(self) -> tuple[object, ...]:
        spec = self._backbone.spec
        return spec.name, spec.sha256, spec.finetune, self._backbone.arithmetic

    def _compute(self, pixels: list[Tensor], transforms: list[Transform]) -> Sequence[Tensor]:
        outputs = self._backbone.run_trunk(pixels, transforms, ())
        dtype = torch.float32 if outputs.ndim == 2 else self._backbone.hardware.dtype
        return outputs.to("cpu", dtype).unbind()


class PixelLoader(PictureLoader):
    """A trunk that runs at every step: only the decoded pixels are cached."""

    def __init__(self, pictures: Sequence[Picture], backbone: Backbone, cache: Cache, batch_size: int) -> None:
        super().__init__(pictures, backbone, cache, batch_size)
        self._resident, self._room = dict[int, Tensor](), backbone.hardware.room_for_images()

    def prepare(self, images: Sequence[int], transforms: Sequence[Transform] = (UPRIGHT,)) -> None:
        super().prepare(images)

    def fetch(self, requests: Sequence[Request], random_crops: Sequence[RandomCrop] = ()) -> Tensor:
        pixels, transforms = [self._pixels(image) for image, _ in requests], [each for _, each in requests]
        return self._backbone.run_trunk(pixels, transforms, random_crops if self._backbone.spec.live else ())

    def _pixels(self, image: int) -> Tensor:
        """On the device, where a GPU keeps as many as it has room for."""
        if (pixels := self._resident.get(image)) is None:
            pixels = sent(self._entry((image, UPRIGHT)), self._backbone.hardware.device)
            if pixels.nbytes <= self._room:
                self._resident[image], self._room = pixels, self._room - pixels.nbytes
        return pixels

    def _origin(self) -> tuple[object, ...]:
        return ()

    def _compute(self, pixels: list[Tensor], transforms: list[Transform]) -> Sequence[Tensor]:
        return pixels
