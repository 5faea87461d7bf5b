"""Whatever a caller gives as a source or target, brought to one shape."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from unida.data.classes import class_name, is_missing
from unida.data.columns import AUTOMATIC, Columns
from unida.data.listing import Entry, list_images, list_labelled
from unida.data.pictures import Picture, file_of
from unida.errors import UnidaError, some


@dataclass(frozen=True)
class ImageList:
    names: list[str]
    items: list[Picture] | np.ndarray  # pictures, or embeddings in rows
    places: Sequence[str] = ()  # the folders and lists that it was read from
    base: str | None = None  # the folder that its names start from, where they are files

    def files(self) -> list[Path]:
        """Every folder, list and image file that it was read from."""
        held = map(file_of, self.items) if isinstance(self.items, list) else ()
        return list(dict.fromkeys([*map(Path, self.places), *filter(None, held)]))


def read_domains(
    source: Any, target: Any, root: Path | None = None, columns: Columns = AUTOMATIC
) -> tuple[ImageList, list[str], ImageList]:
    """The source, its labels and the target. The source may be None or empty."""
    none = source is None or (isinstance(source, list | tuple) and not source)
    return *((ImageList([], []), []) if none else read_source(source, root, columns)), read_target(
        target, root, columns
    )


def read_target(given: Any, root: Path | None = None, columns: Columns = AUTOMATIC) -> ImageList:
    """A folder, list file or image; a sequence of image files or PIL images; or embeddings. Never labels."""
    if _is_place(given):
        return _listed([Path(given)], [list_images(Path(given), root)])
    if isinstance(given, Image.Image):
        given = [given]
    if not hasattr(given, "shape") or len(given.shape) == 1:
        given = list(given)
        if not given:
            raise UnidaError("No images were given.")
        if all(isinstance(each, Image.Image) or _is_place(each) for each in given):
            return _pictures(given, root or Path())
    embeddings = _embeddings(given)
    return ImageList([str(row) for row in range(len(embeddings))], embeddings)


def read_source(given: Any, root: Path | None = None, columns: Columns = AUTOMATIC) -> tuple[ImageList, list[str]]:
    """One or more folders and list files, or a pair (images or embeddings, labels). Returns its labels too."""
    given = [given] if _is_place(given) else given
    if isinstance(given, list | tuple) and given and all(map(_is_place, given)):
        places = [Path(place) for place in given]
        listings = [list_labelled(place, root) for place in places]
        return _listed(places, listings), [class_name(entry.label) for each in listings for entry in each]
    if not isinstance(given, list | tuple) or len(given) != 2 or isinstance(given[1], Image.Image):
        raise UnidaError("A source needs labels. Give class folders, a list file, or a pair (images, labels).")
    domain = read_target(given[0], root)
    labels = np.asarray(given[1], dtype=object)
    if labels.shape != (len(domain.names),):
        raise UnidaError(
            f"The source has {len(domain.names):,} images but labels of shape {labels.shape}. Give one label each."
        )
    if missing := [row for row, label in enumerate(labels) if is_missing(label)]:
        raise UnidaError(f"These source images have no label: {some(missing)}. Label them or leave them out.")
    return domain, [class_name(label) for label in labels]


def _is_place(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def _listed(places: list[Path], listings: list[list[Entry]]) -> ImageList:
    for place, entries in zip(places, listings, strict=True):
        if not place.is_dir() and not any(entry.exists for entry in entries):
            raise UnidaError(
                f"None of the images in {place} exists (the first is {entries[0].file}). "
                "Give the folder that its paths start from with --root."
            )
    entries = [entry for each in listings for entry in each]
    names, files = [entry.name for entry in entries], [entry.file for entry in entries]
    return ImageList(names, list(files), [str(place.absolute()) for place in places], str(entries[0].base.absolute()))


def _pictures(given: list[Any], base: Path) -> ImageList:
    names = [str(each if _is_place(each) else position) for position, each in enumerate(given)]
    pictures = [base / each if _is_place(each) else each for each in given]
    return ImageList(names, pictures, base=str(base.absolute()) if all(map(_is_place, given)) else None)


def _embeddings(given: Any) -> np.ndarray:
    if hasattr(given, "detach"):  # a torch tensor, perhaps on a GPU or in bfloat16
        given = given.detach().float().cpu().numpy()
    try:
        embeddings = np.ascontiguousarray(given, dtype=np.float32)
    except (TypeError, ValueError):
        raise UnidaError("Give a folder, a list file, image paths, PIL images or an array of embeddings.") from None
    if embeddings.ndim != 2 or not embeddings.size:
        raise UnidaError(
            f"Embeddings must be an array of images x dimensions, not of shape {embeddings.shape}. "
            "Give pixels as PIL images."
        )
    if len(bad := np.flatnonzero(~np.isfinite(embeddings).all(axis=1))):
        raise UnidaError(f"These rows of the embeddings hold NaN or infinity: {some(bad)}. Remove them.")
    return embeddings
