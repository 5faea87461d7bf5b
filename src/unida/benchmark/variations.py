"""Tasks that a suite does not list, drawn from its images: other splits and pairs, and awkward data."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from unida.benchmark.suite import Dataset
from unida.benchmark.tasks import Side, Task

UNKNOWN_SHARES = (0, 10, 30, 50, 70, 90)  # per cent
TARGET_SIZES = (1, 3, 10, 50)


def unlisted_tasks(dataset: Dataset) -> Iterator[Task]:
    """Every ordered pair of domains, each with its own random split for each of the four shifts."""
    random = np.random.default_rng(0)
    for source, target in permutations(dataset.domains.values(), 2):
        common = random.permutation(sorted(set(source.classes) & set(target.classes))).tolist()
        count = max(2, round(len(common) * random.uniform(0.3, 0.6)))
        shared, rest = common[:count], common[count:]
        gone = rest[::2] + _some_of(set(source.classes) - set(common), random)
        new = rest[1::2] + _some_of(set(target.classes) - set(common), random)
        splits = {
            "open-partial": (shared + gone, shared + new),
            "open": (shared, shared + rest + new),
            "partial": (shared + rest + gone, shared),
            "closed": (shared + rest[::2], shared + rest[::2]),
        }
        for shift, (kept_source, kept_target) in splits.items():
            yield Task(dataset.name, shift, source.keeping(kept_source), target.keeping(kept_target))


def stress_tasks(dataset: Dataset) -> Iterator[Task]:
    """Awkward versions of each listed task that has both unknown and missing classes."""
    random = np.random.default_rng(0)
    for task in dataset.tasks():
        source, target = task.source, task.target
        shared = random.permutation(sorted(set(source.classes) & set(target.classes))).tolist()
        new = sorted(set(target.classes) - set(shared))
        if not new or not 2 <= len(shared) < len(source.classes):
            continue
        spare = _spare_images(source)
        cases = {
            "2 classes": (source.keeping(shared[:2]), target.keeping(shared[:2] + new[:2])),
            "2 classes, no unknowns": (source.keeping(shared[:2]), target.keeping(shared[:2])),
            "5 source images a class": (_capped(source, [5] * len(source.classes), random), target),
            "1 source image a class": (_capped(source, [1] * len(source.classes), random), target),
            "a fifth of the source mislabelled": (_mislabelled(source, random), target),
            "with source images": (source, _joined(target, source[random.permutation(len(source))[: len(target)]])),
            "with others in the source's style": (source[~spare], _joined(target, source[spare])),
            "with 60 copies": (source, _joined(target, target[random.integers(len(target), size=1).repeat(60)])),
            "imbalanced 20 to 1": (_imbalanced(source, random), _imbalanced(target, random)),
            "single-class target": (source, target.keeping(shared[:1])),
        }
        for size in TARGET_SIZES:
            cases[f"{size}-image target"] = source, target[random.permutation(len(target))[:size]]
        for share in UNKNOWN_SHARES:
            cases[f"{share}% unknown"] = source, _with_unknown_share(target, shared, share / 100, random)
        for name, sides in cases.items():
            yield Task(dataset.name, name, *sides)


def generated_task(classes: int = 1000, per_class: int = 10, dim: int = 256) -> Task:
    """Gaussian classes. The target lacks a fifth of them, has as many new ones, and is shifted and distorted."""
    random, private = np.random.default_rng(0), classes // 5
    centres = random.normal(size=(classes + private, dim))
    moved = centres + 0.5 * random.normal(size=centres.shape) + 0.7 * random.normal(size=dim)

    def side(domain: str, means: np.ndarray, kept: np.ndarray) -> Side:
        labels = kept.repeat(per_class)
        return Side.whole(domain, (means[labels] + random.normal(size=(len(labels), dim))).astype(np.float32), labels)

    source, target = side("a", centres, np.arange(classes)), side("b", moved, np.arange(classes) + private)
    return Task("generated", f"{classes:,} classes", source, target)


def _spare_images(side: Side) -> np.ndarray:
    """Every third image of each class, but never its first."""
    spare = np.zeros(len(side), bool)
    for name in side.classes:
        spare[np.flatnonzero(side.labels == name)[1::3]] = True
    return spare


def _joined(side: Side, more: Side) -> Side:
    return Side.whole(side.domain, np.concatenate([side.items, more.items]), np.concatenate([side.labels, more.labels]))


def _mislabelled(side: Side, random: np.random.Generator) -> Side:
    """Some images take the label of another class. A class keeps its first, so that none is lost."""
    _, first, numbers = np.unique(side.labels, return_index=True, return_inverse=True)
    rows = random.permutation(np.setdiff1d(np.arange(len(side)), first))[: len(side) // 5]
    numbers[rows] += random.integers(1, len(first), len(rows))
    return Side.whole(side.domain, side.items, np.array(side.classes)[numbers % len(first)])


def _some_of(classes: set[str], random: np.random.Generator) -> list[str]:
    return random.permutation(sorted(classes))[: random.integers(2, 8)].tolist()


def _capped(side: Side, caps: list[int], random: np.random.Generator) -> Side:
    rows = (np.flatnonzero(side.labels == name) for name in side.classes)
    return side[np.concatenate([random.permutation(each)[:cap] for each, cap in zip(rows, caps, strict=True)])]


def _imbalanced(side: Side, random: np.random.Generator) -> Side:
    """Class sizes fall geometrically to a twentieth of the largest. Larger classes stay the larger ones."""
    sizes = np.unique(side.labels, return_counts=True)[1]
    caps = np.geomspace(sizes.max() / 20, sizes.max(), len(sizes))[sizes.argsort().argsort()]
    return _capped(side, np.maximum(1, caps.round()).astype(int).tolist(), random)


def _with_unknown_share(target: Side, shared: list[str], share: float, random: np.random.Generator) -> Side:
    is_known = np.isin(target.labels, shared)
    known, unknown = (random.permutation(np.flatnonzero(each)) for each in (is_known, ~is_known))
    total = min(len(known) / (1 - share), len(unknown) / share if share else np.inf)
    return target[np.concatenate([known[: round(total * (1 - share))], unknown[: round(total * share)]])]
