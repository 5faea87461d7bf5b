"""The few target labels that a user gives on purpose."""

import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from unida.data.classes import MAX_CLASSES, as_text, is_missing, match_class, ordered_classes
from unida.data.columns import AUTOMATIC, Columns
from unida.data.entries import HERE, Entry
from unida.data.listing import labels_in, list_labels
from unida.data.locating import by_content, respelt
from unida.data.names import composed, plain
from unida.data.objects import as_table
from unida.errors import UnidaError, some

log = logging.getLogger(__name__)


def read_user_labels(
    given: Any, names: Sequence[str], classes: Sequence[str], columns: Columns = AUTOMATIC, pictures: Any = None
) -> dict[int, str]:
    """Labels by the target image's position, from whatever a source may be, or a mapping from path to label.

    Labels are matched to classes by `match_class`. Rows without a label are passed over. With the target's
    `pictures`, a path that is not one of `names` but leads to a file is matched by that file's content.
    """
    origin, entries = _entries(given, classes, columns)
    if not (entries := [entry for entry in entries if entry.label]):
        raise UnidaError(f"{origin} labels no image. Give it the columns path and label, and fill some labels in.")
    positions = defaultdict(list)
    for position, name in enumerate(names):
        positions[plain(name)].append(position)
    written = [plain(entry.name) for entry in entries]
    folder = Path(given).parent if isinstance(given, str | os.PathLike) else HERE
    unsure = [entry for entry in entries if plain(entry.name) not in positions]
    others = {id(entry) for entry in by_content(unsure, folder, names, pictures)} if isinstance(pictures, list) else ()
    respelt([entry for entry in entries if id(entry) not in others], names, origin, all_paths=True)
    if strangers := [entry.name for entry in entries if plain(entry.name) not in positions]:
        message = (
            f"{len(strangers):,} labelled images are not in the target: {some(strangers, 3)}. "
            f"Write paths as predictions.csv does, such as {names[0]}."
        )
        if len(strangers) == len(entries):
            raise UnidaError(message)
        log.warning("%s Their labels are passed over.", message)
    if moved := [(old, each.name) for old, each in zip(written, entries, strict=True) if old != plain(each.name)]:
        log.info("%s: %s paths are matched to the target's, such as %s to %s.", origin, f"{len(moved):,}", *moved[0])
    entries = [entry for entry in entries if plain(entry.name) in positions]
    meant = _classes_meant([entry.label for entry in entries], classes)
    labels: dict[int, str] = {}
    for entry in entries:
        for position in positions[plain(entry.name)]:
            if labels.setdefault(position, name := meant[entry.label]) != name:
                raise UnidaError(f"{entry.name} is labelled both {labels[position]!r} and {name!r}. Keep one.")
    return labels


def _entries(given: Any, classes: Sequence[str], columns: Columns) -> tuple[str, list[Entry]]:
    if isinstance(given, str | os.PathLike):
        return str(given), list_labels(Path(given), columns, classes)
    if table := as_table(given):
        return table.origin, labels_in(table, HERE, columns, classes)
    pairs = [(str(path), as_text(label)) for path, label in given.items()]
    return "The mapping", [
        Entry(path, HERE, label) for path, label in pairs if label in classes or not is_missing(label)
    ]


def _classes_meant(labels: list[str], classes: Sequence[str]) -> dict[str, str]:
    if len(typed := dict.fromkeys(labels)) > MAX_CLASSES:
        ordered_classes(typed)  # refuses them
    known, meant, slips = dict.fromkeys(classes), {}, []
    for label in typed:
        name, near = (label, []) if label in known else match_class(label, known)
        if name is None:
            name = composed(label).strip()
            if len(twins := [each for each in near if match_class(label, [each]).name == each]) > 1:
                raise UnidaError(f"The label {label!r} could be any of {some(twins)}. Spell it as one.")
            slips += [f"{name!r} (or {each!r}?)" for each in near[:1] if each in classes]
            known[name] = None
        meant[label] = name
    if slips:
        log.warning("These labels become new classes, though they look like slips: %s.", some(slips))
    return meant
