"""Which images a batch holds. That depends on its key and step alone, so runs resume exactly."""

from functools import lru_cache

import numpy as np

from unida.methods.stages import Draw

Key = tuple[int, ...]


def generator(*key: int) -> np.random.Generator:
    return np.random.default_rng([len(key), *key])  # the length, since trailing zeros would not count


class Sampler:
    def __init__(self, draw: Draw, batch_size: int, key: Key) -> None:
        self._draw, self._batch_size, self._key = draw, batch_size, key
        labels = draw.images.labels.numpy()
        self._by_class = np.argsort(labels, kind="stable")
        _, self._starts, self._sizes = np.unique(labels[self._by_class], return_index=True, return_counts=True)
        self._shuffled = lru_cache(maxsize=1)(lambda lap: generator(*key, lap).permutation(len(labels)))

    def positions(self, step: int) -> np.ndarray:
        if self._draw.balanced:
            random = generator(*self._key, step)
            classes = random.integers(len(self._sizes), size=self._batch_size)
            return self._by_class[self._starts[classes] + random.integers(self._sizes[classes])]
        images = len(self._draw.images)
        if images == 1:
            return np.zeros(2, dtype=np.int64)  # batch norm needs two rows
        size = min(self._batch_size, images)
        lap, batch = divmod(step, images // size)
        return self._shuffled(lap)[batch * size : (batch + 1) * size]
