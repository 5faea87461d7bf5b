"""Random tasks with known answers, drawn from the embeddings that embed.py keeps."""

from functools import cache, reduce
from itertools import product
from operator import add
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unida.features.spec import specify
from unida.features.text import vocabulary

# Datasets that share pictures or subject are one family, and are left out together.
FAMILIES = {
    "office": ("office31", "caltech10"),
    "pacs": ("pacs",),
    "land": ("aerial", "landuse"),
    "food": ("grocery", "fruit"),
    "clothing": ("clothing",),
    "cats": ("cats",),
    "sketches": ("sketches",),
    "hands": ("hands",),
    "digits": ("digits",),
    "blood": ("blood",),
}
GENERATED = "generated"
OTHER_EMBEDDINGS = {"resnet": 0.09, "last": 0.08, "mid": 0.04}  # and how often each is drawn
MOST_TARGET = 600


class Domain(NamedTuple):
    features: np.ndarray
    labels: np.ndarray

    def take(self, rows):
        return Domain(self.features[rows], self.labels[rows])

    def keeping(self, classes):
        return self.take(np.isin(self.labels, classes))

    def __add__(self, other):
        return Domain(*map(np.concatenate, zip(self, other, strict=True)))


class Task(NamedTuple):
    classes: list
    source: Domain
    target: Domain
    names: np.ndarray | None

    def numbers(self, labels):
        """-1 for a class that the source lacks."""
        index = {name: number for number, name in enumerate(self.classes)}
        return np.array([index.get(label, -1) for label in labels], np.int64)


class Store:
    def __init__(self, folder):
        self.folder = Path(folder)
        with np.load(self.folder / "text.npz") as file:
            self.names, self.codes = (
                dict(zip(file[f"{part}_keys"].tolist(), file[part].astype(np.float32), strict=True))
                for part in ("names", "codes")
            )
        self.words = vocabulary(specify())[1]

    @cache  # noqa: B019 - there is one store
    def domain(self, embedding, name):
        with np.load(self.folder / embedding / f"{name}.npz") as file:
            return Domain(file["embeddings"].astype(np.float32), file["labels"])

    @cache  # noqa: B019
    def pairs(self, embedding, family):
        """Of domains that share at least four classes, a domain with itself included."""
        files = (file for dataset in FAMILIES[family] for file in (self.folder / embedding / dataset).glob("*.npz"))
        names = sorted(f"{file.parent.name}/{file.stem}" for file in files)
        classes = {name: set(self.domain(embedding, name).labels) for name in names}
        targets = [name for name in names if len(self.domain(embedding, name).labels) > 2 * len(classes[name])]
        return [(a, b) for a, b in product(names, targets) if len(classes[a] & classes[b]) >= 4]

    def texts(self, classes):
        return np.stack([self.names[name] for name in classes])

    def meaningless(self, count, random):
        """Codes of one pattern, such as SKU-4711. There are two patterns."""
        return np.array(np.split(np.stack(list(self.codes.values())), 2))[random.integers(2), np.arange(count) % 81]


def draw(store, families, random):
    """One task, in one of the forms that users' data takes."""
    embedding = random.choice(
        ["siglip", *OTHER_EMBEDDINGS], p=[1 - sum(OTHER_EMBEDDINGS.values()), *OTHER_EMBEDDINGS.values()]
    )
    if families == [GENERATED]:
        embedding, (source, target) = None, _generated(random)
    else:
        embedding = embedding if all(store.pairs(embedding, each) for each in families) else "siglip"
        pairs = [_domains(store, embedding, each, random) for each in families]
        source, target = (reduce(add, side) for side in zip(*pairs, strict=True))
    classes, present = _shift(source, target, random)
    spare = source.keeping(present if random.random() < 0.4 else classes)
    source, target = source.keeping(classes), target.keeping(present)
    source, target = _resized(source, target, classes, random)
    if random.random() < 0.15:
        target += spare.take(
            random.permutation(len(spare.labels))[: int(len(target.labels) * random.uniform(0.1, 1.2))]
        )
    if random.random() < 0.06:
        target += frames(target, random.integers(len(target.labels)), 60, random)
    if random.random() < 0.12:
        source = mislabelled(source, random.uniform(0.05, 0.25), random)
    task = Task(classes, source, target.take(random.permutation(len(target.labels))[:MOST_TARGET]), None)
    return _named(store, task, random) if embedding == "siglip" else task


def frames(domain, row, count, random):
    """Of one object: each strays a little from it, a third as far as the images of the domain lie from their mean."""
    strays = domain.features[random.integers(len(domain.labels), size=(count, 8))] - domain.features.mean(0)
    steps = (strays * random.normal(size=(count, 8, 1))).sum(1) * random.uniform(0.02, 0.12)
    return Domain((domain.features[row] + steps).astype(np.float32), domain.labels[[row] * count])


def mislabelled(source, share, random):
    wrong = random.random(len(source.labels)) < share
    return Domain(source.features, np.where(wrong, random.permutation(source.labels), source.labels))


def capped(domain, caps, random):
    """At most so many images of each class."""
    rows = [random.permutation(np.flatnonzero(domain.labels == name))[:cap] for name, cap in caps.items()]
    return domain.take(np.concatenate(rows))


def _domains(store, embedding, family, random):
    same = random.random() < 0.12
    pairs = store.pairs(embedding, family)
    pairs = [pair for pair in pairs if (pair[0] == pair[1]) == same] or pairs
    first, second = pairs[random.integers(len(pairs))]
    source, target = store.domain(embedding, first), store.domain(embedding, second)
    if first == second:
        in_source = np.arange(len(source.labels)) % 3 == random.integers(3)
        source, target = source.take(in_source), target.take(~in_source)
    return source, (_shifted(target, random) if random.random() < (0.85 if same else 0.15) else target)


def _shifted(domain, random):
    """A made-up shift: classes drift, images take on clutter, and the features are turned a little and moved."""
    centred = domain.features - domain.features.mean(0)
    names, classes = np.unique(domain.labels, return_inverse=True)
    strength = random.uniform(0.2, 1.1)

    def strangers(count):
        """With the spread of the images, in directions of their own."""
        weights = random.normal(size=(count, len(centred))) / np.sqrt(len(centred))
        return (weights.astype(np.float32) @ centred)[:, random.permutation(centred.shape[1])]

    clutter = strangers(len(centred)) * random.uniform(0, 1) + centred[
        random.permutation(len(centred))
    ] * random.uniform(0, 0.6)
    turned = centred[:, random.permutation(centred.shape[1])] * random.uniform(0, 1.3)
    drift = centred[random.integers(len(centred), size=len(names))][classes] * random.uniform(0, 0.7)
    shift = clutter + turned + drift + strangers(1) * random.uniform(0, 1.5)
    if random.random() < 0.25:  # the domains hardly meet: the classes are still apart, but not as in the source
        shift += (
            centred[:, random.permutation(centred.shape[1])]
            + strangers(1) * 2
            - centred * random.uniform(0.4, 0.9) / strength
        )
    return Domain((domain.features + strength * shift).astype(np.float32), domain.labels)


def _generated(random):
    """Gaussian classes, so that the rule also serves embeddings that are unlike these backbones'."""
    dim, classes = (
        int(np.exp(random.uniform(np.log(8), np.log(512)))),
        int(np.exp(random.uniform(np.log(4), np.log(80)))),
    )
    centres, noise = random.normal(size=(classes, dim)), random.uniform(0.03, 0.16) * np.sqrt(dim)
    if random.random() < 0.4:  # in bunches of look-alikes
        centres += (
            random.uniform(0.5, 2) * random.normal(size=(classes, dim))[random.integers(classes // 3 + 1, size=classes)]
        )
    moved = (
        centres + random.uniform(0, 0.6) * random.normal(size=centres.shape) + random.random() * random.normal(size=dim)
    )
    labels, uneven = np.arange(classes).repeat(max(25, 600 // classes)), random.uniform(0, 0.8)

    def domain(means):
        spread = noise * random.uniform(1 - uneven, 1 + uneven, (len(labels), 1))
        return Domain(
            (means[labels] + spread * random.normal(size=(len(labels), dim))).astype(np.float32), labels.astype(str)
        )

    return domain(centres), domain(moved)


def _shift(source, target, random):
    """The source's classes and the target's. Either may have some that the other lacks."""
    ours, theirs = set(source.labels.tolist()), set(target.labels.tolist())
    common = random.permutation(sorted(ours & theirs)).tolist()
    gone, new = random.random(2) < 0.55
    count = max(2, round(len(common) * random.uniform(*((0.3, 0.85) if gone or new else (0.5, 1)))))
    few = random.random() < 0.12  # as in telling good parts from bad
    count = min(count, random.integers(2, 4)) if few else count
    count = 1 if gone and random.random() < 0.04 else count
    shared, rest = common[:count], common[count:]
    split = random.binomial(len(rest), 0.5) if gone and new else len(rest) * gone

    def some(names):
        share = min(1, random.uniform(0.1, 1.6))
        return random.permutation(names).tolist()[: random.integers(1, 3) if few else int(np.ceil(len(names) * share))]

    classes = shared + (some(rest[:split] + sorted(ours - theirs)) if gone else [])
    present = shared + (some(rest[split:] + sorted(theirs - ours)) if new else [])
    if len(classes) < 2:
        return _shift(source, target, random)
    strangers = present[count:] if random.random() < 0.02 else []  # a target with nothing known
    return sorted(classes), strangers or present


def _resized(source, target, classes, random):
    def sizes(domain, most, uneven):
        names = random.permutation(np.unique(domain.labels))
        caps = np.geomspace(most, max(1, most / 20) if uneven else most, len(names))
        return capped(domain, dict(zip(names, caps.round().astype(int), strict=True)), random)

    uneven = random.random() < 0.2
    source = sizes(
        source, random.choice([1, 2, 5, 15, 40], p=[0.18, 0.04, 0.1, 0.2, 0.48]), uneven and random.random() < 0.6
    )
    target = sizes(target, random.choice([4, 10, 25, 150], p=[0.05, 0.15, 0.5, 0.3]), uneven)
    if random.random() < 0.08:  # the unknown images are strays, and form no clusters
        caps = {name: None if name in classes else random.integers(1, 4) for name in np.unique(target.labels)}
        target = capped(target, caps, random)
    known = np.isin(target.labels, classes)
    if random.random() < 0.15:  # few unknown images, or few known ones
        target = target.take(
            (known == (random.random() < 0.5)) | (random.random(len(known)) < 0.15) | (np.arange(len(known)) == 0)
        )
    if random.random() < 0.3:  # these cost little
        target = target.take(random.permutation(len(target.labels))[: random.choice([1, 1, 2, 3, 6, 10, 10, 25, 50])])
    return source, target


def _named(store, task, random):
    form = random.choice(
        ["true", "none", "meaningless", "shuffled", "alone", "some alone"], p=[0.52, 0.17, 0.06, 0.06, 0.15, 0.04]
    )
    if form == "none":
        return task
    names = store.meaningless(len(task.classes), random) if form == "meaningless" else store.texts(task.classes)
    unpictured = {"alone": 1, "some alone": 0.3}.get(form, 0)
    source = task.source.keeping([name for name in task.classes if random.random() >= unpictured])
    return task._replace(source=source, names=random.permutation(names) if form == "shuffled" else names)
