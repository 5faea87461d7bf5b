"""Telling which image a name means, when it lacks its extension, starts elsewhere or was changed by an upload."""

import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache
from urllib.parse import unquote

from unida.errors import UnidaError, some

_SPLITS = {"train", "val", "test"}
_SERVED = re.compile(r"(?:https?://[^/]+)?/data/local-files/\?d=(.*)|(?:https?|s3|gs|azure-blob|file)://([^?]*).*")
_UPLOAD = re.compile(r"(?:.*/)?upload/(?:\d+/)?[0-9a-f]{8}-([^/]+)")  # Label Studio's


def portable(path: str) -> str:
    return path.replace("\\", "/")


def composed(text: str) -> str:
    """One spelling for accented letters, which macOS stores as letter plus accent."""
    return unicodedata.normalize("NFC", text)


def plain(path: str) -> str:
    """One spelling for a path, or for the address that a labelling tool served it at."""
    if served := _SERVED.fullmatch(path):
        path = unquote(served[1] or served[2] or "")
    return composed(portable(path)).strip().removeprefix("./")


class Names:
    """The names of some images."""

    def __init__(self, names: Iterable[str]) -> None:
        self._exact = {plain(name): name for name in names}

    def find(self, name: str, origin: str, folder: str = "") -> str | None:
        """`origin` is the file that says it. Of several images, one in `folder` or named like that file is taken."""
        path = plain(name)
        if found := self._exact.get(posixpath.join(folder, path)) or self._exact.get(path):
            return found
        parts = path.split("/")
        tails = ("/".join(parts[start:]) for start in range(1, len(parts)))
        upload = _UPLOAD.fullmatch(path)
        candidates = (
            self._endings.get(path)
            or [self._exact[tail] for tail in tails if tail in self._exact][:1]
            or (self._uploads.get(parts[-1]) or self._uploads.get(unquote(upload[1]), []) if upload else [])
        )
        words = _words(posixpath.splitext(posixpath.basename(portable(origin)))[0]) | _words(folder)
        folders = {each: _words(posixpath.dirname(each)) for each in candidates}
        if splits := words & _SPLITS:  # the splits often number their images alike
            candidates = [each for each in candidates if folders[each] & splits or not folders[each] & _SPLITS]
        candidates = [each for each in candidates if words & folders[each]] or candidates
        if len(candidates) > 1:
            raise UnidaError(
                f"{origin} names {name}, which could be any of {some(candidates, 3)}. "
                "Write more of its path, or give its folder with --root."
            )
        return next(iter(candidates), None)

    @cached_property
    def _endings(self) -> dict[str, list[str]]:
        endings = defaultdict(list)
        for path, name in self._exact.items():
            while path:
                for ending in {path, posixpath.splitext(path)[0]}:
                    endings[ending].append(name)
                path = path.partition("/")[2]
        return endings

    @cached_property
    def _uploads(self) -> dict[str, list[str]]:
        """By the file name that an upload leaves."""
        uploads = defaultdict(list)
        for path, name in self._exact.items():
            uploads[re.sub(r"[^-\w.]", "", posixpath.basename(path).replace(" ", "_"))].append(name)
        return uploads


@lru_cache(1024)
def _words(text: str) -> frozenset[str]:
    text = re.sub(r"(?<![a-z])(train|val|test)(ing|idation|id)", r"\1", text.lower())
    return frozenset(re.findall(r"[a-z]+|\d+", text)) - {"images", "labels", "annotations", "data"}
