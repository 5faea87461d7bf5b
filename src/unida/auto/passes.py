"""The rule's two passes over a target. The first one's answers give the second a better space."""

import math
from typing import NamedTuple

import numpy as np

from unida.auto.evidence import Evidence, gather
from unida.auto.rule import Rule
from unida.auto.source import Source
from unida.auto.space import Space, adapted_space, fit_space, gap
from unida.model.arrays import joined, shares, softmax

MOST_SCORES_FOR_TWO_PASSES = 5_000_000  # images x classes; a second pass over more would take minutes
# In a small target, unknown images form no clusters and the rule overlooks them. Their log-odds are raised.
SMALL_TARGET, SMALL_TARGET_ODDS = 70, 1.4


class Judgement(NamedTuple):
    space: Space  # of the last pass, as is the evidence
    evidence: Evidence
    answers: np.ndarray  # images x (classes, then unknown)
    gap: float


def judge(
    rule: Rule, source: Source, target: np.ndarray, names: np.ndarray | None, words: np.ndarray | None, unknowns: bool
) -> Judgement:
    rise = SMALL_TARGET_ODDS / (1 + (len(target) / SMALL_TARGET) ** 2) if unknowns else -20

    def one_pass(space: Space, names: np.ndarray | None) -> tuple[Evidence, np.ndarray]:
        evidence = gather(source, space, target, names, words)
        answers = _over_classes(rule.probabilities(evidence.graph), evidence)
        answers[:, -1] *= math.exp(rise)
        return evidence, shares(answers)

    space = fit_space(source, target)
    first = Judgement(space, *one_pass(space, names), gap(source, space))
    if first.answers.size > MOST_SCORES_FOR_TWO_PASSES:
        return first
    space = adapted_space(source, target, first.answers)
    # With names and without, the rule errs on other images, so together they do better.
    evidence, answers = one_pass(space, None if source.counts.all() else names)
    return Judgement(space, evidence, shares(np.sqrt(first.answers) * np.sqrt(answers)), first.gap)


def _over_classes(probabilities: np.ndarray, evidence: Evidence) -> np.ndarray:
    """The rule's answers, with a column for each class. What it leaves to other classes goes to the closer ones."""
    candidates = evidence.graph.candidates[:, : len(evidence.prototypes)]
    scores = 4 * evidence.points @ evidence.prototypes.T
    np.put_along_axis(scores, candidates, -30, 1)
    known = softmax(scores) * probabilities[:, -2:-1]
    known[np.arange(len(known))[:, None], candidates] += probabilities[:, : candidates.shape[1]]
    return joined(known, probabilities[:, -1:]) + np.float32(1e-9)
