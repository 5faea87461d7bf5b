"""Tables with a row for each image, such as predictions: read from any format, and written as CSV."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unida.data import formats
from unida.data.boxes import placed
from unida.data.classes import as_text
from unida.data.columns import AUTOMATIC, entries_of
from unida.data.formats.text import write_rows
from unida.data.pictures import BOX_COLUMNS, split_name
from unida.files import replacing


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]  # always "path"; then "label" and other columns, where the file has them


def read_table(file: Path) -> list[Row]:
    """A row's box is joined to its path."""
    table = formats.read(file)
    entries = entries_of(table, AUTOMATIC)
    placed(list(entries.values()))
    columns = {re.sub(r"\W+", "_", name.lower()): list(map(as_text, each)) for name, each in table.columns.items()}
    rows = []
    for row, entry in entries.items():
        cells = {name: column[row] for name, column in columns.items()} | {"path": entry.name}
        rows.append(
            Row(table.lines[row] if table.lines else row + 1, cells | ({"label": entry.label} if entry.label else {}))
        )
    return rows


def write_table(file: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    with replacing(file) as draft:
        write_rows(draft, header, rows)


def with_box_columns(columns: Mapping[str, Any]) -> dict[str, Any]:
    """Where paths name boxes, `path` becomes the photo's, and the box gets four columns at the end."""
    split = [split_name(str(name)) for name in columns["path"]]
    if not any(corners for _, corners in split):
        return dict(columns)
    boxes = {name: [corners and corners[side] for _, corners in split] for side, name in enumerate(BOX_COLUMNS)}
    return {**columns, "path": [photo for photo, _ in split], **boxes}
