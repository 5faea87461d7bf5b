"""The disk cache: one SQLite file that several runs can share."""

import logging
import os
import sqlite3
import zlib
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import platformdirs

from unida.errors import UnidaError

log = logging.getLogger(__name__)

FILE = "outputs.sqlite"
DEFAULT_LIMIT_GB = 20

Operation = TypeVar("Operation", bound=Callable[..., Any])


def cache_folder() -> Path:
    return Path(os.environ.get("UNIDA_CACHE") or platformdirs.user_cache_path("unida")).expanduser()


def cache_limit() -> int:
    """In bytes."""
    try:
        return int(float(os.environ.get("UNIDA_CACHE_GB") or DEFAULT_LIMIT_GB) * 1e9)
    except (ValueError, OverflowError):
        raise UnidaError("UNIDA_CACHE_GB must be a number of gigabytes, such as 20.") from None


def _mending(operation: Operation) -> Operation:
    """If the file itself is damaged, start a new one and try again."""

    @wraps(operation)
    def mended(cache: "Cache", *arguments: Any) -> Any:
        try:
            return operation(cache, *arguments)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise UnidaError(
                    f"Cannot use {cache.file} ({error}). Make room, or move it with UNIDA_CACHE."
                ) from error
        log.warning("The cache was damaged; it starts again empty.")
        cache.clear()
        return operation(cache, *arguments)

    return cast(Operation, mended)


class Cache:
    """Bytes by key. Past the size limit the oldest entries go, so a reader must be ready for a miss."""

    def __init__(self) -> None:
        self.file, self.limit = cache_folder() / FILE, cache_limit()
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self._open()

    def close(self) -> None:
        self._db.close()

    def clear(self) -> None:
        self.close()
        for file in self.file.parent.glob(f"{FILE}*"):  # with its journal
            file.unlink(missing_ok=True)
        self._open()

    @_mending
    def __len__(self) -> int:
        return self._number("SELECT count(*) FROM entries")

    @_mending
    def __contains__(self, key: bytes) -> bool:
        return bool(self._number("SELECT count(*) FROM entries WHERE key = ?", key))

    @_mending
    def get(self, key: bytes) -> bytes | None:
        """The value, or None if it is missing or damaged."""
        row = self._db.execute("SELECT checksum, CAST(value AS BLOB) FROM entries WHERE key = ?", [key]).fetchone()
        return row[1] if row and row[1] and row[0] == _checksum(key, row[1]) else None

    @_mending
    def put(self, values: Mapping[bytes, bytes]) -> None:
        rows = [(key, _checksum(key, value), value) for key, value in values.items()]
        with self._db:
            self._db.executemany("REPLACE INTO entries VALUES (?, ?, ?)", rows)
            while self.size() > self.limit and self._drop_oldest():
                pass

    def size(self) -> int:
        """Bytes in use."""
        pages = self._number("PRAGMA page_count") - self._number("PRAGMA freelist_count")
        return pages * self._number("PRAGMA page_size")

    @_mending
    def _open(self) -> None:
        # No write-ahead log: it does not work on the network disks that hold many home folders.
        self._db = sqlite3.connect(self.file, timeout=600)
        self._db.executescript(
            """
            PRAGMA page_size = 16384;
            PRAGMA synchronous = NORMAL;
            CREATE TABLE IF NOT EXISTS entries (key BLOB UNIQUE, checksum INTEGER, value BLOB);
            """
        )

    def _drop_oldest(self) -> int:
        oldest = "SELECT rowid FROM entries ORDER BY rowid LIMIT 16"
        return self._db.execute(f"DELETE FROM entries WHERE rowid IN ({oldest})").rowcount

    def _number(self, query: str, *parameters: object) -> int:
        return self._db.execute(query, parameters).fetchone()[0]


def _checksum(key: bytes, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key))
