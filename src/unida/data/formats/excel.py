"""Excel and OpenDocument workbooks: the first sheet that names images."""

import io
import zipfile

from unida.data.archives import File
from unida.data.classes import as_text
from unida.data.formats.base import MAX_BYTES, Table, read_bytes, understood
from unida.data.headers import HEADER_WITHIN, IDS, PATHS, called, column_names, find_start, names_image
from unida.errors import UnidaError


def sheets(file: File) -> list[list[list[str]]]:
    """The rows of each sheet that has any."""
    from python_calamine import CalamineWorkbook

    with understood(file, "Excel"):
        content = io.BytesIO(read_bytes(file))
        if (
            zipfile.is_zipfile(content)
            and sum(each.file_size for each in zipfile.ZipFile(content).filelist) > MAX_BYTES
        ):
            raise UnidaError(f"{file} unpacks to over {MAX_BYTES // 10**6} MB. Save it as CSV.")
        content.seek(0)
        book = CalamineWorkbook.from_filelike(content)
        found = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
        grids = [sheet.to_python(skip_empty_area=False) for sheet in found]
    return [[list(map(as_text, row)) for row in grid] for grid in grids if grid]


def read(file: File) -> Table:
    found = sheets(file)
    rows = next(
        (each for each in found if any(map(_names_images, each[:HEADER_WITHIN]))), max(found, key=len, default=[])
    )
    top = rows[: HEADER_WITHIN + 1]
    first, _, headed = find_start(file, {"cell": top}, [any(map(names_image, row)) for row in top])
    names = column_names(file, first, rows[first] if headed else [""] * len(rows[first]))
    first += headed
    columns = {name: [row[column] for row in rows[first:]] for column, name in enumerate(names)}
    return Table(str(file), columns, range(first + 1, len(rows) + 1))


def _names_images(row: list[str]) -> bool:
    return bool(called(row, (*PATHS, *IDS[:-1]))) or any(map(names_image, row))
