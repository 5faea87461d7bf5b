"""One side of a task after embedding: its readable images, in the order given."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from unida.data.images import Picture
from unida.data.inputs import ImageList
from unida.errors import UnidaError, some
from unida.features.embed import Embedded

log = logging.getLogger(__name__)

Rows = Sequence[int] | np.ndarray


@dataclass(frozen=True, eq=False)
class Domain:
    names: list[str]
    digests: list[str]  # of each image's content
    features: np.ndarray
    blank: np.ndarray  # whether there is nothing to see in each
    pictures: list[Picture | None] | None = None  # None for embeddings; an entry is None if it was only in memory
    labels: list[str] = field(default_factory=list)  # of a source
    places: Sequence[str] = ()  # the folders and lists that it was read from
    base: str | None = None  # the folder that its names start from, where they are files
    skipped: Mapping[str, str] = field(default_factory=dict)  # unreadable images, with the reason

    @classmethod
    def of(cls, images: ImageList, embedded: Embedded, labels: Sequence[str] = ()) -> Self:
        """Leave out the unreadable images, and a source's blank ones. Name both kinds."""
        names, blank = images.names, np.zeros(len(images.names), dtype=bool)
        blank[list(embedded.blank)] = True
        skipped = {names[row]: reason for row, reason in sorted(embedded.unreadable.items())}
        reasons = [f"{name} ({reason})" for name, reason in skipped.items()]
        if names and len(embedded.unreadable) == len(names):
            raise UnidaError(f"None of these images can be read: {some(reasons, 3)}.")
        if skipped:
            log.warning("Skipping %s unreadable of %s images: %s.", len(skipped), len(names), some(reasons, 10))
        if blank.any():
            fate = "teach nothing" if labels else "teach nothing, and are unknown unless you label them"
            log.warning("Blank images %s: %s.", fate, some((names[row] for row in np.flatnonzero(blank)), 10))
        pictures = None if isinstance(images.items, np.ndarray) else list[Picture | None](images.items)
        digests = [digest.hex() for digest in embedded.digests]
        whole = cls(names, digests, embedded.features, blank, pictures, [*labels], images.places, images.base, skipped)
        kept = ~blank if labels else np.ones_like(blank)
        kept[list(embedded.unreadable)] = False
        return whole if kept.all() else whole.take(np.flatnonzero(kept))

    def __len__(self) -> int:
        return len(self.names)

    def __add__(self, other: "Domain") -> "Domain":
        return Domain(
            self.names + other.names,
            self.digests + other.digests,
            np.concatenate([self.features, other.features]),
            np.concatenate([self.blank, other.blank]),
            None if self.pictures is None or other.pictures is None else self.pictures + other.pictures,
            self.labels + other.labels,
            list(dict.fromkeys([*self.places, *other.places])),
            self.base or other.base,
            {**self.skipped, **other.skipped},
        )

    def take(self, rows: Rows) -> Self:
        rows = np.asarray(rows, dtype=int)
        lists = {name: getattr(self, name) for name in ("names", "digests", "pictures", "labels")}
        chosen: dict[str, Any] = {name: each and [each[row] for row in rows.tolist()] for name, each in lists.items()}
        return replace(self, features=self.features[rows], blank=self.blank[rows], **chosen)

    def check_visible(self) -> None:
        if self.blank.all():
            raise UnidaError(f"Every target image is blank, such as {self.names[0]}. Check how they were saved.")

    def by_content(self) -> np.ndarray:
        """The rows that are not blank, in an order that names cannot change."""
        keys: Sequence[Any] = list(zip(self.digests, self.labels, strict=True)) if self.labels else self.digests
        return np.array(sorted(np.flatnonzero(~self.blank).tolist(), key=keys.__getitem__), dtype=int)


def as_embedded(embeddings: np.ndarray) -> Embedded:
    """Embeddings that the user computed. They are not copied."""
    return Embedded(embeddings, [hashlib.sha256(row.data).digest() for row in embeddings], {}, set())
