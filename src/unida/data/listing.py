"""Listing the images, and their labels, in a folder, a zip file, a list, a table or an annotation file."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from unida.data import formats
from unida.data.annotations import read_annotations
from unida.data.archives import File, entered
from unida.data.boxes import FRACTIONS, placed
from unida.data.classes import is_missing
from unida.data.columns import AUTOMATIC, Columns, entries_of
from unida.data.entries import HERE, Entry
from unida.data.folders import empty_folders, files_in, folder_labels, kinds
from unida.data.formats.base import Table
from unida.data.images import SUFFIXES, is_image
from unida.data.locating import located, respelt
from unida.data.names import portable
from unida.errors import UnidaError, some

log = logging.getLogger(__name__)


def list_images(
    place: Path,
    root: Path | None = None,
    columns: Columns = AUTOMATIC,
    *,
    labelled: bool = True,
    without: Collection[File] = (),
) -> list[Entry]:
    """All images of a place, but for those in the folders `without`."""
    at = _existing(place)
    if at.is_dir():
        entries = _in_folder(at, columns, labelled, without)
    elif is_image(at):
        entries = [Entry(str(place), HERE, "") if isinstance(at, Path) else Entry(at.name, at.parent, "")]
    else:
        entries = list_table(formats.read(at), at.parent, root, columns, labelled)
    if not entries:
        raise UnidaError(f"There are no images in {place}. Check the path.")
    return entries


def list_table(table: Table, folder: File, root: Path | None, columns: Columns, labelled: bool) -> list[Entry]:
    return placed(located(_rows(table, columns, labelled), table.origin, folder, root))


def list_labelled(
    place: Path, root: Path | None = None, columns: Columns = AUTOMATIC, without: Collection[File] = ()
) -> list[Entry]:
    """A source: every image has a class."""
    entries = list_images(place, root, columns._replace(required=True), without=without)
    if not (at := _existing(place)).is_dir():
        return with_classes(entries, place, "Give each a label, in a column called label")
    tables = [name for name in files_in(at, depth=0) if name.lower().endswith((".csv", ".tsv", *formats.READERS))]
    fix = "Put each in a folder named for its class" + (
        f", or give {at / tables[0]} if it has labels" if tables else ""
    )
    if any(entry.label == entry.name.rpartition("/")[0] != "" for entry in entries):  # class folders
        if loose := [entry.name for entry in entries if not entry.label and "/" not in entry.name]:
            raise UnidaError(f"{place} has images with no class: {some(loose, 3)}. {fix}.")
        if empty := empty_folders(at, [entry.name for entry in entries], without):
            log.warning("%s has folders with no images, which are not classes: %s.", place, some(empty))
    return with_classes(entries, place, fix)


def with_classes(entries: list[Entry], origin: object, fix: str) -> list[Entry]:
    """Those that have a label, under their folders' names if the labels only number the folders."""
    unlabelled = [entry.name for entry in entries if not entry.label]
    if len(unlabelled) == len(entries):
        raise UnidaError(f"{origin} has images with no class: {some(unlabelled, 3)}. {fix}.")
    if unlabelled:
        log.warning(
            "%s: %s images have no class and are left out: %s.", origin, f"{len(unlabelled):,}", some(unlabelled, 3)
        )
        entries = [entry for entry in entries if entry.label]
    by_folder = named_by_folder(entries)
    if by_folder is entries or len({each.label for each in by_folder}) != len({each.label for each in entries}):
        return entries
    if any(new.label != old.label for new, old in zip(by_folder, entries, strict=True)):
        log.info("%s: its integer labels match the folders, whose names are the classes.", origin)
    return by_folder


def list_truth(place: Path, names: Sequence[str], columns: Columns = AUTOMATIC) -> list[Entry]:
    """Labels for the images with these names. Ids, uploads and boxes that were drawn again take those names."""
    entries = list_labels(place, columns._replace(required=True))
    return respelt(entries, names, str(place), all_paths=False)


def list_labels(place: Path, columns: Columns, classes: Collection[str] = ()) -> list[Entry]:
    """What a place says of images that need not be at hand. A label among `classes` is never taken for missing."""
    if (at := _existing(place)).is_dir() or is_image(at):
        return list_images(place, None, columns)
    return labels_in(formats.read(at), at.parent, columns, classes)


def labels_in(table: Table, folder: File, columns: Columns, classes: Collection[str]) -> list[Entry]:
    if "unknown_score" in table.columns:
        log.warning("%s holds predictions, and every row counts as your word. Keep those you checked.", table.origin)
    entries = _rows(table, columns, True, classes)
    if any(entry.drawn and entry.drawn[1] for entry in entries):
        located(entries, table.origin, folder, None)
        if lost := [each.name for each in entries if each.drawn and each.drawn[1] == FRACTIONS and not each.exists]:
            raise UnidaError(f"{table.origin} gives boxes in fractions of {lost[0]}. Put it beside the photos.")
    return placed(entries)


def named_by_folder(entries: list[Entry]) -> list[Entry]:
    """Replace integer labels by the images' folder names, if the folder always tells the label."""
    if not all(label.removeprefix("-").isdecimal() for label in {entry.label for entry in entries}):
        return entries
    folders = [portable(entry.name).rpartition("/")[0].rpartition("/")[2] for entry in entries]
    pairs = set(zip(folders, (entry.label for entry in entries), strict=True))
    if {"", "."} & set(folders) or len(pairs) != len(set(folders)):
        return entries
    return [Entry(e.name, e.base, folder, e.content, None, e.coco) for folder, e in zip(folders, entries, strict=True)]


def _existing(place: Path) -> File:
    if not (at := entered(place)).exists():
        raise UnidaError(f"{place} does not exist. Give a folder of images, a list file or a CSV.")
    return at.parent if at.suffix.lower() in (".yaml", ".yml") and at.is_file() else at  # YOLO's stands for its folder


def _rows(table: Table, columns: Columns, labelled: bool, classes: Collection[str] = ()) -> list[Entry]:
    return _cleared(list(entries_of(table, columns, labelled).values()), classes)


def _cleared(entries: list[Entry], classes: Collection[str] = ()) -> list[Entry]:
    """Without what programs write for a missing label."""
    if missing := {label for label in {each.label for each in entries} if label and is_missing(label)} - set(classes):
        return [replace(entry, label="") if entry.label in missing else entry for entry in entries]
    return entries


def _in_folder(folder: File, columns: Columns, labelled: bool, without: Collection[File]) -> list[Entry]:
    images, others = list[str](), list[str]()
    for name in files_in(folder, without):
        (images if name.lower().endswith(SUFFIXES) or is_image(folder / name) else others).append(name)
    labels, splits = folder_labels(images) if labelled else ([""] * len(images), [])
    annotated, used = read_annotations(folder, images, others, columns, labelled, guess=len(set(labels) - {""}) < 2)
    others = [name for name in others if name not in used]
    if others and not images and not annotated:
        raise UnidaError(
            f"There are no images in {folder}, only other files ({kinds(others)}). Convert or unpack them."
        )
    if others:
        log.warning(
            "%s: passed over %s files that are not readable images (%s).", folder, f"{len(others):,}", kinds(others)
        )
    if any(entry.drawn for entry in annotated) or not images:
        if images:
            photos = len({entry.name for entry in annotated})
            log.info(
                "%s: reading %s boxes in %s of its %s photos.",
                folder,
                *(f"{n:,}" for n in (len(annotated), photos, len(images))),
            )
        return placed(_cleared(annotated))
    if any(entry.label for entry in annotated):
        log.info("%s: the labels are read from %s.", folder, some(sorted(used), 3))
        said = {entry.name for entry in annotated}
        entries = _cleared(annotated) + [Entry(name, folder, "") for name in images if name not in said]
        return sorted(entries, key=lambda entry: entry.name.split("/"))
    if splits:
        log.warning("%s: the classes below %s are pooled.", folder, some(splits))
    return [Entry(name, folder, label) for name, label in zip(images, labels, strict=True)]
