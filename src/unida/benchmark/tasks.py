"""Benchmark tasks: a source and a target, each some of a domain's images."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unida.data.listing import list_labelled
from unida.errors import UnidaError


@dataclass(frozen=True, eq=False)
class Side:
    """Some rows of a domain."""

    domain: str
    _items: np.ndarray  # the whole domain's files, or its embeddings
    _labels: np.ndarray
    rows: np.ndarray

    @classmethod
    def whole(cls, domain: str, items: np.ndarray, labels: np.ndarray) -> "Side":
        return cls(domain, items, labels.astype(str), np.arange(len(labels)))

    @property
    def items(self) -> np.ndarray:
        return self._items[self.rows]

    @property
    def labels(self) -> np.ndarray:
        return self._labels[self.rows]

    @property
    def classes(self) -> list[str]:
        return np.unique(self.labels).tolist()

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: np.ndarray) -> "Side":
        return Side(self.domain, self._items, self._labels, self.rows[chosen])

    def keeping(self, classes: Sequence[str]) -> "Side":
        return self[np.isin(self.labels, classes)]

    def digest(self) -> str:
        """Tells apart sides of the same name: by their labels, and their embeddings or file names."""
        files = self._items.dtype == object
        content = repr([file.name for file in self.items]).encode() if files else self.items.tobytes()
        return hashlib.sha256(content + repr(self.labels.tolist()).encode()).hexdigest()


@dataclass(frozen=True)
class Task:
    dataset: str
    shift: str
    source: Side
    target: Side

    @property
    def pair(self) -> str:
        return f"{self.source.domain}>{self.target.domain}"

    @property
    def name(self) -> str:
        return f"{self.dataset}/{self.shift}/{self.pair}"


def read_domain(place: Path) -> Side:
    """Class folders at `place`, or `place.npz` with the arrays `embeddings` and `labels`."""
    archive = place.with_name(f"{place.name}.npz")
    if place.is_dir():
        entries = list_labelled(place)
        return Side.whole(place.name, np.array([e.file for e in entries]), np.array([e.label for e in entries]))
    if not archive.is_file():
        raise UnidaError(f"There is neither {place} nor {archive.name}. Give the folder of the datasets with --root.")
    with np.load(archive) as arrays:
        if not {"embeddings", "labels"} <= set(arrays):
            raise UnidaError(f"{archive} must hold the arrays `embeddings` and `labels`.")
        return Side.whole(place.name, arrays["embeddings"], arrays["labels"])
