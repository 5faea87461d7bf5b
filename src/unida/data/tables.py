"""Reading list files and CSV tables as people save them, and writing CSV that is safe in a spreadsheet."""

import csv
import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import webencodings

from unida.data.images import SUFFIXES
from unida.errors import UnidaError
from unida.files import replacing

log = logging.getLogger(__name__)

MAX_BYTES = 300_000_000
MAX_LINE = 100_000  # characters
HEADER_WITHIN = 20  # lines

_DELIMITERS = ",;\t|"
_COLUMNS = {
    "path": ("path", "filepath", "imagepath", "file", "filename", "imagefile", "image", "img", "imagename"),
    "label": ("label", "class", "classname", "labelname", "category", "labels"),
}
_IMAGE = rf".*?(?:{'|'.join(map(re.escape, SUFFIXES))})"
_LIST_LINE = re.compile(rf'"?({_IMAGE})"?(?:\s+(?!.*\\|{_IMAGE}\b)(.+))?', re.IGNORECASE)
_FORMULA = re.compile(r"'*[=+\-@\s]")  # a leading space is escaped too, or reading would strip it


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]  # always "path"; then "label" and other columns, where the file has them


def read_table(file: Path) -> list[Row]:
    """The rows of a table with a header, of one without (path first, then label), or of a list."""
    lines = _lines(file)
    start = [number for number, line in enumerate(lines[:HEADER_WITHIN]) if line.strip(f"{_DELIMITERS} \n")]
    for first, following in zip(start, [*start[1:], -1], strict=False):
        if (rows := _rows_from(file, lines, first, lines[following])) is not None:
            if first != start[0]:
                log.info("%s: reading from line %d; what is above is taken for a title.", file, first + 1)
            return rows
    raise UnidaError(
        f"{file} names no images in its first {HEADER_WITHIN} lines. "
        "Give lines of `path label`, or a CSV with the columns path and label."
    )


def write_table(file: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    with replacing(file) as draft, draft.open("w", encoding="utf-8", errors="replace", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(header)
        writer.writerows([f"'{cell}" if _FORMULA.match(cell) else cell for cell in row] for row in rows)


def _lines(file: Path) -> list[str]:
    if file.stat().st_size > MAX_BYTES:
        raise UnidaError(f"{file} is over the {MAX_BYTES // 10**6} MB that a list or table may have. Split it.")
    try:
        text, _ = webencodings.decode(file.read_bytes(), "utf-8", errors="strict")  # or as a byte order mark says
    except UnicodeDecodeError as error:
        number = error.object.count(b"\n", 0, error.start) + 1
        raise UnidaError(f"{file}, line {number}: not UTF-8 text. Save it as CSV UTF-8.") from None
    lines = [line + "\n" for line in re.split(r"\r*\n|\r", text.replace("\0", ""))]  # some exports pad with NUL
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE:
            raise UnidaError(f"{file}, line {number}: longer than {MAX_LINE:,} characters. Put one image on a line.")
    return lines


def _rows_from(file: Path, lines: list[str], first: int, following: str) -> list[Row] | None:
    """The rows, if the header or the first of them is at that line."""
    for delimiter in sorted(_DELIMITERS, key=lambda each: -len(_cells(lines[first], each))):
        cells, below = _cells(lines[first], delimiter), _cells(following, delimiter)
        if len(cells) > 1 and _is_image(cells[0]):
            # A list may mix tabs with spaces, but has no third column.
            listed = delimiter == "\t" and not any(map(str.strip, cells[2:]))
            return _list_rows(lines, first) if listed else _rows(file, lines, first, delimiter, ["path", "label"])
        header = _header(cells)
        if "label" in header and "path" not in header and len(below) == len(header):
            header = ["path" if _is_image(cell) else name for name, cell in zip(header, below, strict=True)]
        if "path" in header and not any(map(_is_image, cells)):
            return _rows(file, lines, first + 1, delimiter, header)
    return _list_rows(lines, first) if _LIST_LINE.fullmatch(lines[first].strip()) else None


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _is_image(cell: str) -> bool:
    return cell.strip().lower().endswith(SUFFIXES)


def _header(cells: list[str]) -> list[str]:
    """Column names, with the likeliest path and label columns under those names."""
    names = [re.sub(r"\W+", "_", cell.strip().lower()) for cell in cells]
    bare = [name.replace("_", "") for name in names]
    for column, spellings in _COLUMNS.items():
        if found := [bare.index(spelling) for spelling in spellings if spelling in bare]:
            names[found[0]] = column
    return names


def _rows(file: Path, lines: list[str], first: int, delimiter: str, header: list[str]) -> list[Row]:
    if twice := [name for name in _COLUMNS if header.count(name) > 1]:
        raise UnidaError(f"{file}, line {first}: two columns are called {twice[0]}. Keep one.")
    rows, number = [], first + 1
    reader = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise csv.Error(f"more than {len(header)} cells")
            named = dict(zip(header, map(_unescaped, cells + [""] * len(header)), strict=False))
            if named["path"]:
                rows.append(Row(number, named))
            elif named.get("label"):
                raise UnidaError(f"{file}, line {number}: a label but no path. Give both.")
            number = first + reader.line_num + 1
    except csv.Error as error:
        raise UnidaError(
            f"{file}, line {number}: {error}. "
            f'Name every column in a header row, and put "quotes" around a cell that holds {delimiter!r}.'
        ) from None
    return rows


def _unescaped(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _list_rows(lines: list[str], first: int) -> list[Row]:
    rows = []
    for number, line in enumerate(map(str.strip, lines[first:]), first + 1):
        if line and not line.startswith("# "):
            match = _LIST_LINE.fullmatch(line)
            path, label, *_ = match.groups("") if match else (*line.rsplit(maxsplit=1), "")
            rows.append(Row(number, {"path": path, "label": label.strip('"')}))
    return rows
