"""Zip files, read in place."""

import io
import posixpath
import zipfile
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from threading import Lock
from typing import Self

from unida.errors import UnidaError

MAX_FILES = 2_000_000
MAX_FILE_BYTES = 1_000_000_000
MAX_EXPANSION = 100  # of a zip that unpacks to more than MAX_FILE_BYTES; photos barely shrink at all


@dataclass(frozen=True)
class Member:
    """A file or folder in a zip file, with as much of `Path` as the readers use."""

    archive: Path
    at: str  # empty for the top

    def __str__(self) -> str:
        return str(self.archive / self.at)

    def __truediv__(self, name: str) -> Self:
        return type(self)(self.archive, posixpath.normpath(f"/{self.at}/{name}").lstrip("/"))

    @property
    def parent(self) -> Self:
        return self / ".."

    @property
    def name(self) -> str:
        return posixpath.basename(self.at)

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.at).suffix

    def absolute(self) -> Self:
        return type(self)(self.archive.absolute(), self.at)

    def is_file(self) -> bool:
        return self.at in _opened(self.archive).files

    def is_dir(self) -> bool:
        return self.at in _opened(self.archive).folders

    def exists(self) -> bool:
        return self.is_file() or self.is_dir()

    def below(self) -> list[str]:
        """The files at any depth, by their paths from here."""
        start = f"{self.at}/".lstrip("/")
        return [name.removeprefix(start) for name in _opened(self.archive).files if name.startswith(start)]

    def read_bytes(self) -> bytes:
        archive = _opened(self.archive)
        if self.at not in archive.files:
            raise FileNotFoundError(f"No such file in {self.archive.name}")
        try:
            with archive.lock, archive.zip.open(archive.files[self.at]) as file:
                return file.read(MAX_FILE_BYTES)
        except Exception as error:  # each kind of compression has its own
            raise OSError(f"{self} cannot be unpacked: {error}") from error

    def open(self, mode: str = "rb") -> io.BytesIO:
        return io.BytesIO(self.read_bytes())


File = Path | Member


def entered(place: Path) -> File:
    """A path may lead into a zip file, as `photos.zip/train` does. A zip of one folder stands for that folder."""
    for archive in (place, *place.parents):
        if archive.suffix.lower() == ".zip" and archive.is_file():
            top = Member(archive, "")
            inside = {name.partition("/")[0] for name in top.below() if not name.startswith((".", "__MACOSX/"))}
            wrapper = top / min(inside) if len(inside) == 1 else top
            inner = place.relative_to(archive).as_posix()
            named = archive != place and (top / inner).exists()
            return top / inner if named or not wrapper.is_dir() else wrapper / inner
    return place


class _Archive:
    def __init__(self, file: Path) -> None:
        try:
            self.zip, self.lock = zipfile.ZipFile(file), Lock()
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise UnidaError(f"{file} is not a whole zip file ({error}). Download or pack it again.") from None
        infos = [info for info in self.zip.infolist() if not info.is_dir()]
        sizes = [info.file_size for info in infos]
        if len(infos) > MAX_FILES:
            raise UnidaError(f"{file} holds more than {MAX_FILES:,} files. Unpack it and give the folder.")
        if max(sizes, default=0) > MAX_FILE_BYTES or sum(sizes) > MAX_FILE_BYTES + MAX_EXPANSION * file.stat().st_size:
            raise UnidaError(
                f"{file} unpacks to {sum(sizes) / 1e9:,.1f} GB. The limits are {MAX_FILE_BYTES / 1e9:g} GB for a file "
                f"in a zip, and {MAX_EXPANSION} times the zip's size for all. If you trust it, unpack it."
            )
        if any(info.flag_bits & 1 for info in infos):
            raise UnidaError(f"{file} needs a password. Unpack it and give the folder.")
        self.files = {_name(info): info for info in infos}
        deepest = {posixpath.dirname(name) for name in self.files}
        self.folders = {""} | deepest | {str(above) for each in deepest for above in PurePosixPath(each).parents}


def _name(info: zipfile.ZipInfo) -> str:
    name = info.filename
    if not info.flag_bits & 0x800:  # macOS and Linux write UTF-8 without saying so
        decoded = name.encode("cp437", "replace").decode("utf-8", "replace")
        name = name if "\ufffd" in decoded else decoded
    return posixpath.normpath("/" + name.replace("\\", "/")).lstrip("/")


def stamp(file: Path) -> tuple[int, ...]:
    """What changes when a file does, to key what is remembered of it."""
    status = file.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _opened(file: Path) -> _Archive:
    return _remembered(file, stamp(file))


@lru_cache(8)
def _remembered(file: Path, _: tuple[int, ...]) -> _Archive:
    return _Archive(file)
