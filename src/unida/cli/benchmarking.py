"""`unida benchmark`."""

import logging
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from unida.cli import options
from unida.cli.printing import print_table
from unida.errors import UnidaError

if TYPE_CHECKING:
    from unida.benchmark.trials import Extras, Trial

log = logging.getLogger(__name__)

DATASET = "office-31, office-caltech, office-home, visda-2017, domainnet, a folder of domains, or a suite file."
METHOD = "A name, or a variant such as 'dance clustering=0' or 'auto no-names'; may be repeated. [default: auto]"
SPLIT = "closed, partial, open, open-partial, ros-open, ros-open-partial, or as 10/5/5; may be repeated."
TASKS = "listed; unlisted or stress; or a study: openness, unknown-classes or source-private."


class Tasks(StrEnum):
    listed = "listed"
    unlisted = "unlisted"
    stress = "stress"
    openness = "openness"
    unknown_classes = "unknown-classes"
    source_private = "source-private"


def benchmark(
    dataset: Annotated[str, Argument(metavar="DATASET|SUITE.json", help=DATASET)],
    root: Annotated[Path, Option(metavar="FOLDER", envvar="UNIDA_DATA", help="Holds the datasets.")] = Path(),
    out: Annotated[Path, Option(metavar="FOLDER", help="For each run's result, and the tables.")] = Path("benchmark"),
    method: Annotated[list[str] | None, Option(metavar="NAME", help=METHOD)] = None,
    split: Annotated[list[str] | None, Option(metavar="NAME", help=SPLIT)] = None,
    pair: Annotated[list[str] | None, Option(metavar="SOURCE:TARGET", help="Two domains; may be repeated.")] = None,
    tasks: Annotated[Tasks, Option(metavar="KIND", help=TASKS)] = Tasks.listed,
    counts: Annotated[str, Option(metavar="A,B,C", help="A study's numbers of classes.")] = "",
    only: Annotated[
        list[str] | None, Option(metavar="PATTERN", help="Keep tasks whose dataset/shift/source>target match.")
    ] = None,
    seeds: Annotated[int, Option(min=1, help="Runs of each task.")] = 1,
    recipe: options.Recipe = None,
    changes: options.Changes = None,
    sweep: Annotated[
        list[str] | None, Option(metavar="KEY=A,B,C", help="Run and plot each value of a setting.")
    ] = None,
    metric: Annotated[list[str] | None, Option(metavar="NAME", help="Also tabulate this, such as h_score.")] = None,
    published: Annotated[bool, Option("--published", help="Add the papers' other rows to the tables.")] = False,
    curves: Annotated[bool, Option("--curves", help="Plot score and losses against the step.")] = False,
    tsne: Annotated[bool, Option("--tsne", help="Plot t-SNE of the adapted target.")] = False,
    probe: Annotated[bool, Option("--probe", help="Run the one-shot probe of unknown classes.")] = False,
    backbone: options.Backbone = None,
    weights: options.Weights = None,
    finetune: options.Finetune = None,
    device: options.Device = None,
    precision: options.Precision = None,
) -> None:
    """Score and analyse methods on a dataset or a suite of tasks. The same command resumes it."""
    from unida.benchmark.configurations import make_configurations
    from unida.benchmark.datasets import draw_tasks, read_datasets
    from unida.benchmark.runner import run_benchmark
    from unida.benchmark.tables import write_tables
    from unida.benchmark.trials import Extras, own_measures
    from unida.evaluation.metrics import TITLES
    from unida.methods import DEFAULT

    if strange := [name for name in metric or () if name not in TITLES]:
        raise UnidaError(f"There is no metric {strange[0]!r}. Choose from: {', '.join(TITLES)}.")
    taken = [name for name in ("results.md", "results.tex", "results.csv", "tables.csv") if (out / name).exists()]
    if taken and not any(out.glob(f"runs/{'[0-9a-f]' * 20}.json")):
        raise UnidaError(f"{out / taken[0]} is not a benchmark's, and would be replaced. Choose another folder.")
    given: dict[str, Any] = {"recipe": recipe, "backbone": backbone, "weights": weights, "finetune": finetune}
    given |= {"device": device, "precision": precision}
    shared = {key: value for key, value in given.items() if value is not None} | options.parse_changes(changes)
    sweeps = _parse_sweeps(sweep or [])
    configurations = make_configurations(method or [DEFAULT], shared, sweeps)
    datasets = read_datasets(dataset, root, split or [], pair or [])
    chosen = draw_tasks(datasets, tasks, _parse_counts(counts), only or [])

    extras = Extras(curves, tsne, probe)
    trials = run_benchmark(chosen, configurations, range(seeds), out, extras)
    for table in write_tables(trials, out, metric or [], published):
        header, *rows = table.lines()
        print_table([table.title, *header[1:]], rows)
    print(f"Tables: {out / 'results.md'}, results.tex and tables.csv\nEvery run: {out / 'results.csv'}")
    if sweeps or curves or tsne or chosen[0].point or own_measures(trials):
        _plot(trials, out / "plots", sweeps, extras)
    if errors := [trial.result["error"] for trial in trials if trial.refused]:
        raise UnidaError(f"{len(errors):,} of {len(trials):,} runs were refused. The first: {errors[0]}")


def _plot(trials: list["Trial"], folder: Path, sweeps: dict[str, list[str]], extras: "Extras") -> None:
    if not find_spec("matplotlib"):
        log.warning("For the plots, pip install '.[plots]' in unida's folder and repeat this; finished runs are kept.")
        return
    from unida.benchmark.plots import write_plots

    for file in write_plots(trials, folder, sweeps, extras):
        print(f"Plot: {file}")


def _parse_sweeps(sweeps: list[str]) -> dict[str, list[str]]:
    if bad := [sweep for sweep in sweeps if not all(value.strip() for value in sweep.partition("=")[2].split(","))]:
        raise UnidaError(f"--sweep takes KEY=A,B,C, as in --sweep margin=0.1,0.5,1, not {bad[0]!r}.")
    changes = options.parse_changes(sweeps)
    return {key: list(dict.fromkeys(value.strip() for value in values.split(","))) for key, values in changes.items()}


def _parse_counts(counts: str) -> list[int]:
    try:
        return list(dict.fromkeys(map(int, counts.split(",")))) if counts else []
    except ValueError:
        raise UnidaError(f"--counts takes whole numbers, as in --counts 5,10,25, not {counts!r}.") from None
