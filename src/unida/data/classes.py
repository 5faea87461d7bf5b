"""Class names, and the one name that is reserved."""

import difflib
import math
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from unida.data.names import composed
from unida.errors import UnidaError

UNKNOWN = "unknown"
MAX_CLASSES = 10_000
MISSING = {  # as R, pandas, databases and spreadsheets write it. "None" is a class to many people
    *("", "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", "\\N"),
    *("#N/A", "#NA", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NULL!", "#NUM!"),
}


def is_missing(label: object) -> bool:
    return label is None or str(label).strip() in MISSING


def means_unlabelled(name: str) -> bool:
    """Whether it is what tools call the folder or column of images that have no label."""
    return re.sub(r"[\W_]+", "", name.lower()) in ("nolabel", "nolabels", "unlabelled", "unlabeled")


def as_text(cell: object) -> str:
    """A cell of any type. Spreadsheets and pandas turn whole numbers into floats."""
    if isinstance(cell, str):
        return cell.strip()
    return "" if is_missing(cell) else str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def class_name(label: object) -> str:
    """A source label as a class name. A class called "unknown" is renamed, so it never reads as rejection."""
    name = composed(str(label)).replace("\xa0", " ").strip()
    return f"{name} (class)" if name.lower() == UNKNOWN else name


def ordered_classes(names: Iterable[str]) -> list[str]:
    """The distinct names, numbers first and by value."""
    classes = sorted(set(names), key=lambda name: (float(name) if name.isdecimal() else math.inf, name))
    if len(classes) > MAX_CLASSES:
        raise UnidaError(
            f"The source has {len(classes):,} classes; the limit is {MAX_CLASSES:,}. "
            "Check that its labels are classes, not image numbers."
        )
    return classes


@lru_cache(2 * MAX_CLASSES)
def loosely(name: str) -> str:
    """What two spellings of a name have in common when they differ in case, spacing, `_` and `-`, or padding zeros."""
    name = composed(name).strip().casefold()
    number = re.fullmatch(r"0*(\d+)(?:\.0+)?", name)  # spreadsheets drop zeros, and pandas adds ".0"
    return number[1] if number else re.sub(r"(?<=\D)[\s_\-]+|(?<=.)[\s_\-]+(?=\D)", "", re.sub(r"[\s_\-]+", "-", name))


class Match(NamedTuple):
    name: str | None  # the class, or UNKNOWN, that was meant; None for a new name
    near: list[str]  # for a new name, the classes that it may be a slip for, likeliest first


def match_class(typed: str, classes: Iterable[str]) -> Match:
    """The class that a person means: the one so spelt, or else the only one that is loosely so."""
    typed, names = composed(typed).strip(), list(dict.fromkeys([*classes, UNKNOWN]))
    if typed in names:
        return Match(typed, [])
    key = UNKNOWN if loosely(typed) == "-1" and "-1" not in names else loosely(typed)
    if same := [name for name in names if loosely(name) == key]:
        return Match(same[0], []) if len(same) == 1 else Match(None, same)
    spellings = {loosely(name): name for name in names}
    return Match(None, [spellings[each] for each in difflib.get_close_matches(key, spellings, 3, 0.75)])
