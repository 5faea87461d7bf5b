"""Tables of benchmark results."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from unida.benchmark.formats import CSV_COLUMNS, Cell, Table, latex_file
from unida.benchmark.published import figure_beside, row_beside, rows_for
from unida.benchmark.trials import (
    Result,
    Trial,
    average_ranks,
    by_configuration,
    by_dataset,
    by_pair,
    by_shift,
    main_metric,
    own_measures,
    spread,
    title_of,
)
from unida.data.tables import write_table
from unida.files import write_bytes


def write_tables(trials: list[Trial], out: Path, metrics: Sequence[str] = (), quote: bool = False) -> list[Table]:
    """Write the tables in three formats, and a CSV of every run; return the summaries."""
    summaries = [summary(*each) for each in by_dataset(trials).items()]
    if len(summaries) > 1:
        summaries.append(suite_summary(trials))
    tables = summaries + [table for each in by_shift(trials).values() for table in _details(each, metrics, quote)]
    write_bytes(out / "results.md", "\n".join(table.markdown() for table in tables).encode(errors="replace"))
    write_bytes(out / "results.tex", latex_file(tables).encode(errors="replace"))
    write_table(out / "tables.csv", CSV_COLUMNS, (record for table in tables for record in table.records()))
    _write_runs(trials, out / "results.csv")
    return summaries


def summary(dataset: str, trials: list[Trial]) -> Table:
    """A row for each shift, of means over pairs and seeds, and then the mean of those."""
    rows = {_with_metric(shift, on_shift): on_shift for (_, shift), on_shift in by_shift(trials).items()}
    overall = "mean" if any(trial.task.metric for trial in trials) else "universal score"
    return _summary(dataset, rows | {overall: trials}, trials)


def suite_summary(trials: list[Trial]) -> Table:
    """A row for each dataset's universal score, and then the mean of those."""
    return _summary("all datasets", by_dataset(trials) | {"mean of the datasets": trials}, trials)


def _summary(title: str, scored: dict[str, list[Trial]], trials: list[Trial]) -> Table:
    """The score of each group of runs, and then the other measures over all the runs."""
    configurations, ranks = by_configuration(trials), average_ranks(trials)
    measures: dict[str, Callable[[list[Trial]], Cell]] = {
        "average rank": lambda runs: Cell(_number(ranks[runs[0].configuration.name])),
        "sure and wrong": lambda runs: _percent(runs, "sure_and_wrong"),
        "calibration error": lambda runs: Cell(_number(spread(runs, "calibration_error").mean, 3)),
        "error of the unknown share": lambda runs: _percent(runs, "share_error"),
        "accuracy range held": lambda runs: _where_given(runs, "accuracy_range_held"),
        "unknown share range held": lambda runs: _where_given(runs, "share_range_held"),
        "rejected with no unknowns": lambda runs: _percent(
            [run for run in runs if run.value("unknown_share") == 0], "rejected"
        ),
        "seconds, mean and most": _seconds,
    }
    rows = [(name, [_percent(runs) for runs in by_configuration(group).values()]) for name, group in scored.items()]
    rows += [(name, [cell(runs) for runs in configurations.values()]) for name, cell in measures.items()]
    return Table(title, list(configurations), [(name, cells) for name, cells in rows if any(map(any, cells))])


def by_task(trials: list[Trial], measure: str, quote: bool) -> Table:
    """One shift, laid out as in the papers. `quote` adds the papers' rows that no configuration stands beside."""
    task, pairs, ranks = trials[0].task, list(by_pair(trials)), average_ranks(trials, measure)
    rows, beside = [], []
    for name, runs in by_configuration(trials).items():
        cells = [_percent(each, measure) for each in (*by_pair(runs).values(), runs)]
        if any(cell.value for cell in cells):
            rows.append((name, [*cells, Cell(_number(ranks[name])), Cell(_number(spread(runs, "seconds").mean))]))
            beside.append(row_beside(runs, measure))
    for row in rows_for(task, measure) if quote else ():
        cells = [Cell(published=row.over(each)) for each in (*([pair] for pair in pairs), pairs)]
        if row not in beside and any(map(any, cells)):
            rows.append((f"{row.source}: {row.name}", [*cells, Cell(), Cell()]))
            beside.append(row)
    sources = sorted({row.source for row in beside if row})
    note = f"In brackets: published figures ({', '.join(sources)})." if sources else ""
    title = f"{task.dataset}, {task.shift}: {title_of(measure)}"
    return Table(title, [*pairs, "mean", "rank", "seconds"], rows, note)


def _details(trials: list[Trial], metrics: Sequence[str], quote: bool) -> Iterator[Table]:
    # A suite's shift may have unknown classes on some pairs only.
    main = main_metric(trials) if len({trial.metric for trial in trials if not trial.refused}) < 2 else "score"
    for measure in dict.fromkeys([main, *metrics, *own_measures(trials)]):
        if measure == main or not all(math.isnan(trial.value(measure)) for trial in trials):
            yield by_task(trials, measure, quote)


def _flat(trial: Trial) -> Result:
    task, configuration = trial.task, trial.configuration
    row = {
        "dataset": task.dataset,
        "shift": task.shift,
        "pair": task.pair,
        "configuration": configuration.name,
        "seed": trial.seed,
    }
    row |= {f"swept {key}": value for key, value in configuration.swept.items()}
    if not trial.refused:
        row |= {"run": trial.file.stem, "metric": trial.metric, "score": trial.result[trial.metric]}
    return row | {key: value for key, value in trial.result.items() if not isinstance(value, dict | list)}


def _write_runs(trials: list[Trial], file: Path) -> None:
    rows = [_flat(trial) for trial in trials]
    columns = list(dict.fromkeys(key for row in rows for key in row))
    write_table(file, columns, (["" if row.get(key) is None else str(row[key]) for key in columns] for row in rows))


def _with_metric(shift: str, trials: list[Trial]) -> str:
    metric = trials[0].task.metric
    return f"{shift}: {title_of(metric)}" if metric else shift


def _percent(trials: list[Trial], measure: str = "score") -> Cell:
    """A mean that would lack a refused run is not given: it could flatter."""
    mean, deviation = spread(trials, measure)
    value = "refused" if any(trial.refused for trial in trials) else _number(100 * mean)
    return Cell(value, _number(100 * deviation), figure_beside(trials, measure))


def _where_given(trials: list[Trial], measure: str) -> Cell:
    return _percent([trial for trial in trials if measure in trial.result], measure)


def _seconds(trials: list[Trial]) -> Cell:
    seconds = [trial.value("seconds") for trial in trials if not trial.refused]
    return Cell(f"{sum(seconds) / len(seconds):.1f}, {max(seconds):.1f}" if seconds else "")


def _number(value: float, digits: int = 1) -> str:
    return "" if math.isnan(value) else f"{value:.{digits}f}"
