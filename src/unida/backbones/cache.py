"""The disk cache: one SQLite file that several runs can share."""

import os
import sqlite3
import zlib
from collections.abc import Mapping
from pathlib import Path

import platformdirs

from unida.errors import UnidaError

FILE = "outputs.sqlite"
DEFAULT_LIMIT_GB = 20


def cache_folder() -> Path:
    return Path(os.environ.get("UNIDA_CACHE") or platformdirs.user_cache_path("unida")).expanduser()


def cache_limit() -> int:
    """In bytes."""
    try:
        return int(float(os.environ.get("UNIDA_CACHE_GB") or DEFAULT_LIMIT_GB) * 1e9)
    except ValueError:
        raise UnidaError("UNIDA_CACHE_GB must be a number of gigabytes, such as 20.") from None


def clear_cache() -> None:
    """Delete the database with its journal, which also mends one that is damaged."""
    for file in cache_folder().glob(f"{FILE}*"):
        file.unlink()


class Cache:
    """Bytes by key. Past the size limit the oldest entries go, so a reader must be ready for a miss."""

    def __init__(self) -> None:
        self.file = cache_folder() / FILE
        self.limit = cache_limit()
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(self.file, timeout=600)
        self._db.executescript(
            """
            PRAGMA page_size = 16384;
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = NORMAL;
            CREATE TABLE IF NOT EXISTS entries (key BLOB UNIQUE, checksum INTEGER, value BLOB);
            """
        )

    def close(self) -> None:
        self._db.close()

    def __len__(self) -> int:
        return self._number("SELECT count(*) FROM entries")

    def __contains__(self, key: bytes) -> bool:
        return bool(self._number("SELECT count(*) FROM entries WHERE key = ?", key))

    def get(self, key: bytes) -> bytes | None:
        """The value, or None if it is missing or damaged."""
        row = self._db.execute("SELECT checksum, value FROM entries WHERE key = ?", [key]).fetchone()
        return row[1] if row and row[0] == zlib.crc32(row[1]) else None

    def put(self, values: Mapping[bytes, bytes]) -> None:
        rows = [(key, zlib.crc32(value), value) for key, value in values.items()]
        with self._db:
            self._db.executemany("REPLACE INTO entries VALUES (?, ?, ?)", rows)
            while self.size() > self.limit and self._drop_oldest():
                pass

    def size(self) -> int:
        """Bytes in use."""
        pages = self._number("PRAGMA page_count") - self._number("PRAGMA freelist_count")
        return pages * self._number("PRAGMA page_size")

    def _drop_oldest(self) -> int:
        oldest = "SELECT rowid FROM entries ORDER BY rowid LIMIT 16"
        return self._db.execute(f"DELETE FROM entries WHERE rowid IN ({oldest})").rowcount

    def _number(self, query: str, *parameters: object) -> int:
        return self._db.execute(query, parameters).fetchone()[0]
