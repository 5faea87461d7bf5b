"""Loaders give the trunk's output for images by number, from wherever it is cheapest."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from unida.features import processes
from unida.features.backbone import Backbone
from unida.features.cache import Cache
from unida.features.engine import Engine
from unida.training.loaders.allocator import reusing_memory
from unida.training.loaders.base import EmbeddingLoader, Loader
from unida.training.loaders.pictures import FeatureLoader, PixelLoader, TrunkLoader

__all__ = ["Loader", "open_loader"]


@contextmanager
def open_loader(items: Sequence[Any], backbone: Backbone | None, batch_size: int | None = None) -> Iterator[Loader]:
    """A loader of embeddings, or of pictures through a backbone, with every image's test view prepared."""
    if backbone is None:
        yield EmbeddingLoader(items)
        return
    spec, hardware = backbone.spec, backbone.hardware
    processes.agree((spec.sha256, hardware.precision), "weights or hardware")
    with closing(Cache()) as cache, reusing_memory(hardware.name == "cpu"):
        loader: Loader
        if spec.live or spec.finetune == "all":
            loader = PixelLoader(items, backbone, cache, batch_size or hardware.batch_size)
        else:
            engine = Engine(spec, hardware, batch_size, backbone)
            loader = (FeatureLoader if spec.finetune == "none" else TrunkLoader)(items, engine, cache)
        loader.prepare(range(len(items)))
        yield loader
