"""The papers' studies of class counts: openness, unknown classes and source-private classes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from unida.benchmark.suite import Dataset
from unida.benchmark.tasks import Point, Side, Task
from unida.data.classes import ordered_classes
from unida.errors import UnidaError

KNOWN_SHARES = (40 / 65, 25 / 65, 10 / 65, 5 / 65)  # ROS's, of Office-Home's 65 classes


def openness_tasks(dataset: Dataset, counts: Sequence[int] = ()) -> Iterator[Task]:
    """The target has every class, and the source `count` of them in a row, chosen in up to three ways (ROS)."""
    for pair in dataset.pairs:
        source, target = (dataset.domains[name] for name in pair)
        common = ordered_classes(set(source.classes) & set(target.classes))
        usual = sorted({max(2, round(share * len(common))) for share in KNOWN_SHARES}, reverse=True)
        for count in _within(counts or usual, 1, len(common) - 1, "known"):
            point = Point("openness", "openness: 1 - source classes / target classes", 1 - count / len(target.classes))
            for start in _starts(count, len(common)):
                known = source.keeping(common[start : start + count])
                yield Task(dataset.name, f"{count} known classes", known, target, "hos", point=point)


def unknown_class_tasks(dataset: Dataset, counts: Sequence[int] = ()) -> Iterator[Task]:
    """Each task with more and more of the target domain's classes that its source lacks (DANCE, Fig. 6)."""
    for task in dataset.tasks():
        for count, target in _growing(task.target, task.source, dataset, counts, 1, "unknown"):
            yield _placed(replace(task, target=target), "unknown classes", count)


def source_private_tasks(dataset: Dataset, counts: Sequence[int] = ()) -> Iterator[Task]:
    """Each task with more and more of the source domain's classes that its target lacks (DANCE, Fig. 6)."""
    for task in dataset.tasks():
        for count, source in _growing(task.source, task.target, dataset, counts, 0, "source-private"):
            yield _placed(replace(task, source=source), "source-private classes", count)


def _starts(count: int, classes: int) -> list[int]:
    """On Office-Home, these are ROS's choices."""
    last = classes - count
    return sorted({0, count if count < last else round(0.6 * last), min(2 * count, last)})


def _growing(
    side: Side, other: Side, dataset: Dataset, counts: Sequence[int], least: int, kind: str
) -> Iterator[tuple[int, Side]]:
    """The split's own private classes come first."""
    domain, own, opposite = dataset.domains[side.domain], set(side.classes), set(other.classes)
    private = sorted(ordered_classes(set(domain.classes) - opposite), key=lambda name: name not in own)
    if private:
        usual = np.unique(np.linspace(least, len(private), 5).round().astype(int)).tolist()
        for count in _within(counts or usual, 0, len(private), kind):
            yield count, domain.keeping([*own & opposite, *private[:count]])


def _placed(task: Task, axis: str, count: int) -> Task:
    point = Point(f"{task.shift}, {axis}", axis, count)
    return replace(task, shift=f"{task.shift}, {count} {axis}", official=False, point=point)


def _within(counts: Sequence[int], least: int, most: int, kind: str) -> Sequence[int]:
    if outside := [count for count in counts if not least <= count <= most]:
        raise UnidaError(f"There can be {least} to {most} {kind} classes here, not {outside[0]}. Change --counts.")
    return counts
