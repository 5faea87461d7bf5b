"""From a suite file, a known dataset or a folder of domains to the tasks to run."""

from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import permutations
from pathlib import Path

from unida.benchmark.catalogue import CATALOGUE
from unida.benchmark.class_counts import openness_tasks, source_private_tasks, unknown_class_tasks
from unida.benchmark.layouts import domains_in, read_known
from unida.benchmark.splits import chosen_splits
from unida.benchmark.suite import Dataset, Pair, domains_of, read_suite
from unida.benchmark.tasks import Task, read_domain
from unida.benchmark.variations import generated_task, stress_tasks, unlisted_tasks
from unida.data.classes import loosely
from unida.errors import UnidaError

KINDS = {"listed": Dataset.tasks, "unlisted": unlisted_tasks, "stress": stress_tasks}
STUDIES = {"openness": openness_tasks, "unknown-classes": unknown_class_tasks, "source-private": source_private_tasks}


def read_datasets(name: str, root: Path, splits: list[str], pairs: list[str]) -> list[Dataset]:
    """`splits` and `pairs`, where given, replace the dataset's own."""
    wanted = [_pair(text) for text in dict.fromkeys(pairs)]
    if name.lower().endswith(".json"):
        if pairs:
            raise UnidaError("A suite lists its own pairs. Choose among them with --only, not --pair.")
        datasets = read_suite(Path(name), root)
    elif known := {loosely(each): known for each, known in CATALOGUE.items()}.get(loosely(name)):
        datasets = [read_known(known, root, wanted or known.pairs)]
        splits = splits or [split for split in known.splits if not split.startswith("ros-")]
    else:
        datasets = [_read_folder(name, root, wanted)]
    return [replace(each, shifts=chosen_splits(splits or list(each.shifts), each.shifts)) for each in datasets]


def draw_tasks(datasets: list[Dataset], kind: str, counts: list[int], only: list[str]) -> list[Task]:
    """`kind` is one of KINDS or STUDIES; `only` keeps the tasks whose names hold one of its patterns."""
    if counts and kind not in STUDIES:
        raise UnidaError(f"--counts goes with a study. Add --tasks with one of: {', '.join(STUDIES)}.")
    drawn = [
        task for each in datasets for task in (STUDIES[kind](each, counts) if kind in STUDIES else KINDS[kind](each))
    ]
    if kind == "stress":
        drawn.append(generated_task())
    chosen = [task for task in drawn if not only or any(fnmatchcase(task.name, f"*{each}*") for each in only)]
    if not chosen:
        hint = (
            f"Names look like {drawn[0].name!r}."
            if drawn
            else "Give --split SHARED/SOURCE-ONLY/TARGET-ONLY, as in 10/5/5."
        )
        raise UnidaError(f"No task is left to run. {hint}")
    return chosen


def _read_folder(name: str, root: Path, pairs: list[Pair]) -> Dataset:
    folder = next(filter(Path.is_dir, (root / name, Path(name))), None)
    if folder is None:
        raise UnidaError(
            f"There is no dataset {name!r}. Choose from {', '.join(CATALOGUE)}, a suite.json, or a folder of domains."
        )
    # A text file here is more likely a note than a list, unless a pair names it.
    found = [each.name for each in domains_in(folder) if each.is_dir() or Path(f"{each}.npz").exists()]
    pairs = pairs or list(permutations(found, 2))
    if not pairs:
        raise UnidaError(f"{folder} must hold two or more domains, as domain/class/image or domain.npz.")
    return Dataset(folder.resolve().name, {each: read_domain(folder / each) for each in domains_of(pairs)}, pairs, {})


def _pair(text: str) -> Pair:
    source, _, target = text.replace(">", ":").partition(":")
    if not source or not target or source == target:
        raise UnidaError(f"--pair takes two domains, as in --pair dslr:webcam, not {text!r}.")
    return source, target
