"""`unida benchmark`."""

from enum import StrEnum
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unida.cli import options
from unida.cli.printing import print_table
from unida.errors import UnidaError


class Tasks(StrEnum):
    listed = "listed"
    unlisted = "unlisted"
    stress = "stress"


def benchmark(
    suite: Annotated[Path, Argument(metavar="SUITE.json", help="Datasets, with their domain pairs and shifts.")],
    root: Annotated[Path, Option(metavar="FOLDER", envvar="UNIDA_DATA", help="Holds dataset/domain/class folders.")],
    out: Annotated[Path, Option(metavar="FOLDER", help="For each run's result, and the tables.")] = Path("benchmark"),
    method: Annotated[list[str] | None, Option(metavar="NAME", help="May be repeated. [default: auto]")] = None,
    tasks: Annotated[Tasks, Option(help="The suite's own, other splits and pairs, or awkward data.")] = Tasks.listed,
    only: Annotated[
        list[str] | None, Option(metavar="PATTERN", help="Keep tasks whose dataset/shift/source>target match.")
    ] = None,
    seeds: Annotated[int, Option(min=1, help="Runs of each task.")] = 1,
    recipe: options.Recipe = None,
    changes: options.Changes = None,
    backbone: options.Backbone = None,
    weights: options.Weights = None,
    finetune: options.Finetune = None,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Score methods on a suite of tasks. The same command resumes it."""
    from unida.benchmark.runner import run_benchmark
    from unida.benchmark.suite import Dataset, read_suite
    from unida.benchmark.tables import write_tables
    from unida.benchmark.variations import generated_task, stress_tasks, unlisted_tasks
    from unida.methods import DEFAULT

    draw = {Tasks.listed: Dataset.tasks, Tasks.unlisted: unlisted_tasks, Tasks.stress: stress_tasks}[tasks]
    drawn = [task for dataset in read_suite(suite, root) for task in draw(dataset)]
    if tasks == Tasks.stress:
        drawn.append(generated_task())
    chosen = [task for task in drawn if not only or any(fnmatchcase(task.name, f"*{each}*") for each in only)]
    if not chosen:
        raise UnidaError("No task is left to run." + (f" Names look like {drawn[0].name!r}." if drawn else ""))
    shared = {
        "recipe": recipe,
        "settings": options.parse_changes(changes),
        "backbone": backbone,
        "weights": weights,
        "finetune": finetune,
        "device": device,
        "precision": precision,
    }
    entrants = {name: {"method": name, **shared} for name in method or [DEFAULT]}
    for table in write_tables(run_benchmark(chosen, entrants, range(seeds), out), out):
        print_table([table.title, *table.header[1:]], table.rows)
    print(f"Tables: {out / 'results.md'}\nEvery run: {out / 'results.csv'}")
