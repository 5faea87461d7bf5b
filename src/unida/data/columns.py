"""Which of a table's columns hold the images and the labels."""

import logging
import re
from collections.abc import Collection
from typing import Any, NamedTuple

from unida.data.box_columns import ADVICE, read_boxes
from unida.data.classes import as_text, is_missing, means_unlabelled
from unida.data.entries import HERE, Entry
from unida.data.formats.base import Table
from unida.data.headers import IDS, LABELS, PATHS, bare, called, names_image
from unida.errors import UnidaError, some

log = logging.getLogger(__name__)

NO_LABELS = re.compile(  # columns that describe an image or its row
    r"id|index|unnamed\d*|indexlevel\d*|split|subset|fold|width|height|(file)?size|date|time(stamp)?|url|licen[cs]e"
    r"|notes?|comments?|caption|description|score|confidence|predicted|coco"
)
_NUMBER = re.compile(r"-?\d+([.,]\d+)?([eE][-+]?\d+)?")


class Columns(NamedTuple):
    """The user's choice, for tables that leave room for doubt."""

    path: str | None = None
    label: str | None = None
    required: bool = False  # or a table without such a column is read as if there were no choice


AUTOMATIC = Columns()


def entries_of(table: Table, columns: Columns, labelled: bool = True, guess: bool = True) -> dict[int, Entry]:
    """By row. With `guess`, label columns may have any name, if there is no doubt."""
    boxes, taken = read_boxes(table)
    path = _chosen(table, columns.path, columns.required) or _path_column(table, taken)
    names = _texts(table, path) if path else []
    if table.contents and (len(set(names)) < len(table.contents) or not all(names)) and not (boxes and names):
        names = [str(row) for row in range(len(table.contents))]
    rest = [name for name in table.columns if name != path and name not in taken]
    if not boxes:
        _refuse_unnamed_boxes(table, names, rest)
    labels = [""] * len(names)
    if labelled and (label := _chosen(table, columns.label, columns.required) or called(rest, LABELS)):
        labels = _texts(table, label)
    elif labelled and guess:
        labels = _unnamed_labels(table, rest) or labels
    entries = {row: Entry(name, HERE, labels[row]) for row, name in enumerate(names) if name}
    if len(entries) < len(names) and (lost := [row for row, name in enumerate(names) if labels[row] and not name]):
        raise UnidaError(f"{table.where(lost[0])}: a label but no path. Give both.")
    for field, values in (("content", table.contents), ("drawn", boxes), ("coco", table.columns.get("coco"))):
        for row, entry in entries.items() if values else ():
            setattr(entry, field, values and values[row])
    return entries


def _chosen(table: Table, name: str | None, required: bool) -> str | None:
    if name is None or name in table.columns:
        return name
    if not (found := called(table.columns, [bare(name)])):
        if required:
            raise UnidaError(f"{table.origin} has no column {name!r}. Its columns are {some(table.columns, 20)}.")
        log.warning("%s has no column %r, so it is read as if none were chosen.", table.origin, name)
    return found


def _path_column(table: Table, taken: Collection[str]) -> str | None:
    if name := called(table.columns, PATHS):
        return name
    free = [name for name in table.columns if name not in taken]
    files = [name for name in free if any(map(names_image, table.columns[name][:20]))]
    ids = [name for name in free if re.search(r"(^|[\W_])id($|[\W_])", name, re.IGNORECASE)]
    if len(files) == 1 or table.contents:
        return next(iter(files), None)
    if not files and (name := called(free, IDS) or (ids[0] if len(ids) == 1 else None)):
        return name
    problem = "has several columns of images" if files else "names no images that can be told as such"
    raise UnidaError(f"{table.origin} {problem}. Choose among {some(files or free, 20)} with --path-column.")


def _texts(table: Table, column: str) -> list[str]:
    cells = table.columns[column]
    if set(map(type, cells)) == {str}:
        return cells if table.lines else list(map(str.strip, cells))
    texts = []
    for row, cell in enumerate(cells):
        values = list(dict.fromkeys(map(as_text, cell))) if isinstance(cell, list | tuple) else [as_text(cell)]
        if len(values) > 1:
            raise UnidaError(f"{table.where(row)}: {column} has several values ({some(values)}). An image has one.")
        texts.append(values[0] if values else "")
    return texts


def _unnamed_labels(table: Table, names: list[str]) -> list[str] | None:
    """From one-hot columns, or from the only column that can hold classes."""
    values = {name: _distinct(table.columns[name]) for name in names if not NO_LABELS.fullmatch(bare(name))}
    fit = [name for name, each in values.items() if _may_label(each)]
    flags = [name for name in fit if all(_flag(each) is not None for each in values[name])]
    words = [name for name in fit if name not in flags and not all(map(_NUMBER.fullmatch, values[name] - {""}))]
    fit = [name for name in fit if len(values[name]) > 1] or fit
    fit = [name for name in fit if name in (*words, *flags) or len(values[name]) < len(table.columns[name])] or fit
    if len(flags) > 1 and set(fit) <= set(flags):
        return _one_hot(table, flags)

    def same_classes(a: str, b: str) -> bool:
        pairs = set(zip(map(str, table.columns[a]), map(str, table.columns[b]), strict=True))
        return len(pairs) == len(values[a]) == len(values[b])

    if not fit:
        return None
    fit = [name for name in fit if name in words or not any(same_classes(name, each) for each in words if each in fit)]
    if len(fit) > 1:
        examples = (f"{name} (such as {max(values[name])[:30]!r})" for name in fit)
        fix = "Give --label-column" + (", or keep only the one-hot columns" if len(flags) > 1 else "")
        raise UnidaError(f"{table.origin}: the labels could be in column {some(examples, 20)}. {fix}.")
    if len(table.columns) > 2:
        log.info("%s: the labels are read from column %s.", table.origin, fit[0])
    return _texts(table, fit[0])


def _one_hot(table: Table, classes: list[str]) -> list[str]:
    labels = [""] * len(table.columns[classes[0]])
    for name in (each for each in classes if not means_unlabelled(each)):
        marks = {cell for cell in set(table.columns[name]) if _flag(as_text(cell))}
        for row in (row for row, cell in enumerate(table.columns[name]) if cell in marks):
            if labels[row]:
                raise UnidaError(
                    f"{table.where(row)}: the image is marked both {labels[row]} and {name}. "
                    "Give each one class, or choose a column with --label-column."
                )
            labels[row] = name
    return labels


def _flag(text: str) -> bool | None:
    if _NUMBER.fullmatch(text):
        return {0.0: False, 1.0: True}.get(float(text.replace(",", ".")))
    return {"": False, "false": False, "true": True}.get(text.lower())


def _distinct(cells: list[Any]) -> set[str]:
    texts = map(as_text, (None if cell == [] else cell for cell in cells) if list in map(type, cells) else cells)
    return {"" if is_missing(text) else text for text in set(texts)}


def _may_label(values: set[str]) -> bool:
    """Unlike measurements, file names and empty columns."""
    measured = any(_NUMBER.fullmatch(each) and float(each.replace(",", ".")) % 1 for each in values)
    return any(values) and not measured and not any(map(names_image, values))


def _refuse_unnamed_boxes(table: Table, names: list[str], rest: list[str]) -> None:
    """Reading such a table without its boxes would give each the whole photo."""
    firsts = {name: {as_text(cell) for cell in table.columns[name][:100]} - {""} for name in rest}
    numeric = [name for name, each in firsts.items() if all(map(_NUMBER.fullmatch, each)) and each - {"0", "1"}]
    if len(numeric) < 4:
        return
    rows = set(zip(names, *(map(str, table.columns[name]) for name in numeric), strict=False))
    if all(map(str.isdecimal, rest)) or len(rows) > len(set(names)):  # no header, or one photo with several sets
        raise UnidaError(f"{table.origin} seems to hold boxes, in columns {some(numeric)}. {ADVICE}.")
