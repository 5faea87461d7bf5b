"""Which classes a task's source and target keep."""

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import BaseModel

from unida.benchmark.tasks import Side
from unida.data.classes import ordered_classes
from unida.errors import UnidaError, some


class Shift(BaseModel):
    """The classes kept on either side. A class that a domain lacks is left out of that side."""

    source: list[str]
    target: list[str]

    def sides(self, source: Side, target: Side) -> tuple[Side, Side]:
        return source.keeping(self.source), target.keeping(self.target)


@dataclass(frozen=True)
class WrittenSplit:
    """SHARED/SOURCE-ONLY/TARGET-ONLY. Each part is a count, class names between commas, or `rest`."""

    text: str

    def sides(self, source: Side, target: Side) -> tuple[Side, Side]:
        parts = [part.strip() or "0" for part in self.text.split("/")]
        in_source, in_target = ordered_classes(source.classes), ordered_classes(target.classes)
        # Target-only classes count from the end, so they stay the same when the source gains classes.
        pools = {
            f"both {source.domain} and {target.domain}": [name for name in in_source if name in set(in_target)],
            source.domain: in_source,
            f"the target {target.domain}": in_target[::-1],
        }
        groups: dict[int, list[str]] = {}
        # Names claim their classes first, then counts, and `rest` takes what is left.
        for number in sorted(range(3), key=lambda each: (parts[each] == "rest", parts[each].isdecimal())):
            where, pool = list(pools.items())[number]
            taken = {name for group in groups.values() for name in group}
            groups[number] = self._chosen(parts[number], [name for name in pool if name not in taken], where)
        if not groups[0]:
            raise UnidaError(f"The split {self.text} leaves {source.domain} and {target.domain} no shared class.")
        return source.keeping(groups[0] + groups[1]), target.keeping(groups[0] + groups[2])

    def _chosen(self, part: str, free: list[str], where: str) -> list[str]:
        if part == "rest":
            return free
        if part.isdecimal():
            if int(part) > len(free):
                raise UnidaError(f"The split {self.text} needs {part} more classes in {where}; {len(free)} are left.")
            return free[: int(part)]
        names = [name.strip() for name in part.split(",") if name.strip()]
        if missing := [name for name in names if name not in free]:
            raise UnidaError(f"The split repeats these classes, or they are not in {where}: {some(missing)}.")
        return names


Split = Shift | WrittenSplit


def chosen_splits(wanted: list[str], named: Mapping[str, Split]) -> dict[str, Split]:
    if strange := [text for text in wanted if text not in named and text.count("/") != 2]:
        choices = f"Choose from {', '.join(named)}, or write" if named else "Write"
        raise UnidaError(f"There is no split {strange[0]!r}. {choices} SHARED/SOURCE-ONLY/TARGET-ONLY, as in 10/5/5.")
    return {text: named.get(text) or WrittenSplit(text) for text in wanted}
