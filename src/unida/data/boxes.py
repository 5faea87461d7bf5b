"""Putting boxes in the pixels of the upright photo, and telling when two are the same."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from unida.data.entries import Entry
from unida.data.images import Unreadable, measure
from unida.data.pictures import Box, Corners, box_name, split_name
from unida.errors import UnidaError, some

log = logging.getLogger(__name__)

SAME_BOX = 0.5  # intersection over union
FRACTIONS = (1.0, 1.0)


def placed(entries: list[Entry]) -> list[Entry]:
    """With each drawn box in its entry's name, and a photo's boxes together, so that it is decoded once."""
    if not any(entry.drawn for entry in entries):
        return entries
    photos, misfits = defaultdict(list), set()
    for entry in entries:
        photos[entry.name].append(entry)
    for name, group in photos.items():
        found = None
        if any(entry.drawn and entry.drawn[1] for entry in group):
            with suppress(Unreadable):  # it is reported with the others
                found = measure(group[0].picture)
        for entry in group:
            if entry.drawn:
                corners, size = entry.drawn
                if found and size and (fitted := _fitted(corners, size, *found)):
                    corners = fitted
                elif found and size:
                    misfits.add(name)
                xmin, ymin, xmax, ymax = (int(each + 0.5001) if each > 0 else 0 for each in corners)
                entry.name, entry.drawn = box_name(name, (xmin, ymin, xmax, ymax)), None
    if misfits:
        log.warning("These photos have another shape than their boxes were drawn on: %s.", some(sorted(misfits), 3))
    return [entry for group in photos.values() for entry in group]


def upright_size(picture: Any, name: str) -> tuple[int, int]:
    try:
        if picture is None:
            raise Unreadable("it is not at hand")
        return measure(picture.photo if isinstance(picture, Box) else picture)[0]
    except Unreadable as error:
        raise UnidaError(f"This format needs the size of {name}, but {error}. Predict on the images.") from None


def same_boxes(given: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """For boxes that were drawn again or moved a little, the named box that each is. Closest pairs go first."""
    known, pairs = defaultdict(list), []
    for name in names:
        photo, corners = split_name(name)
        if corners:
            known[photo].append((name, corners))
    for each in dict.fromkeys(given):
        photo, corners = split_name(each)
        pairs += [(-overlap(corners, other), each, name) for name, other in known[photo] if corners]
    matches: dict[str, str] = {}
    taken = set()
    for _, each, name in sorted(pair for pair in pairs if -pair[0] >= SAME_BOX):
        if each not in matches and name not in taken:
            matches[each] = name
            taken.add(name)
    return matches


def overlap(a: Corners, b: Corners) -> float:
    shared = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
    return shared / max(1, (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def _fitted(
    corners: tuple[float, ...], size: tuple[float, ...], upright: tuple[int, int], orientation: int
) -> tuple[float, ...] | None:
    """The photo may have been resized since, or the tool may have shown it as stored, lying on its side."""

    def alike(width: float, height: float) -> bool:
        return abs(size[0] * height / (size[1] * width) - 1) < 0.02

    xs, ys = [x / size[0] for x in corners[::2]], [y / size[1] for y in corners[1::2]]
    if size != FRACTIONS and not alike(*upright):
        if orientation not in (5, 6, 7, 8) or not alike(*upright[::-1]):
            return None
        xs, ys = [1 - y if orientation in (6, 7) else y for y in ys], [1 - x if orientation > 6 else x for x in xs]
    return min(xs) * upright[0], min(ys) * upright[1], max(xs) * upright[0], max(ys) * upright[1]
