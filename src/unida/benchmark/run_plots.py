"""Plots of single tasks: learning curves, and t-SNE of the target."""

import math
from collections.abc import Iterator, Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes

from unida.benchmark.figures import Plot, add_legend, panels
from unida.benchmark.measures import kept_embeddings
from unida.benchmark.trials import Trial, by_configuration, grouped, main_metric, title_of

MOST_POINTS = 2000  # t-SNE takes about ten seconds for them


def learning_curves(trials: Sequence[Trial]) -> Iterator[Plot]:
    """The score of every seed against the step, and beside it the loss terms of each configuration's first."""
    for task, on_task in _by_task(trials).items():
        configurations, metric = by_configuration(on_task), main_metric(on_task)
        figure, (scores, *losses) = panels(f"{task}: learning curves", 1 + len(configurations))
        lines = {}
        for number, (name, runs) in enumerate(configurations.items()):
            for run in runs:
                (lines[name],) = scores.plot(*_scores(run, metric), color=f"C{number}", ls="-", marker=".")
            _draw_losses(losses[number], runs[0])
        scores.set(xlabel="step", ylabel=f"{title_of(metric)}, %")
        add_legend(figure, lines)
        yield f"{task}, curves", figure


def target_maps(trials: Sequence[Trial]) -> Iterator[Plot]:
    """Each configuration's first seed."""
    for task, on_task in _by_task(trials).items():
        configurations = by_configuration(on_task)
        figure, axes = panels(f"{task}: t-SNE of the target", len(configurations), 3)
        for panel, runs in zip(axes, configurations.values(), strict=True):
            has_unknown = _draw_map(panel, runs[0])
        figure.supxlabel(
            "Black: known classes. A colour: one unknown class." if has_unknown else "A colour: one class."
        )
        yield f"{task}, t-SNE", figure


def _by_task(trials: Sequence[Trial]) -> dict[str, list[Trial]]:
    return grouped((trial for trial in trials if not trial.refused), lambda trial: trial.task.name)


def _starts(trial: Trial) -> dict[str, int]:
    """Stages follow each other on one axis of steps."""
    curves = trial.result["curves"]
    lengths = [int(curve["step"][-1]) + 1 for curve in curves.values()]
    return {stage: sum(lengths[:number]) for number, stage in enumerate(curves)}


def _scores(trial: Trial, metric: str) -> tuple[list[int], list[float]]:
    """A method without gradient steps has only its final score."""
    starts = _starts(trial)
    points = [
        (starts.get(stage, 0) + int(step), math.nan if scores[metric] is None else scores[metric])
        for stage, watched in trial.result["learning"].items()
        for step, scores in watched.items()
    ] or [(0, trial.value(metric))]
    return [step for step, _ in points], [100 * score for _, score in points]


def _draw_losses(panel: Axes, trial: Trial) -> None:
    curves, starts = trial.result["curves"], _starts(trial)
    for stage, curve in curves.items():
        for term in [name for name in curve if name != "step"]:
            label = f"{stage}: {term}" if len(curves) > 1 else term
            panel.plot(np.add(curve["step"], starts[stage]), curve[term], label=label)
    panel.set_yscale("symlog", linthresh=0.1)  # terms differ a thousandfold, and some are negative
    panel.yaxis.set_major_formatter("{x:g}")
    panel.set(title=trial.configuration.name, xlabel="step", ylabel="weighted loss")
    if curves:
        panel.legend(fontsize="x-small")


def _draw_map(panel: Axes, trial: Trial) -> bool:
    """Tells whether the target has unknown classes."""
    from sklearn.manifold import TSNE  # a second to import, so only when needed

    embeddings, truth, known = kept_embeddings(trial.arrays)
    rows = np.random.default_rng(0).permutation(len(truth))[:MOST_POINTS]
    panel.set_title(trial.configuration.name)
    panel.axis("off")
    if len(rows) > 2:  # fewer cannot be laid out
        x, y = TSNE(perplexity=min(30, len(rows) / 3), random_state=0).fit_transform(embeddings[rows]).T
        coloured = ~known[rows] | known.all()
        classes = np.unique(truth[rows][coloured], return_inverse=True)[1]
        panel.scatter(x[~coloured], y[~coloured], s=4, color="black")
        panel.scatter(x[coloured], y[coloured], s=4, color=matplotlib.colormaps["tab20"](classes % 20))
    return not known.all()
