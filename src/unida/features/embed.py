"""Pictures to features, with a frozen backbone."""

from collections.abc import Sequence
from contextlib import closing
from itertools import chain
from typing import NamedTuple

import numpy as np

from unida.data.images import Picture
from unida.data.views import UPRIGHT, Transform
from unida.features.cache import Cache
from unida.features.engine import Engine
from unida.features.entries import Entries
from unida.features.hardware import Hardware
from unida.features.spec import Spec


class Embedded(NamedTuple):
    features: np.ndarray  # float32, a row for every picture; zeros for an unreadable one
    digests: list[bytes]  # of each picture's content
    unreadable: dict[int, str]  # reasons by row
    blank: set[int]


def embed_images(
    pictures: Sequence[Picture], spec: Spec, hardware: Hardware, batch_size: int | None = None
) -> Embedded:
    """If no picture can be read, the features have no columns."""
    features, done = np.zeros((len(pictures), 0), np.float32), set[int]()
    engine = Engine(spec, hardware, batch_size)
    engine.threads = min(engine.threads, len(pictures))  # each costs memory, and time to start
    with closing(Cache()) as cache:
        entries = feature_entries(pictures, engine, cache)
        rest = (image for image in range(len(pictures)) if image not in done and image not in entries.unreadable)
        cached = (((image, UPRIGHT), entries[image, UPRIGHT]) for image in rest)
        for (image, _), value in chain(entries.fill(range(len(pictures)), [UPRIGHT]), cached):
            row = np.frombuffer(value, np.float32)
            if not done:
                features = np.zeros((len(pictures), len(row)), np.float32)
            features[image] = row
            done.add(image)
    return Embedded(features, entries.digests, entries.unreadable, entries.blank)


def feature_entries(pictures: Sequence[Picture], engine: Engine, cache: Cache) -> Entries:
    """Each entry is a feature's float32 bytes."""

    def compute(pixels: list[np.ndarray], transforms: list[Transform]) -> list[bytes]:
        return [row.tobytes() for row in engine(pixels, transforms)]

    return Entries(pictures, engine.spec.framing, compute, engine.origin, engine.batch_size, cache)
