"""Which image is which in training: both domains under one numbering, put in an order that names cannot change."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from unida.data.classes import UNKNOWN, ordered_classes
from unida.data.inputs import ImageList
from unida.features.embed import Embedded
from unida.methods.stages import Images
from unida.model.domain import Domain
from unida.training.loaders import Loader


class DatasetIndex:
    """The images of a loader that holds the source and then the target. `user_labels` is by position in the target."""

    def __init__(self, loader: Loader, labels: Sequence[str], user_labels: Mapping[int, str]) -> None:
        self._loader, self._first = loader, len(labels)
        given = dict(enumerate(labels)) | {self._first + row: name for row, name in user_labels.items()}
        given = {image: given[image] for image in self._usable(list(given))}
        self.classes = ordered_classes(name for name in given.values() if name != UNKNOWN)
        self.source_rows = self._usable(range(self._first))
        self.target_rows = loader.readable(range(self._first, len(loader.digests)))  # blank ones get an answer too
        self.source = self._ordered({image: name for image, name in given.items() if name != UNKNOWN})
        self.target = self._ordered(dict.fromkeys(self._usable(self.target_rows), UNKNOWN))
        self.labelled = self._ordered({image: name for image, name in given.items() if image >= self._first})

    def domain(self, images: ImageList, labels: Sequence[str] = ()) -> Domain:
        """The source if there are labels, and else the target, as yet without features."""
        loader, first, count = self._loader, 0 if labels else self._first, len(images.names)
        unreadable = {image - first: why for image, why in loader.unreadable.items() if 0 <= image - first < count}
        blank = {image - first for image in loader.blank if 0 <= image - first < count}
        nothing = np.zeros((count, 0), dtype=np.float32)
        return Domain.of(images, Embedded(nothing, loader.digests[first : first + count], unreadable, blank), labels)

    def _usable(self, images: Sequence[int]) -> list[int]:
        return [image for image in self._loader.readable(images) if image not in self._loader.blank]

    def _ordered(self, labels: dict[int, str]) -> Images:
        index = {name: number for number, name in enumerate([*self.classes, UNKNOWN])}
        images = sorted(labels, key=lambda image: (self._loader.digests[image], labels[image]))
        columns = (images, [index[labels[image]] for image in images])
        return Images(*(torch.tensor(column, dtype=torch.long) for column in columns))
