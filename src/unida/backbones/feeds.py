"""Feeds give the trunk's output for images by number, from wherever it is cheapest."""

import hashlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from unida.backbones.backbone import Backbone
from unida.backbones.cache import Cache
from unida.data.images import Picture, Unreadable, digest, strict_decoding
from unida.data.views import UPRIGHT, Jitter, Transform
from unida.errors import UnidaError, some
from unida.progress import progress

log = logging.getLogger(__name__)

CACHE_VERSION = 1  # raise it when decoding or the trunk changes what an entry holds
VECTOR_BATCH_SIZE = 4096

Request = tuple[int, Transform]


class Feed(ABC):
    digests: list[bytes]  # of each image's content
    unreadable: dict[int, str]  # reasons by image; complete once `prepare` has seen every image
    batch_size: int  # how many outputs to fetch at once, outside training steps

    @abstractmethod
    def prepare(self, images: Sequence[int], transforms: Sequence[Transform] = (UPRIGHT,)) -> None:
        """Do ahead, with a progress bar, the slow part of fetching these views."""

    @abstractmethod
    def fetch(self, requests: Sequence[Request], jitter: Jitter | None = None) -> Tensor:
        """The trunk's outputs. Only a live trunk heeds `jitter`."""

    def readable(self, images: Iterable[int]) -> list[int]:
        return [image for image in images if image not in self.unreadable]

    def skipped(self, names: Mapping[int, str]) -> dict[str, str]:
        """The reason for each of these named images that is unreadable."""
        return {names[image]: reason for image, reason in sorted(self.unreadable.items()) if image in names}

    def check(self, names: Mapping[int, str]) -> None:
        """Name the unreadable ones among these images, and refuse if that is all of them."""
        skipped = [f"{name} ({reason})" for name, reason in self.skipped(names).items()]
        if not self.readable(names):
            raise UnidaError(f"None of these images can be read: {some(skipped, 3)}.")
        if skipped:
            log.warning("Skipping %s unreadable of %s images: %s.", len(skipped), len(names), some(skipped, 10))


class EmbeddingFeed(Feed):
    """Embeddings that the user computed."""

    def __init__(self, embeddings: np.ndarray) -> None:
        self._embeddings = embeddings
        self.digests = [hashlib.sha256(row).digest() for row in embeddings]
        self.unreadable, self.batch_size = {}, VECTOR_BATCH_SIZE

    def prepare(self, images: Sequence[int], transforms: Sequence[Transform] = (UPRIGHT,)) -> None:
        if set(transforms) != {UPRIGHT}:
            raise UnidaError(
                "This method transforms images, so it needs pixels, not embeddings. "
                "Give images, or choose another method."
            )

    def fetch(self, requests: Sequence[Request], jitter: Jitter | None = None) -> Tensor:
        return torch.from_numpy(self._embeddings[[image for image, _ in requests]])


class PictureFeed(Feed):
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
    def _compute(self, pixels: list[np.ndarray], transforms: list[Transform]) -> Sequence[Tensor]: ...

    def prepare(self, images: Sequence[int], transforms: Sequence[Transform] = (UPRIGHT,)) -> None:
        # By content, so that file names do not decide which images share a batch and its rounding.
        readable = sorted(set(images) - set(self.unreadable), key=self.digests.__getitem__)
        wanted = ((image, transform) for image in readable for transform in dict.fromkeys(transforms))
        missing = [request for request in wanted if self._key(request) not in self._cache]
        with progress("Embedding", len(missing), "images") as bar:
            for requests, pixels in self._decoded(missing):
                self._store([request for request in requests if request[0] in pixels], pixels)
                bar.update(len(requests))

    def _entry(self, request: Request) -> Tensor:
        if (value := self._cache.get(self._key(request))) is not None:
            return safetensors.torch.load(value)["entry"]
        picture = self._pictures[request[0]]
        try:
            return self._store([request], {request[0]: self._backbone.framing.load(picture)})[0]
        except Unreadable as error:
            raise UnidaError(f"{picture} became unreadable during the run ({error}). Run again.") from error

    def _key(self, request: Request) -> bytes:
        image, transform = request
        origin = repr((CACHE_VERSION, self._backbone.framing, transform, *self._origin()))
        return hashlib.sha256(self.digests[image] + origin.encode()).digest()

    def _store(self, requests: list[Request], pixels: dict[int, np.ndarray]) -> Sequence[Tensor]:
        if not requests:
            return []
        entries = self._compute([pixels[image] for image, _ in requests], [each for _, each in requests])
        values = (safetensors.torch.save({"entry": entry.contiguous()}) for entry in entries)
        self._cache.put(dict(zip(map(self._key, requests), values, strict=True)))
        return entries

    def _decoded(self, requests: list[Request]) -> Iterator[tuple[list[Request], dict[int, np.ndarray]]]:
        """Batches with their pixels. Threads decode the next batch while the caller computes."""
        size = self.batch_size
        with ThreadPoolExecutor(torch.get_num_threads()) as threads:

            def start(first: int) -> dict[int, Future[np.ndarray]]:
                images = {image for image, _ in requests[first : first + size]}
                return {i: threads.submit(self._backbone.framing.load, self._pictures[i]) for i in images}

            upcoming = start(0)
            for first in range(0, len(requests), size):
                current, upcoming = upcoming, start(first + size)
                pixels = {}
                for image, future in current.items():
                    try:
                        pixels[image] = future.result()
                    except Unreadable as error:
                        self.unreadable[image] = str(error)
                yield requests[first : first + size], pixels

    def _run_trunk(self, pixels: list[np.ndarray], transforms: list[Transform], jitter: Jitter | None) -> Tensor:
        crops = (self._backbone.framing.crop(each, jitter) for each in pixels)
        views = [transform(crop) for transform, crop in zip(transforms, crops, strict=True)]
        return self._backbone.run_trunk(torch.from_numpy(np.stack(views)))


class TrunkFeed(PictureFeed):
    """Fixed views through a fixed trunk: its outputs are cached."""

    def __init__(self, pictures: Sequence[Picture], backbone: Backbone, cache: Cache, batch_size: int) -> None:
        super().__init__(pictures, backbone, cache, batch_size)
        self._vectors: dict[Request, Tensor] = {}

    def fetch(self, requests: Sequence[Request], jitter: Jitter | None = None) -> Tensor:
        return torch.stack([self._entry(request) for request in requests])

    def _entry(self, request: Request) -> Tensor:
        if (entry := self._vectors.get(request)) is None:
            entry = super()._entry(request)
            if entry.ndim == 1:  # embeddings fit in memory; activation maps do not
                self._vectors[request] = entry
        return entry

    def _origin(self) -> tuple[object, ...]:
        spec = self._backbone.spec
        return spec.name, spec.sha256, spec.finetune, self._backbone.hardware.precision

    def _compute(self, pixels: list[np.ndarray], transforms: list[Transform]) -> Sequence[Tensor]:
        outputs = self._run_trunk(pixels, transforms, None)
        dtype = torch.float32 if outputs.ndim == 2 else self._backbone.hardware.dtype
        return outputs.to("cpu", dtype).unbind()


class PixelFeed(PictureFeed):
    """A trunk that runs at every step: only the decoded pixels are cached."""

    def prepare(self, images: Sequence[int], transforms: Sequence[Transform] = (UPRIGHT,)) -> None:
        super().prepare(images)

    def fetch(self, requests: Sequence[Request], jitter: Jitter | None = None) -> Tensor:
        pixels = [self._entry((image, UPRIGHT)).numpy() for image, _ in requests]
        transforms = [transform for _, transform in requests]
        return self._run_trunk(pixels, transforms, jitter if self._backbone.spec.live else None)

    def _origin(self) -> tuple[object, ...]:
        return ()

    def _compute(self, pixels: list[np.ndarray], transforms: list[Transform]) -> Sequence[Tensor]:
        return [torch.from_numpy(each) for each in pixels]


@contextmanager
def open_feed(
    items: list[Picture] | np.ndarray, backbone: Backbone | None, batch_size: int | None = None
) -> Iterator[Feed]:
    """A feed of embeddings, or of pictures through a backbone, with every image's test view prepared."""
    if isinstance(items, np.ndarray):
        yield EmbeddingFeed(items)
        return
    assert backbone is not None
    fixed = not backbone.spec.live and backbone.spec.finetune != "all"
    with closing(Cache()) as cache, strict_decoding():
        feed = (TrunkFeed if fixed else PixelFeed)(items, backbone, cache, batch_size or backbone.hardware.batch_size)
        feed.prepare(range(len(items)))
        yield feed
