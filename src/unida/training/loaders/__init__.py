"""Loaders give the trunk's output for images by number, from wherever it is cheapest."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from unida.data.images import strict_decoding
from unida.features import processes
from unida.features.allocator import reusing_memory
from unida.features.backbone import Backbone
from unida.features.cache import Cache
from unida.training.loaders.base import EmbeddingLoader, Loader
from unida.training.loaders.pictures import PixelLoader, TrunkLoader

__all__ = ["Loader", "open_loader"]


@contextmanager
def open_loader(items: Sequence[Any], backbone: Backbone | None, batch_size: int | None = None) -> Iterator[Loader]:
    """A loader of embeddings, or of pictures through a backbone, with every image's test view prepared."""
    if backbone is None:
        yield _agreed(EmbeddingLoader(items))
        return
    fixed = not backbone.spec.live and backbone.spec.finetune != "all"
    with closing(Cache()) as cache, strict_decoding(), reusing_memory(backbone.hardware.device.type == "cpu"):
        loader = (TrunkLoader if fixed else PixelLoader)(
            items, backbone, cache, batch_size or backbone.hardware.batch_size
        )
        processes.agree((backbone.spec.sha256, backbone.arithmetic, loader.batch_size), "weights or hardware")
        _agreed(loader).prepare(range(len(items)))
        yield loader


def _agreed(loader: Loader) -> Loader:
    processes.agree(hashlib.sha256(b"".join(loader.digests)).digest(), "images")
    return loader
