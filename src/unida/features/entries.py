"""What is computed from pictures, through the cache. torchrun's processes share what is missing."""

import hashlib
import platform
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np

from unida.data.images import Picture, Unreadable, digest, is_blank, strict_decoding
from unida.data.pictures import Box, Cell
from unida.data.views import Framing, Transform
from unida.errors import UnidaError
from unida.features import processes
from unida.features.cache import Cache
from unida.progress import progress

CACHE_VERSION = 3  # raise it when decoding or the trunk changes what an entry holds

Request = tuple[int, Transform]  # a view of a picture
Computed = tuple[dict[Request, bytes], dict[int, bool], dict[int, str]]  # values, blankness, and why unreadable


@dataclass
class Entries:
    pictures: Sequence[Picture]
    framing: Framing
    compute: Callable[[list[np.ndarray], list[Transform]], list[bytes]]  # from framed pixels
    origin: tuple[object, ...]  # what an entry depends on, besides its view
    batch_size: int
    cache: Cache
    # Complete once `fill` has seen every picture:
    unreadable: dict[int, str] = field(default_factory=dict)
    blank: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.digests = [b""] * len(self.pictures)
        with progress("Reading", len(self.pictures), "images") as bar:
            for image, picture in enumerate(self.pictures):
                try:
                    self.digests[image] = digest(picture)
                except Unreadable as error:
                    self.unreadable[image] = str(error)
                bar.update()
        processes.agree((self.origin, self.batch_size), "weights or hardware")
        processes.agree(hashlib.sha256(b"".join(self.digests)).digest(), "images")
        places = processes.gathered((platform.node(), self.cache.file))
        self._writes = places.index(places[processes.rank()]) == processes.rank()  # one process for each cache

    def fill(self, images: Iterable[int], transforms: Sequence[Transform]) -> Iterator[tuple[Request, bytes]]:
        """Compute the entries that the cache lacks, and yield them."""
        # By content, so that names do not decide which images share a batch. Boxes and cells are quicker in order.
        if not any(isinstance(picture, Box | Cell) for picture in self.pictures):
            images = sorted(images, key=self.digests.__getitem__)
        wanted = ((image, each) for image in images if image not in self.unreadable for each in transforms)
        lacking = [request for request in wanted if not self._is_cached(request)]
        missing = list(dict.fromkeys(chain(*processes.gathered(lacking))))
        batches = [missing[first : first + self.batch_size] for first in range(0, len(missing), self.batch_size)]
        with progress("Embedding", len(missing), "images") as bar, strict_decoding():
            results = processes.merged(self._computed(processes.own(batches)), len(batches))
            for batch, (values, blankness, unreadable) in zip(batches, results, strict=True):
                self._keep(values, blankness)
                self.unreadable |= unreadable
                yield from values.items()
                bar.update(len(batch))
        processes.gathered(None)  # none reads before the writer is done

    def __getitem__(self, request: Request) -> bytes:
        if (value := self.cache.get(self._key(*request))) is not None:
            return value
        with strict_decoding():
            ((values, blankness, unreadable),) = self._computed([[request]])
        for image, reason in unreadable.items():
            raise UnidaError(f"{self.pictures[image]!s:.200} became unreadable during the run ({reason}). Run again.")
        self._keep(values, blankness)
        return values[request]

    def _key(self, image: int, transform: Transform | None = None) -> bytes:
        """Without a transform, of whether the image is blank."""
        origin = repr((CACHE_VERSION, self.framing, transform and (transform, self.origin)))
        return hashlib.sha256(self.digests[image] + origin.encode()).digest()

    def _is_cached(self, request: Request) -> bool:
        blank = self.cache.get(self._key(request[0]))
        if blank == b"True":
            self.blank.add(request[0])
        return blank is not None and self._key(*request) in self.cache

    def _keep(self, values: dict[Request, bytes], blankness: dict[int, bool]) -> None:
        self.blank.update(image for image, blank in blankness.items() if blank)
        if self._writes:
            flags = {self._key(image): repr(blank).encode() for image, blank in blankness.items()}
            self.cache.put(flags | {self._key(*request): value for request, value in values.items()})

    def _computed(self, batches: Sequence[list[Request]]) -> Iterator[Computed]:
        pictures = (self.pictures[image] for batch in batches for image in dict(batch))
        decoded = self.framing.load_all(pictures, processes.cores())
        for batch in batches:
            found = dict(zip(dict(batch), islice(decoded, len(dict(batch))), strict=True))
            pixels = {image: each for image, each in found.items() if isinstance(each, np.ndarray)}
            views = [request for request in batch if request[0] in pixels]
            values = self.compute([pixels[image] for image, _ in views], [each for _, each in views]) if views else []
            yield (
                dict(zip(views, values, strict=True)),
                {image: bool(is_blank(each)) for image, each in pixels.items()},
                {image: str(each) for image, each in found.items() if image not in pixels},
            )
