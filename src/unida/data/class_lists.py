"""Reading `--classes`: a name on each line, or a table of `name` and `description`."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from unida.data import formats
from unida.data.classes import as_text, class_name, is_missing, ordered_classes
from unida.data.formats import excel, text
from unida.data.headers import HEADER_WITHIN, LABELS, called, column_names
from unida.errors import UnidaError, some

NAMES = ("name", *LABELS, "names", "classes")
DESCRIPTIONS = ("description", "descriptions", "prompt", "text")


def read_classes(given: str | Path | Mapping[str, str] | Iterable[str]) -> dict[str, str]:
    """Each class's description, or "", from a file, a mapping or a list of names."""
    if isinstance(given, str | os.PathLike):
        pairs = _in_file(Path(given))
    else:
        pairs = given.items() if isinstance(given, Mapping) else [(name, "") for name in given]
    classes: dict[str, str] = {}
    for name, description in pairs:
        if name := class_name(as_text(name)):
            classes[name] = classes.get(name, "") if is_missing(description) else as_text(description)
    if not ordered_classes(classes):
        raise UnidaError("The list of classes is empty. Give a name on each line.")
    return classes


def _in_file(file: Path) -> Iterable[tuple[Any, Any]]:
    if not file.is_file():
        raise UnidaError(f"{file} is not a file. Give one with a class's name on each line.")
    reader = formats.READERS.get(file.suffix.lower())
    if reader is excel.read:
        rows = next(iter(excel.sheets(file)), [])
        if (first := _header(rows)) is None:
            return [(row[0], row[1] if len(row) > 1 else "") for row in rows]
        return _pairs(file, {name: [row[n] for row in rows[first + 1 :]] for n, name in enumerate(rows[first])})
    if reader:
        return _pairs(file, formats.read(file).columns)
    lines = ["" if line.startswith("```") else line for line in text.read_lines(file)]  # as pasted from a chat
    for delimiter in sorted(text.DELIMITERS, key=lambda each: -"".join(lines[:HEADER_WITHIN]).count(each)):
        rows = [text.cells(line, delimiter) for line in lines[:HEADER_WITHIN]]
        if (first := _header(rows)) is not None:
            names = column_names(file, first, rows[first])
            return _pairs(file, text.delimited(file, lines, first + 1, delimiter, names).columns)
    filled = [line.strip() for line in lines if line.strip()]
    if file.suffix.lower() not in (".csv", ".tsv"):
        return [(line, "") for line in filled]  # a name may hold commas
    rows = [max((text.cells(line, each) for each in text.DELIMITERS), key=len) for line in filled]
    if any(any(row[1:]) for row in rows):
        raise UnidaError(f"{file} has several columns. Give it a header that calls them name and description.")
    return [(row[0], "") for row in rows]


def _header(rows: list[list[str]]) -> int | None:
    """Below a title, it takes both names to tell a header from a class called "label"."""
    filled = [number for number, row in enumerate(rows[:HEADER_WITHIN]) if any(row)]
    both = [number for number in filled if called(rows[number], NAMES) and called(rows[number], DESCRIPTIONS)]
    return next((number for number in (*both, *filled[:1]) if called(rows[number], NAMES)), None)


def _pairs(file: Path, columns: dict[str, list[Any]]) -> Iterable[tuple[Any, Any]]:
    if not (name := called(columns, NAMES)):
        raise UnidaError(f"{file} has no column called name. Its columns are {some(columns, 20)}.")
    description = called(columns, DESCRIPTIONS)
    return zip(columns[name], columns[description] if description else [""] * len(columns[name]), strict=True)
