"""A suite's tasks on kept embeddings, and the saved model's results on them under the left-out rules."""

import csv
from pathlib import Path
from statistics import fmean

import numpy as np
from tasks import Domain, Task

from unida import auto
from unida.benchmark.suite import Dataset, read_suite
from unida.evaluation.metrics import calibration_error, score

SCRIPTS = Path(__file__).parents[1]


def suite_tasks(store, suite="wide", embedding="siglip", only=None, draw=Dataset.tasks):
    """(dataset, shift, pair, task)"""
    for dataset in read_suite(SCRIPTS / f"suites/{suite}.json", store.folder / embedding):
        for task in draw(dataset):
            if only in (None, task.shift):
                source, target = (Domain(side.items, side.labels) for side in (task.source, task.target))
                names = store.texts(task.source.classes) if embedding != "dino" else None
                yield task.dataset, task.shift, task.pair, Task(task.source.classes, source, target, names)


def shuffled(domain):
    """In a fixed random order, as the images' hashes would give."""
    return domain.take(np.random.default_rng(0).permutation(len(domain.labels)))


def fitted(store, dataset, task):
    """Under the rule that left `dataset` out; None is the shipped rule."""
    source = shuffled(task.source)
    return auto.fit(
        source.features,
        task.numbers(source.labels),
        shuffled(task.target).features,
        classes=len(task.classes),
        names=task.names,
        words=None if task.names is None else store.words,
        settings=auto.AutoSettings(rule=dataset and str(store.folder / f"rules/{dataset}.safetensors")),
    )


def answers(classifier, features):
    """Each image's class, or -1, and the confidence in it."""
    scores = classifier.scores(features)
    given = np.where(scores.unknown_score > 0.5, -1, scores.probabilities[:, :-1].argmax(1))
    return given, scores.probabilities[np.arange(len(given)), given]


def measures(given, confidence, truth):
    right = given == truth
    return {
        "score": score(given, truth),
        "accuracy": right.mean(),
        "sure_and_wrong": (~right & (confidence >= 0.9)).mean(),
        "calibration_error": calibration_error(confidence, right),
    }


def summary(rows, measure):
    """In per cent, for each dataset and then over datasets. Each shift of a dataset has as many pairs."""
    datasets = dict.fromkeys(row["dataset"] for row in rows)
    means = {name: 100 * fmean(row[measure] for row in rows if row["dataset"] == name) for name in datasets}
    return f"{fmean(means.values()):5.1f}  " + "  ".join(f"{name} {mean:.1f}" for name, mean in means.items())


def write_rows(name, rows):
    with (SCRIPTS / f"results/{name}.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)), lineterminator="\n")
        writer.writeheader()
        writer.writerows(
            {k: round(float(v), 4) if isinstance(v, float | np.floating) else v for k, v in row.items()} for row in rows
        )
