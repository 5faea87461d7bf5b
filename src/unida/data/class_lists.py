"""Reading `--classes`."""

import csv
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from unida.data.classes import class_name, is_missing, ordered_classes
from unida.data.tables import _lines
from unida.errors import UnidaError


def read_classes(given: str | Path | Mapping[str, str] | Iterable[str]) -> dict[str, str]:
    """Each class's description, or "", from a file, a mapping or a list of names."""
    if isinstance(given, str | os.PathLike):
        lines = [line.strip() for line in _lines(Path(given)) if line.strip()]
        table = lines and lines[0].lower().startswith("name,")
        given = {row[0]: row[1] for row in csv.reader(lines[1:])} if table else lines
    pairs = given.items() if isinstance(given, Mapping) else ((name, "") for name in given)
    classes = {class_name(name): "" if is_missing(text) else str(text).strip() for name, text in pairs}
    if not ordered_classes(classes):
        raise UnidaError("The list of classes is empty. Give a name on each line.")
    return classes
