"""What columns are called, and where a table starts below its title."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence

from unida.data.images import SUFFIXES
from unida.errors import UnidaError

log = logging.getLogger(__name__)

HEADER_WITHIN = 20  # lines
PATHS = ("path", "filepath", "imagepath", "file", "filename", "imagefile", "image", "img", "imagename")
IDS = ("imageid", "imgid", "fileid", "photoid", "id", "idcode", "name")  # the last may be anything's
LABELS = ("label", "class", "classname", "labelname", "category", "labels")


def bare(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.lower())


def called(names: Iterable[str], spellings: Iterable[str]) -> str | None:
    """The name with the earliest of these spellings."""
    found = {bare(name): name for name in reversed(list(names))}
    return next((found[spelling] for spelling in spellings if spelling in found), None)


def names_image(cell: object) -> bool:
    return isinstance(cell, str) and cell.partition("#xywh=")[0].strip().lower().endswith(SUFFIXES)


def find_start(
    file: object, readings: Mapping[str, Sequence[list[str]]], listed: Sequence[bool] = ()
) -> tuple[int, str, bool]:
    """The first line of the table, its delimiter, and whether that line is a header.

    `readings` has the top lines as each delimiter splits them. `listed` marks lines of a list, whose delimiter is "".
    """
    rows = list(zip(*readings.values(), strict=True))
    filled = [number for number, splits in enumerate(rows) if all(any(map(str.strip, each)) for each in splits)]
    found = []  # with how doubtful each is
    for number, following in zip(filled, [*filled[1:], None], strict=False):
        for delimiter in sorted(readings, key=lambda each: -len(readings[each][number])):
            row, below = readings[delimiter][number], [] if following is None else readings[delimiter][following]
            if any(map(names_image, row)):
                if len(row) > 1 and (names_image(row[0]) or _label_first(row, below, delimiter)):
                    found.append((0, number, delimiter, False))
            elif called(row, PATHS) or (len(row) == len(below) > 1 and _heads(row, below)):
                found.append((0, number, delimiter, True))
            elif len(row) > 1 or called(row, IDS):
                doubt = 4 - bool(called(row, IDS[:-1])) - bool(called(row, LABELS)) - all(map(str.strip, row))
                found.append((doubt, number, delimiter, True))
        if listed and listed[number]:
            found.append((0, number, "", False))
    if not (found := [each for each in found if each[1] < HEADER_WITHIN]):
        raise UnidaError(
            f"{file} names no images in its first {HEADER_WITHIN} lines. "
            "Give lines of `path label`, or a CSV with the columns path and label."
        )
    _, number, delimiter, headed = min(found, key=lambda each: each[:2])
    if number != filled[0]:
        log.info("%s: reading from line %d; what is above is taken for a title.", file, number + 1)
    return number, delimiter, headed


def column_names(file: object, line: int, header: Sequence[str]) -> list[str]:
    """A column with no name, or with one that is taken, goes by its number."""
    lowered = [name.strip().lower() for name in header]
    if twice := [name for name in ("path", "label") if lowered.count(name) > 1]:
        raise UnidaError(f"{file}, line {line + 1}: two columns are called {twice[0]}. Keep one.")
    names: list[str] = []
    for number, name in enumerate(map(str.strip, header), 1):
        name = name or str(number)
        names.append(f"{name} ({number})" if name in names else name)
    return names


def _heads(row: list[str], below: list[str]) -> bool:
    return any(map(names_image, below)) or bool(called(row, IDS[:-1]) and not called(below, (*PATHS, *IDS)))


def _label_first(row: list[str], below: list[str], delimiter: str) -> bool:
    """Rather than a line of a list, whose path holds the delimiter."""
    return list(map(names_image, row)) == list(map(names_image, below)) or (not below and delimiter != ",")
