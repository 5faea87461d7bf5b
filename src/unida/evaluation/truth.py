"""Matching a truth to predictions: image to image, and class name to class name."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from unida.data.classes import UNKNOWN, class_name, loosely
from unida.data.columns import AUTOMATIC, Columns
from unida.data.entries import Entry
from unida.data.listing import list_truth, named_by_folder
from unida.data.names import composed, portable
from unida.errors import UnidaError, some

Parts = tuple[str, ...]


@dataclass(frozen=True)
class Truth:
    rows: np.ndarray  # of the predictions that it covers
    classes: np.ndarray  # their true classes; a source class is spelt as the source spells it
    notes: list[str]


def read_truth(place: Path, paths: Sequence[str], classes: Sequence[str], columns: Columns = AUTOMATIC) -> Truth:
    """The truth in class folders, a list or a CSV, for the predicted images at `paths`."""
    entries = [entry for entry in list_truth(place, paths, columns) if entry.label]
    if not entries:
        raise UnidaError(
            f"{place} gives no labels. A truth is class folders, `path label` lines, or a CSV with a label column."
        )
    by_folder = named_by_folder(entries)
    if _shared(by_folder, classes) > _shared(entries, classes):
        entries = by_folder
    labels: dict[Parts, set[str]] = defaultdict(set)
    for entry in entries:
        labels[_parts(entry.name)].add(entry.label)
    if torn := ["/".join(parts) for parts, each in labels.items() if len(set(map(loosely, each))) > 1]:
        raise UnidaError(f"{place} gives two labels to: {some(torn)}. Keep one for each image.")
    predicted = [_parts(path) for path in paths]
    matches = _matches(predicted, list(labels))
    if not matches:
        raise UnidaError(
            f"No image of {place} (such as {entries[0].name}) is among the predictions (such as {paths[0]}). "
            "Give the truth of the same images."
        )
    counts = {
        "predicted images have no truth and are not scored": len(paths) - len(matches),
        "images of the truth have no prediction and are not scored": len(labels) - len(set(matches.values())),
        "images are matched to the truth by their file name alone": sum(
            min(len(parts), len(predicted[row])) == 1 < max(len(parts), len(predicted[row]))
            for row, parts in matches.items()
        ),
        "rows of the truth repeat an image and count once": len(entries) - len(labels),
    }
    truth = spelt_as_source([min(labels[parts]) for parts in matches.values()], classes)
    notes = [f"{count:,} {note}." for note, count in counts.items() if count]
    return Truth(np.array(list(matches)), truth.classes, notes + truth.notes)


def spelt_as_source(labels: Sequence[object], classes: Sequence[str]) -> Truth:
    """A truth of one label for each prediction. Names that differ only in case or spacing are the same class."""
    spellings = defaultdict(list)
    for name in classes:
        spellings[loosely(name)].append(name)
    names, renamed = {}, []
    for label in sorted(set(map(str, labels))):
        name = class_name(label)
        candidates = [name] if name in classes else spellings[loosely(name)]
        if len(candidates) > 1:
            raise UnidaError(f"The truth's class {label!r} could be any of {some(candidates)}. Spell it as one.")
        if candidates and candidates != [name]:
            renamed.append(f"{label!r} as {candidates[0]!r}")
        names[label] = candidates[0] if candidates else UNKNOWN if loosely(label) == UNKNOWN else name
    notes = [f"Read {some(renamed)}."] if renamed else []
    absent = set(classes) - set(names.values())
    plurals = [
        repr(name) for name in names.values() if name not in classes and absent & {f"{name}s", name.removesuffix("s")}
    ]
    if plurals:
        notes.append(f"Scored as new classes, though they look like source classes: {some(plurals)}.")
    if not set(names.values()) & set(classes):
        notes.append(f"No class of the truth ({some(names, 3)}) is a source class ({some(classes, 3)}).")
    return Truth(np.arange(len(labels)), np.array([names[str(label)] for label in labels], dtype=object), notes)


def _shared(entries: list[Entry], classes: Sequence[str]) -> int:
    return len(set(map(loosely, {entry.label for entry in entries})) & set(map(loosely, classes)))


def _parts(path: str) -> Parts:
    return PurePosixPath(composed(portable(path))).parts


def _matches(predicted: list[Parts], true: list[Parts]) -> dict[int, Parts]:
    """The two may start from different folders, so paths match where one is the end of the other."""
    exact, endings = set(true), defaultdict(list)
    for parts in true:
        for start in range(1, len(parts)):
            endings[parts[start:]].append(parts)
    taken, matches, claims = exact.intersection(predicted), {}, defaultdict(set)
    for row, parts in enumerate(predicted):
        near = [*endings.get(parts, ()), *(parts[start:] for start in range(1, len(parts)))]
        found = [parts] if parts in exact else [each for each in near if each in exact and each not in taken]
        for each in found:
            matches[row] = each
            claims[each].add(parts)
            if len(found) > 1 or len(claims[each]) > 1:
                rivals = found if len(found) > 1 else sorted(claims[each])
                raise UnidaError(
                    f"Cannot tell which image is meant: {some(('/'.join(rival) for rival in rivals), 3)}. "
                    "Write the truth's paths as the predictions have them."
                )
    return matches
