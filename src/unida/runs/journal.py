"""The edits made to a run in review: a file that only grows, a line of JSON for each edit."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

Edit = dict[str, Any]


class Journal:
    def __init__(self, file: Path) -> None:
        self.file, self._lock = file, FileLock(file.with_name(f".{file.name}.lock"))

    def append(self, edit: Mapping[str, Any]) -> None:
        """It is on disk when this returns."""
        with self._lock, self.file.open("ab") as stream:
            stream.write(b"\n" + json.dumps(edit).encode())  # the break comes first, to close a line that a kill tore
            stream.flush()
            os.fsync(stream.fileno())

    def undo(self) -> Edit | None:
        """Take back the last edit in force, and return it."""
        with self._lock:
            if not (edits := self.edits()):
                return None
            self.append({"op": "undo"})
            return edits[-1]

    def edits(self) -> list[Edit]:
        """Those in force, oldest first."""
        edits: list[Edit] = []
        for line in self.file.read_bytes().splitlines() if self.file.exists() else ():
            with suppress(ValueError, KeyError, TypeError):  # a torn line was never reported as saved
                if (edit := json.loads(line))["op"] == "undo":
                    del edits[-1:]
                else:
                    edits.append(edit)
        return edits
