"""Finding a known dataset's domains on disk, and checking their classes."""

import logging
from collections.abc import Iterable
from pathlib import Path

from unida.benchmark.catalogue import KnownDataset, KnownDomain
from unida.benchmark.suite import Dataset, Pair, domains_of
from unida.benchmark.tasks import FORMS, Side, read_domain
from unida.data.classes import loosely
from unida.errors import UnidaError, some

log = logging.getLogger(__name__)

CLUTTER = "257.clutter"  # Caltech-256's folder of backgrounds, which is no class


def read_known(known: KnownDataset, root: Path, pairs: list[Pair]) -> Dataset:
    """`root` is the dataset's folder, or holds it."""
    names = domains_of(pairs)
    if strange := [name for name in names if name not in known.domains]:
        raise UnidaError(f"{known.name} has no domain {strange[0]!r}. Choose from: {', '.join(known.domains)}.")
    homes = _homes(root, (known.name, *known.folders))
    domains, complete = {}, True
    for name in names:
        expected = known.domains[name]
        place = next((each for home in homes for each in _named(home, (name, *expected.folders))), None)
        if place is None:
            raise UnidaError(
                f"{root} does not hold {known.name}'s domain {' or '.join((name, *expected.folders))}. "
                "Give the folder of the dataset with --root."
            )
        domains[name] = _checked(read_domain(place), name, expected, place)
        found = len(domains[name].keeping(expected.classes))
        if expected.images not in (None, found):
            complete = False
            log.warning(f"{place} has {found:,} images, not {expected.images:,}, so published figures do not apply.")
    return Dataset(known.name, domains, pairs, known.splits, known.metrics, complete)


def domains_in(folder: Path) -> list[Path]:
    """What might be domains, without the suffix of a file."""
    visible = (each for each in folder.iterdir() if not each.name.startswith((".", "__")))
    forms = (each for each in visible if each.is_dir() or each.suffix in FORMS[1:])
    return sorted({each if each.is_dir() else each.with_suffix("") for each in forms})


def _named(folder: Path, names: Iterable[str]) -> list[Path]:
    return [each for name in names for each in domains_in(folder) if loosely(each.name) == loosely(name)]


def _homes(folder: Path, names: tuple[str, ...], depth: int = 2) -> list[Path]:
    """The innermost first: `root/clipart` may well be another dataset's."""
    inner = [each for each in _named(folder, names) if each.is_dir()] if depth else []
    return [home for each in inner for home in _homes(each, names, depth - 1)] + [folder]


def _checked(side: Side, name: str, expected: KnownDomain, place: Path) -> Side:
    ours = {loosely(theirs): our for theirs, our in [*expected.spellings.items(), *((c, c) for c in expected.classes)]}
    # Office-31 keeps its class folders in `images`.
    folders = {label: label.removeprefix("images/").partition("/")[0] for label in side.classes}
    side = side.renamed(name, {label: ours.get(loosely(folder), folder) for label, folder in folders.items()})
    present = set(side.classes) - {CLUTTER}
    missing = [each for each in expected.classes if each not in present]
    strange = [] if expected.others else sorted(present - set(expected.classes))
    faults = {"lacks the classes": missing, "has classes that do not belong": strange}
    if told := [f"{fault}: {some(classes)}" for fault, classes in faults.items() if classes]:
        raise UnidaError(f"{place} {'; it '.join(told)}. Use the dataset as its makers distribute it.")
    return side.keeping(sorted(present))
