"""Suite files: for each dataset, its domain pairs and its category shifts."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from unida.benchmark.tasks import Side, Task, read_domain
from unida.errors import UnidaError, some


class Shift(BaseModel):
    """The classes kept on either side."""

    source: list[str]
    target: list[str]


class Listed(BaseModel):
    pairs: list[tuple[str, str]]
    shifts: dict[str, Shift]


@dataclass(frozen=True)
class Dataset:
    name: str
    domains: dict[str, Side]
    pairs: list[tuple[str, str]]
    shifts: dict[str, Shift]

    def tasks(self) -> Iterator[Task]:
        """A class that a domain lacks is left out of that side."""
        for name, shift in self.shifts.items():
            for source, target in self.pairs:
                sides = self.domains[source].keeping(shift.source), self.domains[target].keeping(shift.target)
                yield Task(self.name, name, *sides)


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
    domains = {domain: read_domain(folder / domain) for domain in sorted({d for pair in listed.pairs for d in pair})}
    present = {label for side in domains.values() for label in side.classes}
    wanted = {label for shift in listed.shifts.values() for label in shift.source + shift.target}
    if missing := sorted(wanted - present):
        raise UnidaError(f"No domain in {folder} has these classes of the suite: {some(missing)}.")
    return Dataset(name, domains, listed.pairs, listed.shifts)
