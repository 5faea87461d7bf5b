"""The changes to a crop that self-supervised tasks ask a network to recognise."""

from dataclasses import dataclass
from functools import cache
from itertools import permutations, product

import numpy as np

from unida.data.views import ROTATIONS, Rotation, Transform


@dataclass(frozen=True)
class Shift:
    """By a quarter of the side along each axis (-1, 0 or 1), mirroring the edge; then a rotation."""

    down: int
    right: int
    rotation: Rotation

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        side, step = len(pixels), len(pixels) // 4
        padded = np.pad(pixels, ((step, step), (step, step), (0, 0)), mode="reflect")
        top, left = step * (1 - self.down), step * (1 - self.right)
        return self.rotation(padded[top : top + side, left : left + side])


@dataclass(frozen=True)
class Jigsaw:
    """3 x 3 tiles in another order. The pixel or two left over stay where they are."""

    order: tuple[int, ...]

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        tile, shuffled = len(pixels) // 3, pixels.copy()
        places = [np.s_[r * tile : (r + 1) * tile, c * tile : (c + 1) * tile] for r, c in product(range(3), repeat=2)]
        for place, taken in zip(places, self.order, strict=True):
            shuffled[place] = pixels[places[taken]]
        return shuffled


def shifts(rotations: tuple[Rotation, ...] = ROTATIONS[:1]) -> tuple[Transform, ...]:
    """Nine shifts under each rotation. An unshifted one is the bare rotation, whose cache entry it shares."""
    moves = product(rotations, (0, -1, 1), (0, -1, 1))
    return tuple(Shift(down, right, turn) if down or right else turn for turn, down, right in moves)


@cache
def jigsaws() -> tuple[Transform, ...]:
    """The intact image, and 30 orders that are each as unlike the earlier ones as can be."""
    orders = np.array(list(permutations(range(9))), dtype=np.int8)
    chosen, nearest = [0], np.full(len(orders), 9)
    for _ in range(30):
        nearest = np.minimum(nearest, (orders != orders[chosen[-1]]).sum(1))
        chosen.append(int(nearest.argmax()))
    return ROTATIONS[0], *(Jigsaw(tuple(orders[each].tolist())) for each in chosen[1:])
