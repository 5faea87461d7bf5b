"""A new run from an old one. Nothing of the old one is read again but what it holds itself."""

import logging
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from unida.data.classes import UNKNOWN, class_name, match_class
from unida.data.columns import Columns
from unida.data.images import Unreadable, digest
from unida.data.inputs import ImageList
from unida.errors import UnidaError, some
from unida.features.embed import Embedded
from unida.features.hardware import Hardware
from unida.methods import DEFAULT
from unida.model.domain import Domain
from unida.runs import record
from unida.runs.data import RunData, relabelled
from unida.runs.fitting import finish, spelt_as
from unida.runs.result import Result
from unida.runs.user_labels import by_digest, read_in_turn, say_replaced

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Changes:
    """They are made in this order."""

    edits: Sequence[Mapping[str, Any]]  # from the run's journal
    rename: Mapping[str, str]
    drop: Sequence[str]
    descriptions: Mapping[str, str]
    sources: Sequence[tuple[ImageList, list[str]]]
    targets: Sequence[ImageList]
    labels: Sequence[Any]  # files or mappings


def update(old: Result, changes: Changes, hardware: Hardware, columns: Columns) -> Result:
    if old.model.method != DEFAULT:
        raise UnidaError(f"Only {DEFAULT} can be updated. For {old.model.method}, adapt again with --labels.")
    if not any(vars(changes).values()):
        raise UnidaError(
            "There is nothing to update. Give --labels, --target, --source, --classes, --rename or --drop."
        )
    started, data = time.perf_counter(), old.data.edited(changes.edits)
    data = data.with_names(_new_names(data, changes))
    data = _with_classes(data, changes.descriptions)
    for images, labels in changes.sources:
        data = _with_source(data, Domain.of(images, _embedded(images, old, hardware), labels))
    everything, contested = data.target, set[str]()  # every name that a label may use, and those that it may not
    for images in changes.targets:
        new, clashes = _named_apart(Domain.of(images, _embedded(images, old, hardware)), data.target)
        data, contested = replace(data, target=_without(data.target, new) + new), contested | clashes
        everything += new
    labels_read = read_in_turn(
        changes.labels, everything.names, data.all_classes, data.former, columns, everything.pictures
    )
    if unclear := sorted(contested.intersection(everything.names[row] for row in labels_read)):
        raise UnidaError(
            f"These labelled paths name both an old image and a new one: {some(unclear, 3)}. "
            "Give the labels in an update of their own, with paths as that run's predictions.csv has them."
        )
    given = by_digest(labels_read, everything.names, everything)
    paths = dict(zip(everything.digests, everything.names, strict=True))
    say_replaced({paths[each]: (data.labels[each], name) for each, name in given.items() if each in data.labels})
    if old.model.cut is not None:
        log.warning("The model has changed, so it has lost its acceptance cut. Check a new sample to set one.")
    known = {key: value for key, value in old.record.items() if key != "acceptance"}
    known.update(record.of_machine(old.model.spec, hardware), warnings=[])
    new_run = finish(old.model, data.with_labels(given), known, started)
    new_run.record["changes"] = _what_changed(old, new_run)
    return new_run


def _new_names(data: RunData, changes: Changes) -> dict[str, str]:
    names = {}
    for typed, new in [*changes.rename.items(), *((name, UNKNOWN) for name in changes.drop)]:
        name, near = match_class(str(typed), data.all_classes)
        if name is None or name == UNKNOWN:
            raise UnidaError(f"The run has no class {typed!r}. Choose from: {some(near or data.all_classes, 10)}.")
        if name in names or not str(new).strip():
            raise UnidaError(f"Give {name!r} one new name, or drop it.")
        names[name] = match_class(str(new), set(data.all_classes) - {name}).name or class_name(new)
    return names


def _with_classes(data: RunData, descriptions: Mapping[str, str]) -> RunData:
    """Naming a former class brings it back."""
    given = spelt_as(descriptions, data.all_classes)
    given = {name: text or data.descriptions.get(name, "") for name, text in given.items()}
    if back := [name for name in data.former if name in given]:
        log.warning("--classes brings back classes that were renamed or dropped: %s.", some(back))
    former = {old: new for old, new in data.former.items() if old not in given}
    return replace(data, descriptions={**data.descriptions, **given}, former=former)


def _with_source(data: RunData, new: Domain) -> RunData:
    """An image that the source has already takes its new label."""
    spelt = {name: match_class(name, [*data.all_classes, *data.former]).name or name for name in set(new.labels)}
    if old := sorted(data.former.keys() & spelt.values()):
        fates = (f"{name} is now {data.former[name]}".replace(f"now {UNKNOWN}", "left out") for name in old)
        log.warning("The source has former classes: %s. To bring one back, name it in --classes.", some(fates))
    new = relabelled(new, {name: data.former.get(known, known) for name, known in spelt.items()})
    again = set(new.digests)
    kept = [row for row, each in enumerate(data.source.digests) if each not in again]
    return replace(data, source=data.source.take(kept) + new)


def _embedded(images: ImageList, old: Result, hardware: Hardware) -> Embedded:
    """Only the pictures that the run has no features for go through the backbone."""
    if isinstance(images.items, np.ndarray):
        return old.model.embed(images.items, hardware)
    old.model.check_form(images.items)
    held = {each: (side, row) for side in (old.data.source, old.data.target) for row, each in enumerate(side.digests)}
    count = len(images.names)
    found, fresh = Embedded(np.zeros((count, old.model.dim), np.float32), [b""] * count, {}, set()), []
    for row, picture in enumerate(images.items):
        with suppress(Unreadable):
            found.digests[row] = digest(picture)
        side, old_row = held.get(found.digests[row].hex(), (None, 0))
        if side is None:
            fresh.append(row)
        else:
            found.features[row] = side.features[old_row]
            found.blank.update([row] if side.blank[old_row] else [])
    if fresh:
        new = old.model.embed([images.items[row] for row in fresh], hardware)
        found.features[fresh, : new.features.shape[1]] = new.features  # there are no columns if none can be read
        found.unreadable.update({fresh[row]: reason for row, reason in new.unreadable.items()})
        found.blank.update(fresh[row] for row in new.blank)
    return found


def _named_apart(new: Domain, old: Domain) -> tuple[Domain, set[str]]:
    """Put its folder before a name that another image has already. Returns those names too."""
    if not new.base:  # the names are positions, which go on counting
        return replace(new, names=[str(len(old) + row) for row in range(len(new))]), set()
    taken, names = dict(zip(old.names, old.digests, strict=True)), []
    for name, each in zip(new.names, new.digests, strict=True):
        while taken.get(name, each) != each:
            name = f"{Path(new.base).name or 'new'}/{name}"
        names.append(name)
    return replace(new, names=names), {name for name, later in zip(new.names, names, strict=True) if name != later}


def _without(old: Domain, new: Domain) -> Domain:
    """The old images but those that are given again, under the same name or as the same file."""

    def keys(domain: Domain) -> list[tuple[Any, Any]]:
        places = map(str, domain.pictures) if domain.pictures else domain.names
        return [((d, name), (d, place)) for d, name, place in zip(domain.digests, domain.names, places, strict=True)]

    again = {key for pair in keys(new) for key in pair}
    return old.take([row for row, pair in enumerate(keys(old)) if again.isdisjoint(pair)])


def _what_changed(old: Result, new: Result) -> list[str]:
    before, after = old.data, new.data
    fates = {name: after.former[name] for name in before.all_classes if name in after.former}
    labels = {each: fates.get(name, name) for each, name in before.labels.items()}
    listed = {
        "Renamed or merged": [f"{name} to {fate}" for name, fate in fates.items() if fate != UNKNOWN],
        "Dropped": [name for name, fate in fates.items() if fate == UNKNOWN],
        "New classes": [name for name in after.all_classes if name not in {*before.all_classes, *fates.values()}],
    }
    counted = {
        "New source images": len(set(after.source.digests) - set(before.source.digests)),
        "New target images": len(after.target) - len(before.target),
        "New or changed labels": sum(labels.get(each) != name for each, name in after.labels.items()),
    }
    earlier = dict(zip(before.target.digests, old.predictions.label, strict=True))
    pairs = [
        (earlier[each], name)
        for each, name in zip(after.target.digests, new.predictions.label, strict=True)
        if each in earlier
    ]
    moves = Counter((was, now) for was, now in pairs if now != fates.get(was, was))
    most = some((f"{count:,} from {was} to {now}" for (was, now), count in moves.most_common(3)), 3)
    return [
        *(f"{what}: {some(names, 10)}." for what, names in listed.items() if names),
        *(f"{what}: {count:,}." for what, count in counted.items() if count),
        f"{moves.total():,} of the {len(pairs):,} earlier images changed label"
        + (f", such as {most}." if most else "."),
    ]
