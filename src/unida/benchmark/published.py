"""The papers' figures, and which of them a run may be compared with."""

import tomllib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from statistics import fmean

from unida.benchmark.catalogue import CATALOGUE
from unida.benchmark.configurations import Configuration
from unida.benchmark.tasks import Task
from unida.benchmark.trials import Trial, by_pair, by_shift, main_metric

Heading = tuple[str, str, str]  # dataset, split, metric


@dataclass(frozen=True)
class Published:
    """A row of a paper's table."""

    source: str
    name: str
    run: Configuration | None  # what shares its recipe
    figures: dict[str, str]  # by pair; empty where there is none
    mean: str

    def over(self, pairs: Collection[str]) -> str:
        """As printed where the paper has it; otherwise the mean of the pairs' figures."""
        figures = [self.figures.get(pair, "") for pair in pairs]
        if len(figures) == 1:
            return figures[0]
        if self.mean and set(pairs) == set(self.figures):
            return self.mean
        return f"{fmean(float(each.partition(' ')[0]) for each in figures):.1f}" if all(figures) else ""

    def shares_recipe(self, configuration: Configuration) -> bool:
        return (
            self.run is not None and self.run.method == configuration.method and self.run.recipe == configuration.recipe
        )


@cache
def published_rows() -> dict[Heading, list[Published]]:
    return {
        (dataset, split, metric): [_row(dataset, *row) for row in rows]
        for dataset, splits in tomllib.loads((files(__package__) / "published.toml").read_text("utf-8")).items()
        for split, metrics in splits.items()
        for metric, rows in metrics.items()
    }


def rows_for(task: Task, metric: str) -> list[Published]:
    return published_rows().get((task.dataset, task.shift, metric), []) if task.official else []


def row_beside(trials: Sequence[Trial], measure: str) -> Published | None:
    """The row with every setting of these runs, which are one configuration's."""
    rows = rows_for(trials[0].task, main_metric(trials) if measure == "score" else measure)
    return next((row for row in rows if row.shares_recipe(trials[0].configuration)), None)


def figure_beside(trials: Sequence[Trial], measure: str) -> str:
    row = row_beside(trials, measure) if len(by_shift(trials)) == 1 else None
    return row.over(by_pair(trials)) if row else ""


def _row(dataset: str, source: str, name: str, run: str, text: str) -> Published:
    figures = ["" if figure == "-" else figure.replace("±", " ± ") for figure in text.split()]
    pairs = [">".join(pair) for pair in CATALOGUE[dataset].pairs]
    configuration = Configuration.parse(run) if run else None
    return Published(source, name, configuration, dict(zip(pairs, figures, strict=False)), figures[-1])
