"""Benchmark tasks: a source and a target, each some of a domain's images."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from unida.data.listing import list_labelled
from unida.errors import UnidaError

FORMS = ("", ".npz", ".txt")  # a domain is class folders, embeddings or a list file, tried in this order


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

    def renamed(self, domain: str, names: Mapping[str, str]) -> "Side":
        """`names` gives each class its new name."""
        return Side.whole(domain, self.items, np.array([names[label] for label in self.labels.tolist()]))

    def digest(self) -> str:
        """Tells apart sides of the same name: by their labels, and their embeddings or files' names and sizes."""
        if self._items.dtype == object:
            content = repr([(file.name, file.exists() and file.stat().st_size) for file in self.items]).encode()
        else:
            content = self.items.tobytes()
        return hashlib.sha256(content + repr(self.labels.tolist()).encode()).hexdigest()


class Point(NamedTuple):
    """Where a task lies in a study of class counts."""

    study: str
    axis: str
    x: float


@dataclass(frozen=True)
class Task:
    dataset: str
    shift: str
    source: Side
    target: Side
    metric: str | None = None  # None is the H-score, or accuracy where the target has no unknown class
    official: bool = False  # the images and classes are those of the papers' tables
    point: Point | None = None

    @property
    def pair(self) -> str:
        return f"{self.source.domain}>{self.target.domain}"

    @property
    def name(self) -> str:
        return f"{self.dataset}/{self.shift}/{self.pair}"


def read_domain(place: Path) -> Side:
    """Class folders at `place`, `place.npz` with the arrays `embeddings` and `labels`, or the list `place.txt`."""
    forms = [place.with_name(place.name + suffix) for suffix in FORMS]
    found = next(filter(Path.exists, forms), None)
    if found is None:
        raise UnidaError(f"There is neither {place} nor {forms[1].name}. Give the folder of the datasets with --root.")
    if found == forms[1]:
        return Side.whole(place.name, *_read_embeddings(found))
    entries = list_labelled(found)
    return Side.whole(place.name, np.array([e.file for e in entries]), np.array([e.label for e in entries]))


def _read_embeddings(archive: Path) -> tuple[np.ndarray, np.ndarray]:
    try:
        with np.load(archive) as arrays:
            embeddings, labels = arrays["embeddings"], arrays["labels"]
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError):
        raise UnidaError(f"{archive} must hold the arrays `embeddings` and `labels`, as numbers or text.") from None
    if embeddings.ndim != 2 or labels.shape != embeddings.shape[:1]:
        raise UnidaError(
            f"{archive} has embeddings of shape {embeddings.shape} and labels of {labels.shape}. "
            "Give one row and one label for each image."
        )
    return embeddings, labels
