"""Which image is which in a fit: both domains under one numbering, put in an order that names cannot change."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import torch

from unida.data.classes import UNKNOWN, loosely, ordered_classes
from unida.data.inputs import ImageList
from unida.errors import UnidaError, some
from unida.methods.stages import Images
from unida.training.loaders import Loader

SAMPLE_SIZE = 1_000  # source images, for the report


@dataclass(frozen=True)
class Problem:
    source: ImageList
    labels: list[str]
    target: ImageList
    taught: dict[int, str]  # the user's labels, by position in the target

    def items(self) -> list[Any]:
        """The source's pictures or rows of embeddings, then the target's. Rows are not copied."""
        source, target = self.source.items, self.target.items
        if isinstance(source, list) != isinstance(target, list):
            raise UnidaError("One domain is images and the other embeddings. Give both in the same form.")
        if not isinstance(source, list) and not isinstance(target, list) and source.shape[1] != target.shape[1]:
            raise UnidaError(
                f"Source embeddings have {source.shape[1]} dimensions and target ones {target.shape[1]}. "
                "Use one model for both."
            )
        return [*source, *target]


class DatasetIndex:
    """The readable images of a problem, ordered by content."""

    def __init__(self, problem: Problem, loader: Loader) -> None:
        self._problem, self._loader, first = problem, loader, len(problem.labels)
        self.source_names = dict(enumerate(problem.source.names))
        self.target_names = dict(enumerate(problem.target.names, first))
        loader.check(self.source_names)
        loader.check(self.target_names)
        labels = dict(enumerate(problem.labels)) | {first + each: name for each, name in problem.taught.items()}
        self.labels = {image: labels[image] for image in loader.readable(labels)}
        self.classes = ordered_classes(name for name in self.labels.values() if name != UNKNOWN)
        self.source = self._ordered({image: name for image, name in self.labels.items() if name != UNKNOWN})
        self.target = self._ordered(dict.fromkeys(loader.readable(self.target_names), UNKNOWN))
        self.taught = self._ordered({image: name for image, name in self.labels.items() if image >= first})

    def sample(self) -> dict[int, str]:
        """Some images of each class, with their labels."""
        most = max(1, SAMPLE_SIZE // len(self.classes))
        chosen = (self.source.numbers[self.source.labels == each][:most] for each in range(len(self.classes)))
        return {image: self.labels[image] for images in chosen for image in images.tolist()}

    def contradictions(self) -> list[str]:
        copies: dict[bytes, dict[str, str]] = defaultdict(dict)
        for image in self._loader.readable(self.source_names):
            copies[self._loader.digests[image]][self.labels[image]] = self.source_names[image]
        clashes = [" = ".join(names.values()) for names in copies.values() if len(names) > 1]
        spellings = Counter(map(loosely, self.classes))
        twins = [repr(name) for name in sorted(self.classes, key=loosely) if spellings[loosely(name)] > 1]
        found = {
            "The same source image is in several classes": clashes,
            "These classes differ only in case or spacing, and are kept apart": twins,
        }
        return [f"{what}: {some(cases, 4)}." for what, cases in found.items() if cases]

    def record(self) -> dict[str, Any]:
        source, target, loader = self._problem.source, self._problem.target, self._loader
        return {
            "source": {
                "places": source.places,
                "skipped": loader.skipped(self.source_names),
                "counts": dict(zip(self.classes, self.source.labels.bincount().tolist(), strict=True)),
            },
            "target": {
                "places": target.places,
                "base": target.base,
                "skipped": loader.skipped(self.target_names),
                "taught": {self.target_names[image]: self.labels[image] for image in self.taught.numbers.tolist()},
                "images": [self.target_names[image] for image in loader.readable(self.target_names)],
            },
        }

    def _ordered(self, labels: dict[int, str]) -> Images:
        index = {name: number for number, name in enumerate([*self.classes, UNKNOWN])}
        images = sorted(labels, key=lambda image: (self._loader.digests[image], labels[image]))
        columns = (images, [index[labels[image]] for image in images])
        return Images(*(torch.tensor(column, dtype=torch.long) for column in columns))
