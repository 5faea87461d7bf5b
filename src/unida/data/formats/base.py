"""The table that every format is read into, and what the formats share."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import webencodings

from unida.data.archives import File
from unida.data.pictures import BOX_COLUMNS, Picture
from unida.errors import UnidaError

MAX_BYTES = 300_000_000

Record = dict[str, Any]


@dataclass
class Table:
    origin: str  # for messages
    columns: dict[str, list[Any]]  # under the file's own names, or their numbers from 1 where it has none
    lines: Sequence[int] | None = None  # of its rows, in a text file or a sheet
    contents: Sequence[Picture] | None = None  # the images, where the table holds them

    @classmethod
    def of(cls, origin: object, records: Iterable[Mapping[str, Any]]) -> Self:
        records = list(records)
        names = dict.fromkeys(name for record in records for name in record) or {"path": None}
        return cls(str(origin), {name: [record.get(name) for record in records] for name in names})

    def records(self) -> Iterator[Record]:
        return (dict(zip(self.columns, row, strict=True)) for row in zip(*self.columns.values(), strict=True))

    def where(self, row: int) -> str:
        return f"{self.origin}, line {self.lines[row]}" if self.lines else f"{self.origin}, row {row + 1}"


class Results(NamedTuple):
    """What every format is written from."""

    columns: dict[str, list[Any]]  # as in predictions.csv
    classes: list[str]  # unknown too
    pictures: Sequence[Picture | None]

    def records(self) -> Iterator[Record]:
        return Table("", self.columns).records()


def box_record(path: str, label: object, corners: Iterable[Any], size: Sequence[Any]) -> Record:
    """`size` is the photo's width and height in the box's units; (1, 1) for fractions."""
    box = dict(zip(BOX_COLUMNS, map(float, corners), strict=True))
    return {"path": path, "label": label, **box, "image_width": size[0], "image_height": size[1]}


def around(xs: Sequence[float], ys: Sequence[float]) -> tuple[float, ...]:
    """The corners of the box around some points."""
    return min(xs), min(ys), max(xs), max(ys)


def read_bytes(file: File) -> bytes:
    with file.open("rb") as stream:
        if stream.seek(0, 2) > MAX_BYTES:
            raise UnidaError(f"{file} is over the {MAX_BYTES // 10**6} MB that a list or table may have. Split it.")
        stream.seek(0)
        return stream.read()


def read_text(file: File) -> str:
    try:
        text, _ = webencodings.decode(read_bytes(file), "utf-8", errors="strict")  # or as a byte order mark says
    except UnicodeDecodeError as error:
        if error.encoding == "utf-8" and b"\0" in error.object[:1000]:
            kind = {b"PK\3\4": "a zip or Excel file", b"PAR1": "a Parquet file"}.get(error.object[:4])
            cause = f"{kind}. Give it that extension" if kind else "neither text nor an image in a supported format"
            raise UnidaError(f"{file} is {cause}.") from None
        number = error.object.count(b"\n", 0, error.start) + 1
        kind = "UTF-8" if file.suffix.lower().startswith((".json", ".y")) else "CSV UTF-8"
        raise UnidaError(f"{file}, line {number}: not UTF-8 text. Save it as {kind}.") from None
    return text.replace("\0", "")  # some exports pad with NUL


def write_json(file: Path, content: object) -> None:
    file.write_text(json.dumps(content, allow_nan=False) + "\n", encoding="utf-8")


@contextmanager
def understood(file: object, kind: str) -> Iterator[None]:
    """A file that breaks its format's rules gets our error, whichever way the reader trips over it."""
    try:
        yield
    except (UnidaError, MemoryError):
        raise
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise UnidaError(f"{file} is not valid {kind}: {cause.rstrip('.')}. Export it again.") from None
