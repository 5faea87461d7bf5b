"""The learned rule: a small network that turns evidence into probabilities. scripts/rule/ trains it.

In each round, an image hears what the round before made of its neighbours, of its candidate classes and of the whole
target. The shipped rule is the mean of a few such networks.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy

from unida.auto.evidence import Graph
from unida.errors import UnidaError
from unida.model.arrays import Array, joined, library, rows_at, softmax, sums_by

SHIPPED = Path(__file__).with_name("rule.safetensors")
ROUNDS = 3
PROCESS = ("kernel_slope", "kernel_weights", "noise", "new_name", "sharpness", "least_share")


@dataclass(frozen=True)
class Rule:
    networks: list[dict[str, np.ndarray]]
    calibration: np.ndarray  # from a task's signs of difficulty to the powers that make its confidence right
    ranges: np.ndarray  # for accuracy and the unknown share: how far below and above an estimate the truth may lie
    process: dict[str, np.ndarray]  # how the user's labels spread; see `unida.auto.labels`

    def probabilities(self, graph: Graph) -> np.ndarray:
        """Images x (candidates, any other class, unknown)."""
        return np.mean([softmax(logits(each, graph)[-1]) for each in self.networks], 0)


@cache
def load_rule(file: Path = SHIPPED) -> Rule:
    try:
        tensors = {name: each.astype(np.float32) for name, each in safetensors.numpy.load_file(file).items()}
        calibration, ranges = tensors.pop("calibration"), tensors.pop("ranges")
        process = {name: tensors.pop(name) for name in PROCESS}
    except (KeyError, OSError, safetensors.SafetensorError):
        raise UnidaError(f"{file} is not a rule. Give a file that scripts/rule/train.py wrote.") from None
    networks = [dict(zip(tensors, each, strict=True)) for each in zip(*tensors.values(), strict=True)]
    return Rule(networks, calibration, ranges, process)


def logits(weights: Mapping[str, Array], graph: Graph) -> list[Array]:
    """After each round, starting with none."""
    xp = library(graph.evidence)

    def layer(name: str, inputs: Array) -> Array:
        flat = inputs.reshape(-1, inputs.shape[-1]) @ weights[name] + weights[f"{name}.bias"]
        return flat.reshape(*inputs.shape[:-1], -1)

    def answer(hidden: Array) -> Array:
        own = layer("candidate", hidden)[..., 0] + 30 * (graph.evidence[..., 0] - 1)
        return joined(own, layer("rest", (softmax(own)[..., None] * hidden).sum(1)))

    def summed(groups: Array, rows: Array) -> Array:
        """Over all that share a group, for each of them."""
        flat = rows.reshape(-1, rows.shape[-1])
        return rows_at(sums_by(groups.reshape(-1), flat, int(groups.max()) + 1), groups)

    hidden = layer("hidden", layer("input", graph.evidence).clip(0))
    results = [answer(hidden)]
    same = graph.candidates[:, :, None, None] == graph.candidates[graph.neighbours][:, None]
    links = (same * graph.weights[:, None, :, None]).reshape(*graph.candidates.shape, -1)
    for step in range(ROUNDS):
        shares = softmax(results[-1])[:, :-2, None]
        known, ones = shares.sum(1), xp.ones_like(graph.weights[:, :1])
        image = joined((softmax(results[-1][:, :-2])[..., None] * hidden).sum(1), known)
        task = summed(graph.task, joined(image, ones))
        around = joined(
            image, (graph.weights[..., None] * rows_at(image, graph.neighbours)).sum(1), task[:, :-1] / task[:, -1:]
        )

        mass = summed(graph.candidates, shares)
        members = summed(graph.candidates, shares * hidden) / (mass + 0.5)
        # The cosine to the mean of the class's other images, from sums that are taken once for each class.
        flat = (shares * graph.points[:, None]).reshape(-1, graph.points.shape[1])
        sums = sums_by(graph.candidates.reshape(-1), flat, int(graph.candidates.max()) + 1)
        product = (rows_at(sums, graph.candidates) * graph.points[:, None]).sum(-1)[..., None]
        square = rows_at((sums * sums).sum(-1)[:, None], graph.candidates) - 2 * shares * product + shares * shares
        likeness = (product - shares) / (square.clip(0) + 0.05) ** 0.5
        votes = (links * rows_at(shares, graph.neighbours).reshape(len(shares), 1, -1)).sum(-1)[..., None]
        usual = summed(graph.task, joined((shares * mass).sum(1), known))
        size = xp.log((mass + 0.5) * (usual[:, None, 1:] + 0.5) / (usual[:, None, :1] + 0.5)) / 3
        typical = summed(graph.candidates, shares * likeness) / (mass + 0.5)
        heard = joined(hidden, members, shares, votes, likeness, likeness - typical, size, 1 / (1 + mass))

        update = layer(f"pair{step}", heard) + layer(f"image{step}", around)[:, None]
        hidden = hidden + layer(f"update{step}", update.clip(0))
        results.append(answer(hidden))
    return results
