"""The annotation files that a dataset's folder holds beside its images."""

import logging
import posixpath
import re
from collections.abc import Iterator

from unida.data import formats
from unida.data.archives import File
from unida.data.columns import Columns, entries_of
from unida.data.entries import Entry
from unida.data.formats import voc, yolo
from unida.data.formats.base import Table, read_bytes
from unida.data.names import Names
from unida.errors import some

log = logging.getLogger(__name__)

_TABLES = re.compile(r"metadata\.(csv|jsonl|parquet)|_classes\.csv|_annotations\.csv")  # Hugging Face's, Roboflow's
_COCO = re.compile(r"(instances.*|.*coco.*|.*annotations?|labels|result|train|val|valid|test)\.json")


def read_annotations(
    folder: File, images: list[str], others: list[str], columns: Columns, labelled: bool, guess: bool
) -> tuple[list[Entry], set[str]]:
    """What the folder's own files say of its images, and which files those are."""
    entries, used, absent, names = [], set(), [], Names(images if others else ())
    for files, table in _tables(folder, images, others):
        used |= set(files)
        for entry in entries_of(table, columns, labelled, guess).values():
            if entry.content is not None:
                entry.name = posixpath.join(files[0], entry.name)
            elif found := names.find(entry.name, table.origin, posixpath.dirname(files[0])):
                entry.name = found
            else:
                absent.append(entry.name)
                continue
            entry.base = folder
            entries.append(entry)
    if absent:
        log.warning("%s: annotated images that are not there are left out: %s.", folder, some(dict.fromkeys(absent), 3))
    return entries, used


def _tables(folder: File, images: list[str], others: list[str]) -> Iterator[tuple[list[str], Table]]:
    """Of the first format that the folder has: an export may hold the same boxes in several."""
    for find in (_named, _xml, _yolo) if others else ():
        if tables := list(find(folder, images, others)):
            yield from tables
            return


def _named(folder: File, images: list[str], others: list[str]) -> Iterator[tuple[list[str], Table]]:
    for name in others:
        base = posixpath.basename(name).lower()
        shard = not images and base.endswith(".parquet")
        if shard or _TABLES.fullmatch(base) or (_COCO.fullmatch(base) and b'"file_name"' in read_bytes(folder / name)):
            yield [name], formats.read(folder / name)


def _xml(folder: File, images: list[str], others: list[str]) -> Iterator[tuple[list[str], Table]]:
    stems = {posixpath.splitext(image)[0]: image for image in images}
    for name in others:
        if name.lower().endswith(".xml") and re.search(rb"<(bndbox|annotations)>", read_bytes(folder / name)):
            root, stem = formats.read_xml(folder / name), name[:-4]
            twins = (re.sub(r"(?i)\b(annotations|labels)/", each, stem) for each in ("JPEGImages/", "images/", "data/"))
            photo = next((stems[each] for each in (stem, *twins) if each in stems), None)
            yield (
                [name],
                voc.read(folder / name, root, photo) if root.tag == "annotation" else formats.read(folder / name),
            )


def _yolo(folder: File, images: list[str], others: list[str]) -> Iterator[tuple[list[str], Table]]:
    files = yolo.label_files(images, set(others))
    if files and (table := yolo.read(folder, files)):
        yield ["", *files.values(), *yolo.NAME_FILES], table
