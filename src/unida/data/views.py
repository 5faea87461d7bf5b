"""Views of an image: how it is framed, cropped and transformed on its way to the backbone.

Pixels are uint8 arrays of height x width x 3.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, Self

import numpy as np
from PIL import Image

from unida.data.images import Picture, Unreadable, decode, decode_all

View = Literal["whole", "square", "short"]


@dataclass(frozen=True)
class RandomCrop:
    """A training view. Its crop's corner is given in shares of the room that there is."""

    top: float
    left: float
    mirrored: bool

    @classmethod
    def drawn(cls, random: np.random.Generator, flip: bool) -> Self:
        return cls(random.random(), random.random(), flip and random.random() < 0.5)


@dataclass(frozen=True)
class Framing:
    """`whole` squeezes the image to the size. The papers' `square` and `short` leave a margin to crop."""

    view: View
    size: int

    @property
    def side(self) -> int:
        return self.size if self.view == "whole" else round(self.size * 256 / 224)

    @property
    def filter(self) -> Image.Resampling:
        return Image.Resampling.BICUBIC if self.view == "whole" else Image.Resampling.BILINEAR

    def rule(self) -> dict[str, object]:
        """The test view, for a program that has no unida: resize to `side`, then crop `size` at the centre."""
        return {"side": self.side, "keep_aspect": self.view == "short", "filter": self.filter.name, "size": self.size}

    def load(self, picture: Picture) -> np.ndarray:
        return self._resized(decode(picture, self.side))

    def load_all(self, pictures: Iterable[Picture], threads: int | None = None) -> Iterator[np.ndarray | Unreadable]:
        """In order, decoded ahead in threads. Keep a photo's boxes together, and it is decoded once."""
        return decode_all(pictures, self.side, self._resized, threads)

    def _resized(self, image: Image.Image) -> np.ndarray:
        side = self.side
        if self.view != "short":
            return np.array(image.resize((side, side), self.filter))
        width, height = image.size
        short = min(width, height)
        # Only the middle of a very oblong image is kept, which bounds its memory.
        wide, high = min(width, 4 * short), min(height, 4 * short)
        box = ((width - wide) / 2, (height - high) / 2, (width + wide) / 2, (height + high) / 2)
        shape = (side * wide // short, side * high // short)
        return np.array(image.resize(shape, self.filter, box))

    def window(self, shape: Sequence[int], random_crop: RandomCrop | None = None) -> tuple[slice, slice]:
        """The rows and columns of the centre crop, or with `random_crop` of that one."""
        high, wide = shape[0] - self.size, shape[1] - self.size
        top, left = (
            (int((high + 1) * random_crop.top), int((wide + 1) * random_crop.left))
            if random_crop
            else (high // 2, wide // 2)
        )
        return slice(top, top + self.size), slice(left, left + self.size)


class Transform(Protocol):
    """A change to a crop. Make it a frozen dataclass: its repr keys the cache."""

    def __call__(self, pixels: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Rotation:
    turns: int  # quarter turns, counter-clockwise

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return np.rot90(pixels, self.turns)


ROTATIONS = tuple(Rotation(turns) for turns in range(4))
UPRIGHT = ROTATIONS[0]
