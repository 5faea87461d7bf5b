"""Tables of benchmark results."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from unida.benchmark.runner import Result
from unida.data.tables import write_table
from unida.files import write_bytes


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        cells = (" | ".join(cell.replace("|", r"\|") for cell in line) for line in lines)
        return f"## {self.title}\n\n" + "".join(f"| {line} |\n" for line in cells)


def grouped(results: Iterable[Result], key: str) -> dict[str, list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[result[key]].append(result)
    return groups


def summary(dataset: str, results: list[Result]) -> Table:
    """A row for each shift, of means over pairs and seeds. The universal score is the mean of those."""
    entrants = grouped(results, "entrant")
    scores = [
        {shift: _mean(runs, "score") for shift, runs in grouped(each, "shift").items()} for each in entrants.values()
    ]
    rows = [[shift, *(_percent(each[shift]) for each in scores)] for shift in scores[0]]
    rows.append(["universal score", *(_percent(fmean(each.values())) for each in scores)])
    extras: dict[str, Callable[[list[Result]], str]] = {
        "calibration error": lambda runs: f"{_mean(runs, 'calibration_error'):.3f}",
        "error of the unknown share": lambda runs: _percent(fmean(map(_share_error, runs))),
        "rejected with no unknowns": lambda runs: _percent(
            _mean([r for r in runs if not r["unknown_share"]], "rejected")
        ),
        "seconds, mean and most": lambda runs: f"{_mean(runs, 'seconds'):.1f}, {max(r['seconds'] for r in runs):.1f}",
    }
    rows += [[name, *map(cell, entrants.values())] for name, cell in extras.items()]
    return Table(dataset, ["", *entrants], rows)


def by_task(dataset: str, results: list[Result]) -> Table:
    rows = [
        [shift, pair, *(_percent(_mean(runs, "score")) for runs in grouped(on_pair, "entrant").values())]
        for shift, on_shift in grouped(results, "shift").items()
        for pair, on_pair in grouped(on_shift, "pair").items()
    ]
    return Table(f"{dataset}, by task", ["shift", "pair", *grouped(results, "entrant")], rows)


def write_tables(results: list[Result], out: Path) -> list[Table]:
    """Write results.md and results.csv; return the summaries."""
    datasets = grouped(results, "dataset")
    summaries = [summary(*each) for each in datasets.items()]
    tables = summaries + [by_task(*each) for each in datasets.items()]
    write_bytes(out / "results.md", "\n".join(table.markdown() for table in tables).encode())
    columns = [key for key, value in results[0].items() if not isinstance(value, dict | list)]
    rows = (["" if result[key] is None else str(result[key]) for key in columns] for result in results)
    write_table(out / "results.csv", columns, rows)
    return summaries


def _share_error(result: Result) -> float:
    """A method that gives no estimate of the unknown share is judged by the share that it rejects."""
    return abs(result["findings"].get("estimated unknown share", result["rejected"]) - result["unknown_share"])


def _mean(results: list[Result], key: str) -> float:
    return fmean(result[key] for result in results) if results else float("nan")


def _percent(value: float) -> str:
    return f"{100 * value:.1f}".replace("nan", "")
