"""Feeds give the trunk's output for images by number, from wherever it is cheapest."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from unida import processes
from unida.backbones.allocator import reusing_memory
from unida.backbones.backbone import Backbone
from unida.backbones.cache import Cache
from unida.backbones.feeds.base import EmbeddingFeed, Feed
from unida.backbones.feeds.pictures import PixelFeed, TrunkFeed
from unida.data.images import strict_decoding

__all__ = ["Feed", "open_feed"]


@contextmanager
def open_feed(items: Sequence[Any], backbone: Backbone | None, batch_size: int | None = None) -> Iterator[Feed]:
    """A feed of embeddings, or of pictures through a backbone, with every image's test view prepared."""
    if backbone is None:
        yield _agreed(EmbeddingFeed(items))
        return
    fixed = not backbone.spec.live and backbone.spec.finetune != "all"
    with closing(Cache()) as cache, strict_decoding(), reusing_memory(backbone.hardware.device.type == "cpu"):
        feed = (TrunkFeed if fixed else PixelFeed)(items, backbone, cache, batch_size or backbone.hardware.batch_size)
        processes.agree((backbone.spec.sha256, backbone.arithmetic, feed.batch_size), "weights or hardware")
        _agreed(feed).prepare(range(len(items)))
        yield feed


def _agreed(feed: Feed) -> Feed:
    processes.agree(hashlib.sha256(b"".join(feed.digests)).digest(), "images")
    return feed
