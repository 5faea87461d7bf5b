"""Whatever a caller gives as a source or target, brought to one shape."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from unida.data.archives import File, entered
from unida.data.classes import class_name, is_missing
from unida.data.columns import AUTOMATIC, Columns
from unida.data.entries import HERE, Entry
from unida.data.listing import list_images, list_labelled, list_table, with_classes
from unida.data.objects import as_array, as_table, from_pixels
from unida.data.pictures import Picture, file_of
from unida.errors import UnidaError, some


@dataclass(frozen=True)
class ImageList:
    names: list[str]
    items: list[Picture] | np.ndarray  # pictures, or embeddings in rows
    places: Sequence[str] = ()  # the folders, lists and zip files that it was read from
    base: str | None = None  # the folder that its names start from, where they are files


def read_domains(
    source: Any, target: Any, root: Path | None = None, columns: Columns = AUTOMATIC
) -> tuple[ImageList, list[str], ImageList]:
    """The source (or None), its labels and the target. A folder inside the other domain's is left out of that."""
    if source is None or (isinstance(source, list | tuple) and not source):
        return ImageList([], []), [], read_target(target, root, columns)
    images, labels = read_source(source, root, columns, _folders(target))
    return images, labels, read_target(target, root, columns, _folders(source))


def read_target(
    given: Any, root: Path | None = None, columns: Columns = AUTOMATIC, without: Collection[File] = ()
) -> ImageList:
    """A folder, zip, table or image; a frame or dataset; image files, PIL images or pixels; or embeddings."""
    if _is_place(given):
        return _listed({Path(given): list_images(Path(given), root, columns, labelled=False, without=without)})
    if table := as_table(given):
        return _listed({table.origin: list_table(table, HERE, root, columns, labelled=False)})
    given = as_array(given)
    shape = getattr(given, "shape", None)
    if isinstance(given, Image.Image) or (shape and len(shape) == 3 and shape[2] in (3, 4)):
        given, shape = [given], None
    if shape is None or len(shape) not in (0, 2):
        given = list(given) if hasattr(given, "__iter__") else [given]
        if not given:
            raise UnidaError("No images were given.")
        if all(isinstance(each, Image.Image | bytes) or _is_place(each) or _is_pixels(each) for each in given):
            return _pictures(given, root or HERE)
    embeddings = _embeddings(given)
    return ImageList([str(row) for row in range(len(embeddings))], embeddings)


def read_source(
    given: Any, root: Path | None = None, columns: Columns = AUTOMATIC, without: Collection[File] = ()
) -> tuple[ImageList, list[str]]:
    """One or more places; a frame or dataset; or a pair (images or embeddings, labels). Returns its labels too."""
    given = [given] if _is_place(given) else given
    if table := as_table(given):
        entries = list_table(table, HERE, root, columns._replace(required=True), labelled=True)
        return _labelled({table.origin: with_classes(entries, table.origin, "Give it a column called label")})
    if isinstance(given, list | tuple) and given and all(map(_is_place, given)):
        return _labelled({Path(place): list_labelled(Path(place), root, columns, without) for place in given})
    if not isinstance(given, list | tuple) or len(given) != 2 or isinstance(given[1], Image.Image):
        raise UnidaError("A source needs labels. Give class folders, a list file, or a pair (images, labels).")
    images = read_target(given[0], root, columns)
    labels = np.asarray(given[1], dtype=object)
    if labels.shape != (len(images.names),):
        raise UnidaError(
            f"The source has {len(images.names):,} images but labels of shape {labels.shape}. Give one label each."
        )
    if missing := [row for row, label in enumerate(labels) if is_missing(label)]:
        raise UnidaError(f"These source images have no label: {some(missing)}. Label them or leave them out.")
    return images, [class_name(label) for label in labels]


def _is_place(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def _is_pixels(given: object) -> bool:
    return getattr(given, "ndim", 0) > 1


def _folders(given: Any) -> list[File]:
    places = given if isinstance(given, list | tuple) and len(given) < 100 else [given]  # more are images
    return [at for place in places if _is_place(place) and (at := entered(Path(place))).is_dir()]


def _labelled(listings: dict[Any, list[Entry]]) -> tuple[ImageList, list[str]]:
    labels = [entry.label for entries in listings.values() for entry in entries]
    return _listed(listings), list(map({label: class_name(label) for label in set(labels)}.__getitem__, labels))


def _listed(listings: dict[Any, list[Entry]]) -> ImageList:
    for place, entries in listings.items():
        if not entries:
            raise UnidaError("No images were given.")
        if not any(entry.exists for entry in entries):
            first, fix = str(entries[0].file), "Give the folder that its paths start from"
            if (name := entries[0].name).startswith(("http:", "https:", "s3:", "gs:", "/data/upload/")):
                first, fix = name, "Download them, and give their folder"
            raise UnidaError(f"None of the images in {place} exists (the first is {first}). {fix} with --root.")
    entries = [entry for each in listings.values() for entry in each]
    places = [file_of(entered(place)) or place for place in listings if isinstance(place, Path)]
    base = str(entries[0].base.absolute()) if entries[0].content is None else None
    names, pictures = [entry.name for entry in entries], [entry.picture for entry in entries]
    return ImageList(names, pictures, [str(place.absolute()) for place in places], base)


def _pictures(given: list[Any], base: Path) -> ImageList:
    def picture(each: Any) -> Picture:
        return (
            Entry(str(each), base, "").picture if _is_place(each) else from_pixels(each) if _is_pixels(each) else each
        )

    names = [str(each if _is_place(each) else position) for position, each in enumerate(given)]
    return ImageList(
        names, list(map(picture, given)), base=str(base.absolute()) if all(map(_is_place, given)) else None
    )


def _embeddings(given: Any) -> np.ndarray:
    try:
        embeddings = np.ascontiguousarray(given, dtype=np.float32)
    except (TypeError, ValueError):
        raise UnidaError("Give a folder, a table, a dataset, image paths, PIL images, pixels or embeddings.") from None
    if embeddings.ndim != 2 or not embeddings.size:
        raise UnidaError(f"Embeddings must be an array of images x dimensions, not of shape {embeddings.shape}.")
    if len(bad := np.flatnonzero(~np.isfinite(embeddings).all(axis=1))):
        raise UnidaError(f"These rows of the embeddings hold NaN or infinity: {some(bad)}. Remove them.")
    return embeddings
