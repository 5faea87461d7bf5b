"""DANCE's paper recipe on amazon to webcam, open-partial, scored every 100 steps in results/reproduction.csv.

The schedule is the paper's whole one. Stop it at any time: the same command goes on from its checkpoint.
"""

import argparse
import csv
from pathlib import Path

from unida import Adapter
from unida.benchmark.datasets import draw_tasks, read_datasets
from unida.benchmark.measures import truth_of
from unida.evaluation.metrics import metrics
from unida.training import loop

SCORES = "os", "os_star", "unk", "hos"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds office31/")
    parser.add_argument("work", type=Path, help="for the checkpoint")
    parser.add_argument("method", choices=["dance", "source-only"])
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results/reproduction.csv")
    options = parser.parse_args()
    loop.WATCH_POINTS = 100
    datasets = read_datasets("office-31", options.data, ["open-partial"], ["amazon:webcam"])
    [task] = draw_tasks(datasets, "listed", [], [])
    with options.out.open("a", 1, newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        if not file.tell():
            table.writerow(["method", "task", "stage", "step", *SCORES])

        def note(stage, step, predictions):
            found = metrics(predictions, *truth_of(task, predictions), h3=False)
            table.writerow([options.method, task.name, stage, step, *(f"{100 * found[key]:.1f}" for key in SCORES)])

        source, checkpoint = (task.source.items, task.source.labels), options.work / f"{options.method}.checkpoint"
        Adapter(options.method, recipe="paper").fit(source, task.target.items, checkpoint=checkpoint, watch=note)


if __name__ == "__main__":
    main()
