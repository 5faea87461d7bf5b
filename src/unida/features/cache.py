"""The disk cache: one SQLite file that several runs can share."""

import logging
import os
import sqlite3
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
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


def converted_folder() -> Path:
    """Of backbones that OpenVINO has converted."""
    return cache_folder() / "converted"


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
        cache.close()
        for file in cache.file.parent.glob(f"{FILE}*"):  # with its journal
            file.unlink(missing_ok=True)
        cache._open()
        return operation(cache, *arguments)

    return cast(Operation, mended)


class Cache:
    """Bytes by key. Past the size limit the oldest entries go, so a reader must be ready for a miss."""

    def __init__(self) -> None:
        self.file, self.limit = cache_folder() / FILE, cache_limit()
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self._used = set[bytes]()  # by this job, which never evicts them
        self._searched, self._full = 0, False  # the last row that eviction has looked at, and whether it found no room
        self._open()

    def close(self) -> None:
        self._db.close()

    @_mending
    def clear(self) -> None:
        """The file stays, since a running job may have it open."""
        with self._db:
            self._db.execute("DELETE FROM entries")
        self._db.execute("VACUUM")
        for file in [*converted_folder().glob("*.xml"), *converted_folder().glob("*.bin")]:
            with suppress(PermissionError):  # Windows keeps a file that is in use
                file.unlink(missing_ok=True)

    @_mending
    def __len__(self) -> int:
        return self._number("SELECT count(*) FROM entries")

    @_mending
    def __contains__(self, key: bytes) -> bool:
        self._used.add(key)
        return bool(self._number("SELECT count(*) FROM entries WHERE key = ?", key))

    @_mending
    def get(self, key: bytes) -> bytes | None:
        """The value, or None if it is missing or damaged."""
        self._used.add(key)
        row = self._db.execute("SELECT checksum, CAST(value AS BLOB) FROM entries WHERE key = ?", [key]).fetchone()
        return row[1] if row and row[1] and row[0] == _checksum(key, row[1]) else None

    @_mending
    def put(self, values: Mapping[bytes, bytes]) -> None:
        """Nothing more is stored once this job alone fills the cache."""
        if self._full:
            return
        self._used.update(values)
        rows = [(key, _checksum(key, value), value) for key, value in values.items()]
        with self._db:
            self._db.executemany("REPLACE INTO entries VALUES (?, ?, ?)", rows)
            while self.size() > self.limit and not self._full:
                self._full = not self._drop_oldest()
            if self._full:
                self._db.rollback()
                log.warning(
                    "This job needs more than the cache's %g GB, so the rest is computed each time it is needed. "
                    "Raise UNIDA_CACHE_GB to keep it all.",
                    self.limit / 1e9,
                )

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

    def _drop_oldest(self) -> bool:
        """False if no entry is left to look at."""
        query = "SELECT rowid, key FROM entries WHERE rowid > ? ORDER BY rowid LIMIT 16"
        rows = self._db.execute(query, [self._searched]).fetchall()
        self._db.executemany("DELETE FROM entries WHERE key = ?", [[key] for _, key in rows if key not in self._used])
        self._searched = rows[-1][0] if rows else self._searched
        return bool(rows)

    def _number(self, query: str, *parameters: object) -> int:
        return self._db.execute(query, parameters).fetchone()[0]


def _checksum(key: bytes, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key))
