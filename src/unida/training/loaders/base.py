"""What every loader does, and the loader of embeddings."""

import hashlib
import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from unida.data.views import UPRIGHT, RandomCrop, Transform
from unida.errors import UnidaError, some
from unida.features import processes
from unida.features.entries import Request

log = logging.getLogger(__name__)

VECTOR_BATCH_SIZE = 4096


class Loader(ABC):
    digests: list[bytes]  # of each image's content
    unreadable: dict[int, str]  # reasons by image; complete once `prepare` has seen every image
    blank: set[int]  # likewise
    batch_size: int  # how many outputs to fetch at once, outside training steps

    @abstractmethod
    def prepare(self, images: Sequence[int], transforms: Sequence[Transform] = (UPRIGHT,)) -> None:
        """Do ahead, with a progress bar, the slow part of fetching these views."""

    @abstractmethod
    def fetch(self, requests: Sequence[Request], random_crops: Sequence[RandomCrop] = ()) -> Tensor:
        """The trunk's outputs. Only a live trunk heeds `random_crops`, of which there is one a request."""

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


class EmbeddingLoader(Loader):
    """Embeddings that the user computed."""

    def __init__(self, rows: Sequence[np.ndarray]) -> None:
        self._rows = rows
        self.digests = [hashlib.sha256(row.data).digest() for row in rows]
        self.unreadable, self.blank, self.batch_size = {}, set(), VECTOR_BATCH_SIZE
        processes.agree(hashlib.sha256(b"".join(self.digests)).digest(), "images")

    def prepare(self, images: Sequence[int], transforms: Sequence[Transform] = (UPRIGHT,)) -> None:
        if set(transforms) != {UPRIGHT}:
            raise UnidaError(
                "This method transforms images, so it needs pixels, not embeddings. "
                "Give images, or choose another method."
            )

    def fetch(self, requests: Sequence[Request], random_crops: Sequence[RandomCrop] = ()) -> Tensor:
        return torch.from_numpy(np.stack([self._rows[image] for image, _ in requests]))
