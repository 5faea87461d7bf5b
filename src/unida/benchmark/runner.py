"""Running every configuration on every task, one result file a run, so that a benchmark resumes where it stopped."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, product
from pathlib import Path

from unida.benchmark.configurations import Configuration
from unida.benchmark.measures import keep_arrays, measured, probed, truth_of
from unida.benchmark.tasks import Task
from unida.benchmark.trials import Extras, Result, Trial
from unida.errors import UnidaError
from unida.evaluation.metrics import metrics
from unida.files import write_json
from unida.model.predictions import Predictions
from unida.progress import progress

log = logging.getLogger(__name__)


def run_benchmark(
    tasks: Sequence[Task], configurations: Sequence[Configuration], seeds: Sequence[int], out: Path, extras: Extras
) -> list[Trial]:
    """A refused run is reported, is not kept, and does not stop the others."""
    datasets = dict.fromkeys(task.dataset for task in tasks)
    on_dataset = {dataset: [each.on(dataset) for each in configurations] for dataset in datasets}
    for configuration in chain(*on_dataset.values()):
        configuration.adapter()  # mistakes show before any run
    trials = []
    with progress("Benchmark", len(tasks) * len(configurations) * len(seeds), "runs") as bar:
        for task in tasks:
            data = task.name, task.source.digest(), task.target.digest()
            for configuration, seed in product(on_dataset[task.dataset], seeds):
                identity = hashlib.sha256(repr((*data, configuration.identity, seed)).encode()).hexdigest()
                trial = Trial(task, configuration, seed, out / "runs" / f"{identity[:20]}.json", {})
                try:
                    result = _finished(trial, extras)
                except UnidaError as error:
                    log.warning("%s refused %s: %s", configuration.name, task.name, error)
                    result = {"error": str(error)}
                trials.append(replace(trial, result=result))
                bar.update()
    return trials


def _finished(trial: Trial, extras: Extras) -> Result:
    """A finished run is repeated only if it did not keep what an analysis needs."""
    result = json.loads(trial.file.read_bytes()) if trial.file.exists() else {}
    lacks_arrays = (extras.probe or extras.tsne) and not trial.arrays.exists()
    if not result or lacks_arrays or (extras.curves and "learning" not in result):
        result = _run(trial, extras.curves)
    if not extras.probe:
        result.pop("probe", None)  # or a table would show it for some runs and not others
    elif "probe" not in result:
        result["probe"] = probed(trial.arrays)
        write_json(trial.file, result)
    return result


def _run(trial: Trial, curves: bool) -> Result:
    task, adapter = trial.task, trial.configuration.adapter(trial.seed)
    checkpoint, so_far = trial.file.with_suffix(".checkpoint"), trial.file.with_suffix(".learning")
    learning = json.loads(so_far.read_bytes()) if so_far.exists() else {}

    def watch(stage: str, step: int, predictions: Predictions) -> None:
        learning.setdefault(stage, {})[str(step)] = metrics(predictions, *truth_of(task, predictions), h3=False)
        write_json(so_far, learning)  # a resumed run does not pass its early steps again

    source = task.source.items, task.source.labels
    adapter.fit(source, task.target.items, checkpoint=checkpoint, watch=watch if curves else None)
    result = measured(task, adapter) | ({"learning": learning} if curves else {})
    keep_arrays(task, adapter, trial.arrays)
    write_json(trial.file, result)
    checkpoint.unlink(missing_ok=True)
    so_far.unlink(missing_ok=True)
    return result
