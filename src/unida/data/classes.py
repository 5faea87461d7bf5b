"""Class names, and the one name that is reserved."""

import re
from collections.abc import Iterable

from unida.data.listing import composed
from unida.errors import UnidaError

UNKNOWN = "unknown"
MAX_CLASSES = 10_000


def class_name(label: object) -> str:
    """A source label as a class name. A class called "unknown" is renamed, so it never reads as rejection."""
    name = composed(str(label)).strip()
    return f"{name} (class)" if name.lower() == UNKNOWN else name


def ordered_classes(names: Iterable[str]) -> list[str]:
    """The distinct names, numbers first and by value."""
    classes = sorted(set(names), key=lambda name: (len(name), name) if name.isdecimal() else (1e9, name))
    if len(classes) > MAX_CLASSES:
        raise UnidaError(
            f"The source has {len(classes):,} classes; the limit is {MAX_CLASSES:,}. "
            "Check that its labels are classes, not image numbers."
        )
    return classes


def loosely(name: str) -> str:
    """What two spellings of a name have in common when they differ in case, spacing or `_` and `-`."""
    return re.sub(r"(?<=.)[\s_\-]+", "", composed(name).strip().casefold())
