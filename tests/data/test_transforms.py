from itertools import combinations

import numpy as np

from unida.data.transforms import Jigsaw, Shift, jigsaws, shifts
from unida.data.views import ROTATIONS, UPRIGHT

PIXELS = np.arange(64).reshape(8, 8, 1)


def test_a_shift_moves_a_quarter_and_mirrors_the_edge():
    assert Shift(0, 1, UPRIGHT)(PIXELS)[0, :, 0].tolist() == [2, 1, 0, 1, 2, 3, 4, 5]
    assert [len({each(PIXELS).tobytes() for each in family}) for family in (shifts(), shifts(ROTATIONS))] == [9, 36]


def test_jigsaws_are_31_well_separated_orders():
    swapped = Jigsaw((8, 1, 2, 3, 4, 5, 6, 7, 0))(PIXELS)
    assert (swapped[:2, :2] == PIXELS[4:6, 4:6]).all() and (swapped[4:6, 4:6] == PIXELS[:2, :2]).all()
    tiles = [each(np.arange(9).reshape(3, 3, 1)) for each in jigsaws()]
    assert len(tiles) == 31 and jigsaws()[0] == UPRIGHT
    assert min((first != second).sum() for first, second in combinations(tiles, 2)) >= 7
