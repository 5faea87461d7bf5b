"""Train the rule of `auto`, as ten networks that each leave out two families of data.

    python scripts/rule/embed.py data/ work/
    python scripts/rule/train.py work/

The shipped rule is written into the package, and the left-out ones to work/rules/DATASET.safetensors.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # tasks are drawn in a process for each core

import multiprocessing
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

import calibration
import numpy as np
import process
import safetensors.numpy
import torch
from tasks import FAMILIES, GENERATED, Store, draw
from torch.nn.functional import cross_entropy

from unida.auto.evidence import CANDIDATES, Graph, gather
from unida.auto.fitting import without_copies
from unida.auto.rule import ROUNDS, SHIPPED, logits
from unida.auto.source import summarise
from unida.auto.space import fit_space
from unida.model.arrays import sums_by, unit

DRAWN = [*FAMILIES, "food", GENERATED]  # the one family with many look-alike classes counts twice
POOLED = 0.25  # of the tasks join several families, whose classes then lie in tight bunches as products do
TASKS, STEPS = 3_600, 1_400


class Example(NamedTuple):
    families: set
    graph: Graph
    answers: np.ndarray  # a candidate's place, or that of "another class" or of unknown
    classes: int


def example(store, families, task):
    source = summarise(task.source.features, task.numbers(task.source.labels), len(task.classes))
    distinct = task.target.take(without_copies(unit(task.target.features)))
    target, truth = unit(distinct.features), task.numbers(distinct.labels)
    evidence = gather(source, fit_space(source, target), target, task.names, store.words)
    found = evidence.graph.candidates == truth[:, None]
    answers = np.where(found.any(1), found.argmax(1), CANDIDATES + (truth < 0))
    graph = evidence.graph._replace(evidence=evidence.graph.evidence.astype(np.float16))
    return Example(families, graph, answers, len(task.classes))


def drawn(seed):
    random = np.random.default_rng(seed)
    families = [DRAWN[seed % len(DRAWN)]]
    if families != [GENERATED] and random.random() < POOLED:
        families = sorted({*families, *random.choice(list(FAMILIES), random.integers(1, 3)).tolist()})
    return example(STORE, set(families), draw(STORE, families, random))


def batch(examples):
    """Several tasks as one graph, with its answers and the weight of each image."""
    graphs, images, classes = [], 0, 0
    for task, (_, graph, answers, count) in enumerate(examples):
        moved = {"candidates": graph.candidates + classes, "neighbours": graph.neighbours + images}
        graphs.append((*graph._replace(**moved, task=graph.task + task), answers, image_weights(answers)))
        images, classes = images + len(answers), classes + count
    evidence, *rest, answers, weights = (torch.from_numpy(np.concatenate(each)) for each in zip(*graphs, strict=True))
    return Graph(evidence.float(), *rest), answers, weights


def image_weights(answers):
    """Tasks count alike, but for tiny ones. The rarer of known and unknown counts somewhat more, as in the H-score."""
    unknown = answers > CANDIDATES
    weights = np.where(unknown, unknown.mean(), 1 - unknown.mean()).clip(0.05) ** -0.45
    return (weights / weights.sum() * min(1, 0.3 + len(answers) / 60)).astype(np.float32)


def soft_scores(last, answers, task):
    """Each task's H-score, or its accuracy where it has only known or only unknown images, with soft decisions."""
    unknown = answers > CANDIDATES
    rejected = torch.sigmoid(2.5 * (last[:, -1] - last[:, :-1].logsumexp(1)))
    closest = last[:, :CANDIDATES].softmax(1).gather(1, answers.clamp(max=CANDIDATES - 1)[:, None])[:, 0]
    right = torch.where(unknown, rejected, (1 - rejected) * closest.detach() * (answers < CANDIDATES))
    sides, count = torch.stack([~unknown, unknown], 1).float(), int(task[-1]) + 1
    sizes = sums_by(task, sides, count)
    shares = sums_by(task, sides * right[:, None], count) / sizes.clamp(min=1)
    return torch.where(sizes.all(1), 2 * shares.prod(1) / (shares.sum(1) + 0.02), shares.sum(1))


def new_network(inputs, width):
    shapes = {"input": (inputs, 2 * width), "hidden": (2 * width, width), "candidate": (width, 1), "rest": (width, 2)}
    for step in range(ROUNDS):
        shapes |= {f"pair{step}": (2 * width + 6, width), f"image{step}": (3 * width + 3, width)}
        shapes[f"update{step}"] = (width, width)
    weights = {name: torch.randn(shape) * (0.5 / shape[0]) ** 0.5 for name, shape in shapes.items()}
    weights |= {f"{name}.bias": torch.zeros(shape[1]) for name, shape in shapes.items()}
    return {name: each.requires_grad_() for name, each in weights.items()}


def train(examples, seed, steps, width=32, tasks=7, rate=5e-3, decay=0.1, noise=0.3, aim=1.5):
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    random = np.random.default_rng(seed)
    sample = torch.from_numpy(np.concatenate([each.graph.evidence[:20, :2] for each in examples])).float().flatten(0, 1)
    mean, spread = sample.mean(0), sample.std(0) + 0.02
    mean[0], spread[0] = 0, 1
    network = new_network(len(mean), width)
    optimiser = torch.optim.AdamW(network.values(), rate, weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.1)
    for _ in range(steps):
        graph, answers, weights = batch([examples[each] for each in random.integers(len(examples), size=tasks)])
        # One offset for a whole task, so that a network cannot learn a dataset's numbers by heart.
        offsets = noise * torch.randn(tasks, 1, len(mean)).index_fill(2, torch.tensor(0), 0) - mean / spread
        graph = graph._replace(evidence=torch.addcdiv(offsets[graph.task], graph.evidence, spread))
        rounds = logits(network, graph)
        losses = [cross_entropy(each, answers, reduction="none") @ weights for each in rounds]
        score = soft_scores(rounds[-1], answers, graph.task)[graph.task] @ weights
        optimiser.zero_grad()
        ((losses[-1] + 0.2 * sum(losses[:-1]) - aim * score) / tasks).backward()
        torch.nn.utils.clip_grad_norm_(network.values(), 1)
        optimiser.step()
        schedule.step()
    network = {name: each.detach() for name, each in network.items()}
    network["input"] /= spread[:, None]
    network["input.bias"] -= mean @ network["input"]
    return network


def write_rules(networks, folder):
    """A family's rule is made of the networks that left it out. All else in it is fitted to the other families."""
    folder.mkdir(parents=True, exist_ok=True)

    def write(rules):
        for family, tensors in rules.items():
            members = unaware_of(family, networks)
            stacked = {name: np.stack([each[name] for each in members]) for name in members[0]}
            halves = {key: np.ascontiguousarray(each, np.float16) for key, each in (stacked | tensors).items()}
            for name in FAMILIES.get(family, [family]):
                safetensors.numpy.save_file(halves, folder / f"{name}.safetensors")

    rules = dict.fromkeys([*FAMILIES, "all"], calibration.START | process.START)
    for part in (calibration, process):  # the labels' process is fitted to calibrated answers
        write(rules)
        found = dict(zip(FAMILIES, in_processes(partial(episodes, part.episodes), FAMILIES), strict=True))
        others = [[each for other in FAMILIES if other != family for each in found[other]] for family in rules]
        fits = zip(rules.items(), in_processes(part.fit, others), strict=True)
        rules = {family: tensors | fitted for (family, tensors), fitted in fits}
    write(rules)


def episodes(of, family):
    return of(STORE, family)


def in_processes(function, arguments):
    with multiprocessing.get_context("fork").Pool() as pool:
        return pool.map(function, arguments, 1)


def left_out(number):
    families = list(FAMILIES)
    return families[number], families[(number + 4) % len(families)]


def unaware_of(family, networks):
    return [each for number, each in enumerate(networks) if family in left_out(number) or family not in FAMILIES]


def trained(number):
    return train([each for each in EXAMPLES if each.families.isdisjoint(left_out(number))], number, STEPS)


if __name__ == "__main__":
    work = Path(sys.argv[1])
    STORE = Store(work)
    EXAMPLES = in_processes(drawn, range(TASKS))
    write_rules(in_processes(trained, range(len(FAMILIES))), work / "rules")
    SHIPPED.write_bytes((work / "rules/all.safetensors").read_bytes())
