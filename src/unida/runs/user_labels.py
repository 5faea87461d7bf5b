"""The user's labels on their way into a run: several files in turn, and then from paths to content."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from unida.data.classes import UNKNOWN
from unida.data.columns import Columns
from unida.data.user_labels import read_user_labels
from unida.errors import some
from unida.model.domain import Domain

log = logging.getLogger(__name__)


def read_in_turn(
    given: Sequence[Any],
    names: Sequence[str],
    classes: Sequence[str],
    former: Mapping[str, str],
    columns: Columns,
    pictures: Any,
) -> dict[int, str]:
    """Labels by position, oldest first. A later file wins, and a `former` class name is read as what it became."""
    labels: dict[int, str] = {}
    for each in given:
        known = [name for name in dict.fromkeys([*classes, *labels.values(), *former]) if name != UNKNOWN]
        read = read_user_labels(each, names, known, columns, pictures)
        if old := sorted(former.keys() & read.values()):
            log.warning("These labels name former classes: %s.", some(f"{name} is now {former[name]}" for name in old))
        read = {row: former.get(name, name) for row, name in read.items()}
        say_replaced({names[row]: (labels[row], name) for row, name in read.items() if row in labels})
        labels = {row: name for row, name in labels.items() if row not in read} | read
    return labels


def by_digest(labels: Mapping[int, str], names: Sequence[str], target: Domain) -> dict[str, str]:
    """The labels of readable images. Copies of an image share its last label."""
    digests, keyed = dict(zip(target.names, target.digests, strict=True)) if labels else {}, dict[str, str]()
    clashes = {}
    for row, name in labels.items():
        if digest := digests.get(names[row]):
            clashes[names[row]] = keyed.pop(digest, name), name
            keyed[digest] = name
    say_replaced(clashes)
    return keyed


def say_replaced(labels: Mapping[str, tuple[str, str]]) -> None:
    """Of each path's earlier and later label, where they differ."""
    if changed := [f"{path} ({old} is now {new})" for path, (old, new) in labels.items() if old != new]:
        log.warning("Later labels replace earlier ones: %s.", some(changed))
