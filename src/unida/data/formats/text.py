"""List files and CSV tables as people save them, and CSV that is safe in a spreadsheet."""

import csv
import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from unida.data.archives import File
from unida.data.formats.base import Results, Table, read_text
from unida.data.headers import HEADER_WITHIN, column_names, find_start, names_image
from unida.data.images import SUFFIXES
from unida.errors import UnidaError

log = logging.getLogger(__name__)

MAX_LINE = 100_000  # characters
DELIMITERS = ",;\t|"

_SUFFIX = rf"\.(?:{'|'.join(suffix[1:] for suffix in SUFFIXES)})"
_IMAGE = rf".*?{_SUFFIX}(?:#xywh=[-\d,]+)?"
_LIST_LINE = re.compile(rf'"?({_IMAGE})"?(?:\s+(?!.*\\|{_IMAGE}\b)(.+))?', re.IGNORECASE)
_NUMBERS = re.compile(r"-?[\d.]+(?:\s+-?[\d.]+)+")
_FORMULA = re.compile(r"'*[=+\-@\s]")  # a leading space is escaped too, or reading would strip it


def read(file: File) -> Table:
    """A table with a header or without, or a list."""
    lines = read_lines(file)
    top = lines[: HEADER_WITHIN + 1]
    first, delimiter, headed = find_start(
        file,
        {each: [cells(line, each) for line in top] for each in DELIMITERS},
        [bool(_LIST_LINE.fullmatch(line.strip())) for line in top],
    )
    header = cells(lines[first], delimiter) if delimiter else []
    # A list may mix tabs with spaces, but has no third column.
    if not delimiter or (delimiter == "\t" and names_image(header[0]) and not any(map(str.strip, header[2:]))):
        return _list(file, lines, first)
    names = column_names(file, first, header if headed else [""] * len(header))
    return delimited(file, lines, first + headed, delimiter, names)


def read_lines(file: File) -> list[str]:
    text = read_text(file)
    lines = (re.sub(r"\r*\n|\r", "\n", text) if "\r" in text else text).split("\n")
    if max(map(len, lines)) > MAX_LINE:
        number = next(number for number, line in enumerate(lines, 1) if len(line) > MAX_LINE)
        raise UnidaError(f"{file}, line {number}: longer than {MAX_LINE:,} characters. Put one image on a line.")
    return lines


def cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def delimited(file: File, lines: list[str], first: int, delimiter: str, names: list[str]) -> Table:
    flat: list[str] = []
    numbers, number, width = [], first + 1, len(names)
    ended = (line + "\n" for line in lines[first:])
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            if len(row) != width:
                if any(map(str.strip, row[width:])):
                    raise csv.Error(f"more than {width} cells")
                row = (row + [""] * width)[:width]
            if any(row):
                flat += row
                numbers.append(number)
            number = first + reader.line_num + 1
    except csv.Error as error:
        raise UnidaError(
            f"{file}, line {number}: {error}. "
            f'Name every column in a header row, and put "quotes" around a cell that holds {delimiter!r}.'
        ) from None
    flat = [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in map(str.strip, flat)]
    return Table(str(file), {name: flat[column::width] for column, name in enumerate(names)}, numbers)


def write(file: Path, results: Results) -> None:
    def text(value: object) -> str:
        if isinstance(value, bool):
            return str(value).lower()
        return "" if value is None else f"{value:.6f}" if isinstance(value, float) else str(value)

    write_rows(file, list(results.columns), zip(*(map(text, each) for each in results.columns.values()), strict=True))


def write_rows(file: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    with file.open("w", encoding="utf-8", errors="replace", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(header)
        writer.writerows([f"'{cell}" if _FORMULA.match(cell) else cell for cell in row] for row in rows)


def _list(file: File, lines: list[str], first: int) -> Table:
    paths, labels, numbers = [], [], []
    for number, line in enumerate(map(str.strip, lines[first:]), first + 1):
        if line and not line.startswith("# "):
            path, _, label = line.partition(" ")
            if not (label.isdecimal() and path.endswith(SUFFIXES) and path[0] != '"'):  # the usual line, quickly
                match = _LIST_LINE.fullmatch(line)
                path, label, *_ = match.groups("") if match else (*line.rsplit(maxsplit=1), "")
            paths.append(path)
            labels.append(label.strip('"'))
            numbers.append(number)
    if all(map(_NUMBERS.fullmatch, labels)):  # no name of a class, but several columns
        rows = [dict(enumerate([path, *label.split()], 1)) for path, label in zip(paths, labels, strict=True)]
        table = Table.of(file, ({str(column): cell for column, cell in row.items()} for row in rows))
        return Table(str(file), table.columns, numbers)
    return Table(str(file), {"path": paths, "label": labels}, numbers)
