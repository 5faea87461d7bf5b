"""Parquet, with paths or with the images inside, as Hugging Face's `datasets` writes it."""

import json
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

from unida.data.archives import File, stamp
from unida.data.formats.base import Results, Table, understood
from unida.data.headers import PATHS, called
from unida.data.images import is_image
from unida.data.pictures import Cell, file_of
from unida.errors import UnidaError

MAX_GROUP_BYTES = 4_000_000_000  # a row group is read whole

_reading = Lock()


def library() -> Any:
    try:
        import pyarrow.parquet
    except ImportError:
        raise UnidaError("Parquet needs pyarrow. In unida's folder, run: pip install '.[parquet]'") from None
    return pyarrow


def read(file: File) -> Table:
    with understood(file, "Parquet"), file.open("rb") as stream:
        parquet = library().parquet.ParquetFile(stream)
        schema, groups = parquet.schema_arrow, map(parquet.metadata.row_group, range(parquet.num_row_groups))
        if any(group.total_byte_size > MAX_GROUP_BYTES for group in groups):
            raise UnidaError(f"{file} has a row group of over {MAX_GROUP_BYTES // 10**9} GB. Write smaller ones.")
        first = next(parquet.iter_batches(1), None)
        images = image_column(first) if first else None
        names = [field.name for field in schema if "binary" not in str(field.type)]
        rows = parquet.read([*names, *({f"{images}.path"} & {each.path for each in parquet.schema})])
        features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
        class_names = {name: each["names"] for name, each in features.items() if "names" in each}
        table = from_arrow(file, rows, images, class_names)
        if images and first and _content(first[images][0]) is not None:
            table.contents = [Cell(file, images, row) for row in range(parquet.metadata.num_rows)]
        return table


def image_column(rows: Any) -> str | None:
    """The column of image files' bytes, or of Hugging Face's pairs of `bytes` and `path`."""
    names = [field.name for field in rows.schema if "binary" in str(field.type) and "list" not in str(field.type)]
    shown = (name for name in names if len(rows) and is_image(_content(rows[name][0]) or b""))
    return called(names, PATHS) or next(shown, None)


def from_arrow(origin: object, rows: Any, images: str | None, class_names: dict[str, list[str]]) -> Table:
    """Without the images' bytes, and with class numbers as their names."""
    columns = {name: rows[name].to_pylist() for name in rows.column_names if name != images}
    if (paths := f"{images}.path") in (flat := rows.flatten()).column_names and not called(columns, PATHS):
        columns[str(images)] = flat[paths].to_pylist()
    for name in class_names.keys() & columns.keys():
        columns[name] = list(map(dict(enumerate(class_names[name])).get, columns[name]))  # -1 is no label
    return Table(str(origin), columns)


def contents(column: Any) -> list[bytes | None]:
    return list(map(_content, column))


def read_cell(cell: Cell) -> bytes:
    disk = file_of(cell)
    with _reading:  # or each thread would read the same group
        parquet, row = _opened(cell.table, disk and stamp(disk)), cell.row
        for group in range(parquet.num_row_groups):
            if row < (count := parquet.metadata.row_group(group).num_rows):
                return _content(_group(parquet, cell.column, group)[row]) or b""
            row -= count
    raise FileNotFoundError(f"{cell.table} no longer has that row")


def write(file: Path, results: Results) -> None:
    pyarrow = library()
    pyarrow.parquet.write_table(pyarrow.table(results.columns), file)


def _content(scalar: Any) -> bytes | None:
    value = scalar.as_py()
    return value.get("bytes") if isinstance(value, dict) else value


@lru_cache(4)
def _opened(file: File, _: object) -> Any:
    return library().parquet.ParquetFile(file if isinstance(file, Path) else file.open())


@lru_cache(2)
def _group(parquet: Any, column: str, group: int) -> Any:
    return parquet.read_row_group(group, [column])[column]
