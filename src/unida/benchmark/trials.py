"""One run of one configuration on one task, and averages over runs."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, TypeVar

import numpy as np

from unida.benchmark.configurations import Configuration
from unida.benchmark.tasks import Task
from unida.evaluation.metrics import TITLES

Key = TypeVar("Key", bound=Hashable)
Result = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    task: Task
    configuration: Configuration
    seed: int
    file: Path  # of its result; its arrays lie beside it
    result: Result  # only "error", if the method refused the task

    @property
    def refused(self) -> bool:
        return "error" in self.result

    @property
    def metric(self) -> str:
        return self.task.metric or ("accuracy" if self.result.get("h_score") is None else "h_score")

    @property
    def arrays(self) -> Path:
        return self.file.with_suffix(".npz")

    def value(self, measure: str) -> float:
        """NaN where the run has none. "score" is the task's own metric."""
        found = self.result.get(self.metric if measure == "score" else measure)
        return math.nan if found is None else found


class Extras(NamedTuple):
    """The analyses that cost time, so run only when asked for."""

    curves: bool = False
    tsne: bool = False
    probe: bool = False


class Spread(NamedTuple):
    mean: float
    deviation: float  # NaN with one seed


def grouped(trials: Iterable[Trial], key: Callable[[Trial], Key]) -> dict[Key, list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[key(trial)].append(trial)
    return groups


def by_configuration(trials: Iterable[Trial]) -> dict[str, list[Trial]]:
    return grouped(trials, lambda trial: trial.configuration.name)


def by_pair(trials: Iterable[Trial]) -> dict[str, list[Trial]]:
    return grouped(trials, lambda trial: trial.task.pair)


def by_dataset(trials: Iterable[Trial]) -> dict[str, list[Trial]]:
    return grouped(trials, lambda trial: trial.task.dataset)


def by_shift(trials: Iterable[Trial]) -> dict[tuple[str, str], list[Trial]]:
    return grouped(trials, lambda trial: (trial.task.dataset, trial.task.shift))


def spread(trials: Sequence[Trial], measure: str = "score") -> Spread:
    """Each seed is averaged over pairs, then shifts, then datasets; the deviation is the sample one between seeds."""

    def universal(runs: list[Trial]) -> float:
        return fmean(fmean(trial.value(measure) for trial in shift) for shift in by_shift(runs).values())

    by_seed = grouped(trials, lambda trial: trial.seed)
    seeds = [fmean(map(universal, by_dataset(runs).values())) for runs in by_seed.values()]
    return Spread(fmean(seeds) if seeds else math.nan, float(np.std(seeds, ddof=1)) if len(seeds) > 1 else math.nan)


def average_ranks(trials: Sequence[Trial], measure: str = "score") -> dict[str, float]:
    """Over tasks; 1 is best. Equal scores share their ranks, and having no score is last."""
    ranks = defaultdict(list)
    for task in grouped(trials, lambda trial: trial.task.name).values():
        scores = {
            name: np.nan_to_num(spread(each, measure).mean, nan=-1) for name, each in by_configuration(task).items()
        }
        for name, own in scores.items():
            ranks[name].append(0.5 + sum((other > own) + (other == own) / 2 for other in scores.values()))
    return {name: fmean(each) for name, each in ranks.items()}


def main_metric(trials: Sequence[Trial]) -> str:
    return next((trial for trial in trials if not trial.refused), trials[0]).metric


def own_measures(trials: Iterable[Trial]) -> list[str]:
    """What only some runs report: the AUROC of a method's inner scores, and the probe."""
    found = (key for trial in trials for key, value in trial.result.items() if value is not None)
    return list(dict.fromkeys(key for key in found if key.endswith(" AUROC") or key == "probe"))


def title_of(measure: str) -> str:
    return {**TITLES, "probe": "One-shot probe"}.get(measure, measure)
