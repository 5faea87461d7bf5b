"""What a run learns from: both domains, the classes, and the user's labels. It is all that `update` needs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from unida.data.classes import UNKNOWN, ordered_classes
from unida.model.domain import Domain


@dataclass(frozen=True, eq=False)
class RunData:
    source: Domain
    target: Domain
    descriptions: Mapping[str, str] = field(default_factory=dict)  # of the classes of `--classes`; may be empty text
    labels: Mapping[str, str] = field(default_factory=dict)  # the user's, by the image's digest, oldest first
    former: Mapping[str, str] = field(default_factory=dict)  # what old class names became; unknown if dropped

    @cached_property
    def classes(self) -> list[str]:
        """Those with source images or from `--classes`."""
        return ordered_classes([*self.source.labels, *self.descriptions])

    @cached_property
    def all_classes(self) -> list[str]:
        """With the names that only labels give."""
        return [name for name in dict.fromkeys([*self.classes, *self.labels.values()]) if name != UNKNOWN]

    @cached_property
    def labelled(self) -> np.ndarray:
        """Whether the user has labelled each target image."""
        return np.array([digest in self.labels for digest in self.target.digests], dtype=bool)

    def with_labels(self, labels: Mapping[str, str | None]) -> Self:
        """These are the newest. None takes a label back. A former name that is given again is a class again."""
        kept = {digest: name for digest, name in self.labels.items() if digest not in labels}
        given = {digest: name for digest, name in labels.items() if name is not None}
        revived = set(given.values())
        former = {old: new for old, new in self.former.items() if old not in revived}
        return replace(self, labels=kept | given, former=former)

    def renamed(self, old: str, new: str) -> Self:
        return self.with_names({old: new})

    def dropped(self, name: str) -> Self:
        return self.with_names({name: UNKNOWN})

    def with_names(self, names: Mapping[str, str]) -> Self:
        """Rename classes all at once. Two that get one name are merged, and one that becomes unknown is dropped."""
        names = {old: new for old, new in names.items() if old in self.all_classes and old != new}
        descriptions: dict[str, str] = {}
        for old in sorted(self.descriptions, key=lambda name: name in names):  # a class that stays keeps its own
            new = names.get(old, old)
            descriptions[new] = descriptions.get(new) or self.descriptions[old]
        descriptions.pop(UNKNOWN, None)
        former = {old: names.get(new, new) for old, new in self.former.items()} | names
        return replace(
            self,
            source=relabelled(self.source, names),
            descriptions=descriptions,
            labels={digest: names.get(name, name) for digest, name in self.labels.items()},
            former={old: new for old, new in former.items() if old not in names.values()},
        )

    def edited(self, edits: Iterable[Mapping[str, Any]]) -> Self:
        """With a journal's edits. Those of images or classes that this run lacks are passed over."""
        data, present, pending = self, set(self.target.digests), dict[str, str | None]()
        for edit in edits:
            if edit["op"] == "label":
                for digest in filter(present.__contains__, edit["labels"]):
                    pending.pop(digest, None)  # so that it becomes the newest
                    pending[digest] = edit["labels"][digest]
            elif edit["op"] in ("rename", "drop"):
                data, pending = data.with_labels(pending), {}
                data = data.renamed(edit["old"], edit["new"]) if edit["op"] == "rename" else data.dropped(edit["name"])
        return data.with_labels(pending)


def relabelled(source: Domain, names: Mapping[str, str]) -> Domain:
    """A source under new class names, without the images of those that become unknown."""
    if names.keys().isdisjoint(source.labels):
        return source
    labels = [names.get(name, name) for name in source.labels]
    return replace(source, labels=labels).take([row for row, name in enumerate(labels) if name != UNKNOWN])
