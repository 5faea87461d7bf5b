"""JSON Lines: an object on each line."""

import json
from pathlib import Path

from unida.data.archives import File
from unida.data.formats.base import Results, Table, read_text
from unida.errors import UnidaError


def read(file: File) -> Table:
    lines = {number: line for number, line in enumerate(read_text(file).split("\n"), 1) if line.strip()}
    records = []
    for number, line in lines.items():
        try:
            records.append(json.loads(line))
        except (ValueError, RecursionError):
            records.append(None)
        if not isinstance(records[-1], dict):
            raise UnidaError(f"{file}, line {number}: not a JSON object. JSON Lines has one on each line.")
    return Table(str(file), Table.of(file, records).columns, list(lines))


def write(file: Path, results: Results) -> None:
    with file.open("w", encoding="utf-8") as stream:
        stream.writelines(json.dumps(record, allow_nan=False) + "\n" for record in results.records())
