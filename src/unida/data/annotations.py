"""The annotation files that a dataset's folder holds beside its images."""

import logging
import posixpath
import re
from collections.abc import Callable, Iterator
from functools import partial

from unida.data import formats
from unida.data.archives import File
from unida.data.columns import Columns, entries_of
from unida.data.entries import Entry
from unida.data.formats import yolo
from unida.data.formats.base import Table, read_bytes
from unida.data.names import Names
from unida.errors import UnidaError, some

log = logging.getLogger(__name__)

Found = Iterator[tuple[list[str], Callable[[], Table]]]  # the files of each table, and how to read it

_TABLES = re.compile(r"metadata\.(csv|jsonl|parquet)|_classes\.csv|_annotations\.csv")  # Hugging Face's, Roboflow's
_VOC_FOLDERS = ("JPEGImages/", "images/", "data/")
_COCO = re.compile(r"(instances.*|.*coco.*|.*annotations?|labels|result|train|val|valid|test)\.json")


def read_annotations(
    folder: File, images: list[str], others: list[str], columns: Columns, labelled: bool, guess: bool
) -> tuple[list[Entry], set[str]]:
    """What the folder's own files say of its images, and which files those are."""
    entries, used, absent, names = [], set(), [], Names(images if others else ())
    for files, read in _tables(folder, images, others):
        try:
            rows = entries_of(table := read(), columns, labelled, guess)
        except UnidaError as error:
            if (labelled and guess) or not posixpath.basename(files[0]).lower().startswith("metadata."):
                raise
            log.warning("%s The folder is read without it.", error)  # anyone's file may have that name
            continue
        used |= set(files)
        for entry in rows.values():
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


def _tables(folder: File, images: list[str], others: list[str]) -> Found:
    """Of the first format that the folder has: an export may hold the same boxes in several."""
    for find in (_named, _xml, _yolo) if others else ():
        if tables := list(find(folder, images, others)):
            yield from tables
            return


def _named(folder: File, images: list[str], others: list[str]) -> Found:
    for name in others:
        base = posixpath.basename(name).lower()
        shard = not images and base.endswith(".parquet")
        if shard or _TABLES.fullmatch(base) or (_COCO.fullmatch(base) and b'"file_name"' in read_bytes(folder / name)):
            yield [name], partial(formats.read, folder / name)


def _xml(folder: File, images: list[str], others: list[str]) -> Found:
    stems = {posixpath.splitext(image)[0]: image for image in images}
    for name in others:
        if name.lower().endswith(".xml") and re.search(rb"<bndbox>|<annotations>", read_bytes(folder / name)):
            twins = (re.sub(r"(?i)\b(annotations|labels)/", each, name[:-4]) for each in _VOC_FOLDERS)
            photo = next((stems[each] for each in (name[:-4], *twins) if each in stems), None)
            yield [name], partial(formats.read_xml, folder / name, photo)


def _yolo(folder: File, images: list[str], others: list[str]) -> Found:
    files = yolo.label_files(images, set(others))
    if yolo.recognises(folder, files):
        yield ["", *files.values(), *yolo.NAME_FILES], partial(yolo.read, folder, files)
