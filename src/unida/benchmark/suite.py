"""Datasets with their domain pairs and category shifts, and the suite files that list them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from unida.benchmark.splits import Shift, Split
from unida.benchmark.tasks import Side, Task, read_domain
from unida.errors import UnidaError, some

Pair = tuple[str, str]


class Listed(BaseModel):
    pairs: list[Pair]
    shifts: dict[str, Shift]


@dataclass(frozen=True)
class Dataset:
    name: str
    domains: dict[str, Side]
    pairs: list[Pair]
    shifts: Mapping[str, Split]
    metrics: Mapping[str, str] = field(default_factory=dict)  # of the shifts that come from a paper
    complete: bool = False  # a known dataset with all of its images

    def tasks(self) -> Iterator[Task]:
        for name, shift in self.shifts.items():
            for source, target in self.pairs:
                sides = shift.sides(self.domains[source], self.domains[target])
                yield Task(self.name, name, *sides, self.metrics.get(name), self.complete and name in self.metrics)


def domains_of(pairs: list[Pair]) -> list[str]:
    return sorted({domain for pair in pairs for domain in pair})


def read_suite(file: Path, root: Path) -> list[Dataset]:
    """The images are at `root/dataset/domain/class/`."""
    try:
        suite = TypeAdapter(dict[str, Listed]).validate_json(file.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as errors:
        error = errors.errors()[0]
        where = "/".join(map(str, error["loc"])) or "the top"
        raise UnidaError(f"{file} is not a suite. At {where}: {error['msg']}.") from None
    return [_dataset(name, listed, root / name) for name, listed in suite.items()]


def _dataset(name: str, listed: Listed, folder: Path) -> Dataset:
    domains = {domain: read_domain(folder / domain) for domain in domains_of(listed.pairs)}
    present = {label for side in domains.values() for label in side.classes}
    wanted = {label for shift in listed.shifts.values() for label in shift.source + shift.target}
    if missing := sorted(wanted - present):
        raise UnidaError(f"No domain in {folder} has these classes of the suite: {some(missing)}.")
    return Dataset(name, domains, listed.pairs, listed.shifts)
