"""The field's datasets: their domains, their classes, and the papers' splits."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib.resources import files
from itertools import permutations

from unida.benchmark.splits import Shift
from unida.benchmark.suite import Pair

# Each split is scored as in its paper. Those of ROS carry its name; the others are DANCE's.
METRICS = {
    "closed": "accuracy",
    "partial": "accuracy",
    "open": "os",
    "open-partial": "os",
    "ros-open": "hos",
    "ros-open-partial": "os",
}


@dataclass(frozen=True)
class KnownDomain:
    classes: list[str]  # that it must have
    images: int | None = None  # of those classes
    folders: tuple[str, ...] = ()  # its other names
    spellings: Mapping[str, str] = field(default_factory=dict)  # its makers' class folders, and our names for them
    others: bool = False  # whether it may have further classes


@dataclass(frozen=True)
class KnownDataset:
    name: str
    folders: tuple[str, ...]  # other names for it, and for folders that its domains lie in
    domains: dict[str, KnownDomain]
    pairs: list[Pair]
    splits: dict[str, Shift]
    metrics: Mapping[str, str] = field(default_factory=lambda: METRICS)


def _classes(dataset: str) -> list[str]:
    return tomllib.loads((files(__package__) / "classes.toml").read_text("utf-8"))[dataset].split()


def _split(shared: list[str], source_only: list[str], target_only: list[str]) -> Shift:
    return Shift(source=shared + source_only, target=shared + target_only)


def _pairs(text: str) -> list[Pair]:
    return [(source, target) for source, target in (pair.split(">") for pair in text.split())]


_CALTECH = {
    "003.backpack": "back_pack",
    "224.touring-bike": "bike",
    "027.calculator": "calculator",
    "101.head-phones": "headphones",
    "045.computer-keyboard": "keyboard",
    "127.laptop-101": "laptop_computer",
    "046.computer-monitor": "monitor",
    "047.computer-mouse": "mouse",
    "041.coffee-mug": "mug",
    "238.video-projector": "projector",
}


def _office_31() -> KnownDataset:
    classes, shared = _classes("office-31"), list(_CALTECH.values())
    rest = [name for name in classes if name not in shared]
    return KnownDataset(
        "office-31",
        ("office", "domain_adaptation_images", "Original_images"),
        {name: KnownDomain(classes, size) for name, size in {"amazon": 2817, "dslr": 498, "webcam": 795}.items()},
        _pairs("amazon>webcam dslr>webcam webcam>dslr amazon>dslr dslr>amazon webcam>amazon"),
        {
            "closed": _split(classes, [], []),
            "partial": _split(shared, rest, []),
            "open": _split(shared, [], rest[10:]),
            "open-partial": _split(shared, rest[:10], rest[10:]),
            "ros-open": _split(classes[:10], [], classes[20:]),
            "ros-open-partial": _split(classes[:10], classes[10:20], classes[20:]),
        },
    )


def _office_caltech() -> KnownDataset:
    office, folders = _office_31(), ("256_ObjectCategories", "caltech256", "caltech10")
    caltech = KnownDomain(list(_CALTECH.values()), 1123, folders, _CALTECH, others=True)
    return replace(
        office,
        name="office-caltech",
        folders=(office.name, *office.folders, "caltech", *folders),
        domains=office.domains | {"caltech": caltech},
        pairs=_pairs("amazon>caltech webcam>caltech dslr>caltech dslr>amazon webcam>amazon"),
        splits={"partial": office.splits["partial"]},
    )


def _office_home() -> KnownDataset:
    classes = _classes("office-home")
    domains = {
        name: KnownDomain(classes, size) for name, size in {"art": 2427, "clipart": 4365, "product": 4439}.items()
    }
    domains["real-world"] = KnownDomain(classes, 4357, ("real",))
    splits = {
        "closed": _split(classes, [], []),
        "partial": _split(classes[:25], classes[25:], []),
        "open": _split(classes[:15], [], classes[15:]),
        "open-partial": _split(classes[:10], classes[10:15], classes[15:]),
        "ros-open": _split(classes[:25], [], classes[25:]),
    }
    return KnownDataset("office-home", ("OfficeHomeDataset_10072016",), domains, list(permutations(domains, 2)), splits)


def _visda() -> KnownDataset:
    classes, vehicles = _classes("visda-2017"), ["bicycle", "bus", "car", "motorcycle", "train", "truck"]
    domains = {
        "synthetic": KnownDomain(classes, 152_397, ("train",)),
        "real": KnownDomain(classes, 55_388, ("validation",)),
    }
    splits = {
        "closed": _split(classes, [], []),
        "partial": _split(classes[:6], classes[6:], []),
        "open": _split(vehicles, [], [name for name in classes if name not in vehicles]),
        "open-partial": _split(classes[:6], classes[6:9], classes[9:]),
    }
    return KnownDataset("visda-2017", ("visda", "visda17"), domains, _pairs("synthetic>real"), splits)


def _domainnet() -> KnownDataset:
    classes = _classes("domainnet")
    domains = {
        name: KnownDomain(classes) for name in ("clipart", "infograph", "painting", "quickdraw", "real", "sketch")
    }
    pairs = list(permutations(("painting", "real", "sketch"), 2))
    splits = {"open-partial": _split(classes[:150], classes[150:200], classes[200:])}
    return KnownDataset("domainnet", (), domains, pairs, splits, {"open-partial": "h_score"})


CATALOGUE = {each.name: each for each in (_office_31(), _office_caltech(), _office_home(), _visda(), _domainnet())}
