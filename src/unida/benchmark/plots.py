"""Plots that compare configurations: against class counts, against a swept setting, and pair by pair."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from unida.benchmark.figures import Plot, add_legend, panels, save
from unida.benchmark.published import figure_beside
from unida.benchmark.run_plots import learning_curves, target_maps
from unida.benchmark.tasks import Point
from unida.benchmark.trials import (
    Extras,
    Trial,
    by_configuration,
    by_dataset,
    by_pair,
    by_shift,
    grouped,
    main_metric,
    own_measures,
    spread,
    title_of,
)


def write_plots(trials: Sequence[Trial], folder: Path, sweeps: Mapping[str, list[str]], extras: Extras) -> list[Path]:
    asked = learning_curves(trials) if extras.curves else (), target_maps(trials) if extras.tsne else ()
    return save(chain(comparisons(trials, sweeps), *asked), folder)


def comparisons(trials: Sequence[Trial], sweeps: Mapping[str, list[str]]) -> Iterator[Plot]:
    """Those that the runs have something to show in."""
    if any(trial.task.point for trial in trials):
        for on_study in grouped(trials, lambda trial: (trial.task.dataset, _point(trial).study)).values():
            yield _class_counts(on_study)
        return
    for dataset, on_dataset in by_dataset(trials).items():
        for key, values in sweeps.items():
            yield _sensitivity(dataset, on_dataset, key, values)
    for on_shift in by_shift(trials).values():
        for measure in own_measures(on_shift):
            yield _by_pair(on_shift, measure)


def _class_counts(trials: list[Trial]) -> Plot:
    point, main = _point(trials[0]), main_metric(trials[::-1])
    measures = [main] if main == "accuracy" else [main, "os_star", "unk_per_class" if main == "hos" else "unk", "auroc"]
    name = f"{trials[0].task.dataset}, {point.study}"
    figure, axes = panels(name, len(measures))
    for panel, measure in zip(axes, measures, strict=True):
        lines = {
            configuration: _line(panel, grouped(runs, lambda trial: _point(trial).x), measure)
            for configuration, runs in by_configuration(trials).items()
        }
        ticks = sorted({_point(trial).x for trial in trials})
        panel.set_xticks(ticks, [f"{round(tick, 2):g}" for tick in ticks])
        panel.set(xlabel=point.axis, ylabel=f"{title_of(measure)}, %")
    add_legend(figure, lines)
    return name, figure


def _sensitivity(dataset: str, trials: list[Trial], key: str, values: list[str]) -> Plot:
    """A configuration without the setting is a level line."""
    name, shifts = f"{dataset}, sensitivity to {key}", by_shift(trials)
    figure, axes = panels(name, len(shifts))
    for panel, ((_, shift), on_shift) in zip(axes, shifts.items(), strict=True):
        lines = {}
        for configuration, runs in grouped(on_shift, lambda trial: trial.configuration.name_without(key)).items():
            points = [[run for run in runs if run.configuration.swept.get(key, value) == value] for value in values]
            lines[configuration] = _line(panel, dict(enumerate(points)), "score", key in runs[0].configuration.swept)
        panel.set_xticks(range(len(values)), values)
        panel.set(title=shift, xlabel=key, ylabel=f"{title_of(main_metric(on_shift))}, %")
    add_legend(figure, lines)
    return name, figure


def _by_pair(trials: list[Trial], measure: str) -> Plot:
    task, pairs = trials[0].task, list(by_pair(trials))
    name = f"{task.dataset}, {task.shift}, {title_of(measure)}"
    figure, (panel,) = panels(name, 1)
    configurations = {
        configuration: runs for configuration, runs in by_configuration(trials).items() if measure in own_measures(runs)
    }
    figure.set_figwidth(
        max(figure.get_figwidth(), 0.25 * len(pairs) * len(configurations))
    )  # room for each bar's label
    width, handles = 0.8 / len(configurations), dict[str, Any]()
    for number, (configuration, runs) in enumerate(configurations.items()):
        places, cells = np.arange(len(pairs)) - 0.4 + width * (number + 0.5), by_pair(runs).values()
        means, deviations = 100 * np.array([spread(each, measure) for each in cells]).T
        handles[configuration] = panel.bar(places, means, 0.9 * width, yerr=deviations if runs[-1].seed else None)
        panel.bar_label(handles[configuration], fmt="%.1f", label_type="center", rotation=90, color="white")
        published = [float(figure_beside(each, measure).partition(" ")[0] or math.nan) for each in cells]
        if not np.isnan(published).all():
            handles["published"] = panel.scatter(places, published, c="black", marker="D", zorder=3)
    panel.set_xticks(range(len(pairs)), pairs, rotation=30, ha="right")
    panel.set(ylabel=f"{title_of(measure)}, %", ylim=(0, 103))
    add_legend(figure, handles)
    return name, figure


def _line(panel: Axes, points: Mapping[Any, list[Trial]], measure: str, marked: bool = True) -> Any:
    """Means, in a band of one deviation."""
    places = sorted(points)
    means, deviations = 100 * np.array([spread(points[place], measure) for place in places]).T
    (line,) = panel.plot(places, means, marker="o" if marked else "", markersize=4)
    panel.fill_between(places, means - deviations, means + deviations, color=line.get_color(), alpha=0.15, linewidth=0)
    return line


def _point(trial: Trial) -> Point:
    assert trial.task.point
    return trial.task.point
