"""Train the rule of `auto`, and beside it one rule for each family of data that has never seen that family.

    python scripts/rule/embed.py data/ work/
    python scripts/rule/train.py work/ --device cuda

The shipped rule is written into the package, and the left-out ones to work/rules/DATASET.safetensors.
"""

import argparse
import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"  # tasks are drawn in a process for each core

from multiprocessing import Pool
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy
import torch
from tasks import FAMILIES, GENERATED, Store, draw

from unida.auto.estimates import doubt
from unida.auto.evidence import CANDIDATES, Graph
from unida.auto.fitting import examine
from unida.auto.rule import ROUNDS, SHIPPED, logits
from unida.auto.source import summarise
from unida.model.arrays import unit

ALL = [*FAMILIES, GENERATED]
HELD = 0.86  # of left-out tasks lie within a range; a margin above the four in five that it promises


class Example(NamedTuple):
    family: str
    graph: Graph
    answers: np.ndarray  # a candidate's place, or that of "another class" or of unknown
    classes: int


def example(store, family, task):
    source = summarise(task.source.features, task.numbers(task.source.labels), len(task.classes))
    _, evidence, stands_for = examine(
        source, unit(task.target.features), task.names, store.vocabulary and store.vocabulary[1]
    )
    truth = task.numbers(task.target.labels)[np.unique(stands_for, return_index=True)[1]]
    found = evidence.graph.candidates == truth[:, None]
    answers = np.where(found.any(1), found.argmax(1), CANDIDATES + (truth < 0))
    graph = evidence.graph._replace(evidence=evidence.graph.evidence.astype(np.float16))
    return Example(family, graph, answers, len(task.classes))


def drawn(seed):
    family = ALL[seed % len(ALL)]
    return example(STORE, family, draw(STORE, family, np.random.default_rng(seed)))


class Examples:
    """All of them on the device, from which batches are cut."""

    def __init__(self, examples, device):
        def packed(arrays):
            return torch.from_numpy(np.concatenate(arrays)).to(device)

        self.device, self.families = device, np.array([each.family for each in examples])
        self.sizes, self.classes = np.array([(len(each.answers), each.classes) for each in examples]).T
        self.starts = self.sizes.cumsum() - self.sizes
        self.graph = Graph(*map(packed, zip(*(each.graph for each in examples), strict=True)))
        self.answers = packed([each.answers for each in examples])
        self.weights = packed([image_weights(each.answers) for each in examples])

    def batch(self, chosen):
        sizes, classes = self.sizes[chosen], self.classes[chosen]
        columns = np.stack(
            [self.starts[chosen], sizes.cumsum() - sizes, classes.cumsum() - classes, range(len(chosen))]
        )
        start, first, first_class, task = torch.from_numpy(columns.repeat(sizes, 1)).to(self.device)
        rows = start - first + torch.arange(sizes.sum(), device=self.device)
        evidence, candidates, neighbours, weights, points, _ = (each[rows] for each in self.graph)
        graph = Graph(
            evidence.float(), candidates + first_class[:, None], neighbours + first[:, None], weights, points, task
        )
        return graph, self.answers[rows], self.weights[rows]


def image_weights(answers):
    """Tasks count alike, but for tiny ones. The rarer of known and unknown counts somewhat more, as in the H-score."""
    unknown = answers > CANDIDATES
    weights = np.where(unknown, unknown.mean(), 1 - unknown.mean()).clip(0.05) ** -0.3
    return (weights / weights.sum() * min(1, 0.25 + len(answers) / 60)).astype(np.float32)


def new_networks(count, inputs, width, device):
    shapes = {"input": (inputs, 2 * width), "hidden": (2 * width, width), "candidate": (width, 1), "rest": (width, 2)}
    for step in range(ROUNDS):
        shapes |= {f"pair{step}": (2 * width + 6, width), f"image{step}": (3 * width + 3, width)}
        shapes[f"update{step}"] = (width, width)
    weights = {name: torch.randn(count, *shape) * (0.5 / shape[0]) ** 0.5 for name, shape in shapes.items()}
    weights |= {f"{name}.bias": torch.zeros(count, shape[1]) for name, shape in shapes.items()}
    return {name: each.to(device).requires_grad_() for name, each in weights.items()}


def train(examples, left_out, steps, width=32, tasks=24, rate=4e-3, decay=0.1, noise=0.15):
    """A network for each entry of `left_out`. They share their batches, and each ignores the families in its entry."""
    torch.manual_seed(0)
    random, sample = np.random.default_rng(0), examples.graph.evidence[::7, 0].float()
    mean, spread = sample.mean(0), sample.std(0) + 0.02
    mean[0], spread[0] = 0, 1
    networks = new_networks(len(left_out), len(mean), width, examples.device)
    seen = torch.tensor(np.array([~np.isin(examples.families, each) for each in left_out]), device=examples.device)
    optimiser = torch.optim.AdamW(networks.values(), rate, weight_decay=decay)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.1)

    def loss(weights, counted, graph, answers):
        losses = [
            -(each.log_softmax(1).gather(1, answers[:, None])[:, 0] * counted).sum() for each in logits(weights, graph)
        ]
        return (losses[-1] + 0.2 * sum(losses[:-1])) / tasks

    for _ in range(steps):
        chosen = random.integers(len(examples.sizes), size=tasks)
        graph, answers, weights = examples.batch(chosen)
        # One offset for a whole task, so that a network cannot learn a dataset's numbers by heart.
        offsets = noise * torch.randn(tasks, 1, len(mean), device=examples.device)
        offsets[..., 0] = 0
        graph = graph._replace(evidence=(graph.evidence - mean) / spread + offsets[graph.task])
        counted = seen[:, chosen][:, graph.task] * weights
        optimiser.zero_grad()
        torch.vmap(loss, (0, 0, None, None))(networks, counted, graph, answers).sum().backward()
        norms = sum(each.grad.flatten(1).square().sum(1) for each in networks.values()).sqrt().clamp(min=1)
        for each in networks.values():
            each.grad /= norms.view(-1, *[1] * (each.ndim - 1))
        optimiser.step()
        schedule.step()
    networks = {name: each.detach() for name, each in networks.items()}
    networks["input"] /= spread[:, None]
    networks["input.bias"] -= mean @ networks["input"]
    return networks


@torch.no_grad()
def last_logits(networks, examples, chosen):
    """For each task: networks x images x answers, and the true answers."""
    results = []
    for some in np.array_split(chosen, -(-len(chosen) // 32)):
        graph, answers, _ = examples.batch(some)
        last = torch.vmap(lambda weights, graph: logits(weights, graph)[-1], (0, None))(networks, graph).cpu()
        results += zip(
            last.split(examples.sizes[some].tolist(), 1),
            answers.cpu().split(examples.sizes[some].tolist()),
            strict=True,
        )
    return results


def calibration(results):
    """The temperature and the ranges that suit these results, of networks that had not seen their families."""

    def probabilities(last, temperature):
        return (last / temperature).softmax(2).mean(0)

    def surprise(temperature):
        return sum(-probabilities(last, temperature).gather(1, truth[:, None]).log().mean() for last, truth in results)

    temperature, errors = min(np.arange(0.9, 2, 0.1), key=surprise), []
    for last, truth in results:
        each = probabilities(last, temperature)
        confidence, given = each.index_fill(1, torch.tensor(CANDIDATES), 0).max(1)
        misses = (
            (given == truth).float().mean() - confidence.mean(),
            (truth > CANDIDATES).float().mean() - each[:, -1].mean(),
        )
        errors.append(np.array(misses) / doubt(confidence.numpy()))
    low, high = np.quantile(errors, [(1 - HELD) / 2, (1 + HELD) / 2], axis=0)
    return {"temperature": np.array([temperature]), "ranges": np.stack([-low, high], 1).clip(0)}


def write_rules(examples, members, steps, folder, **options):
    folds = [[family] for family in FAMILIES] + [[]]
    networks = train(examples, [fold for fold in folds for _ in range(members)], steps, **options)
    rules = [{name: each[fold * members :][:members] for name, each in networks.items()} for fold in range(len(folds))]
    results = {
        family: last_logits(rule, examples, np.flatnonzero(examples.families == family)[:100])
        for family, rule in zip(FAMILIES, rules, strict=False)
    }
    folder.mkdir(parents=True, exist_ok=True)
    for fold, rule in zip(folds, rules, strict=True):
        tensors = {name: each.cpu().numpy() for name, each in rule.items()}
        tensors |= calibration([each for family, some in results.items() if family not in fold for each in some])
        for name in FAMILIES[fold[0]] if fold else ["all"]:
            halves = {key: np.ascontiguousarray(each, np.float16) for key, each in tensors.items()}
            safetensors.numpy.save_file(halves, folder / f"{name}.safetensors")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path, help="the folder that embed.py filled")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--tasks", type=int, default=11_000)
    parser.add_argument("--steps", type=int, default=1_500)
    parser.add_argument("--members", type=int, default=3, help="networks in a rule")
    arguments = parser.parse_args()
    STORE = Store(arguments.work)
    with Pool() as pool:
        examples = Examples(pool.map(drawn, range(arguments.tasks), 16), arguments.device)
    write_rules(examples, arguments.members, arguments.steps, arguments.work / "rules")
    SHIPPED.write_bytes((arguments.work / "rules/all.safetensors").read_bytes())
