"""From the features of two domains to a classifier, and what it says of itself."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unida.auto.anchors import classifier_of
from unida.auto.estimates import Estimate, confidence, estimate
from unida.auto.evidence import Evidence, gather
from unida.auto.neighbours import leaders
from unida.auto.rule import SHIPPED, load_rule
from unida.auto.source import Source, duplicates, summarise
from unida.auto.space import Space, fit_space
from unida.model.anchors import AnchorClassifier
from unida.model.arrays import joined, softmax, sums_by, top, unit

SAMPLE_PER_CLASS = 20
MOST_SCORES = 20_000_000  # images x classes in the sample
COPY = 0.95  # target images above this cosine, about their mean, count once
GROUP_NAMES = 3
LEAST_TRUST = 0.3  # names that agree less with the source's pictures are ignored
# In a small target, unknown images form no clusters and the rule overlooks them. Their log-odds are raised.
SMALL_TARGET, SMALL_TARGET_ODDS = 100, 0.9
FAR_APART = 0.6  # an expected accuracy below which the labels should not be used unchecked

Vocabulary = tuple[Sequence[str], np.ndarray]


@dataclass(frozen=True)
class AutoSettings:
    sample: int = 5_000  # the most target images that the rule reads, or 20 a class if that is more
    rule: str | None = None  # a file of other weights for the rule


@dataclass(frozen=True)
class Fit:
    classifier: AnchorClassifier
    expected_accuracy: Estimate
    unknown_share: Estimate
    far_apart: bool
    source_accuracy: float | None
    suspects: dict[int, int]
    duplicates: list[list[int]]
    group_names: dict[int, list[str]]


def fit(
    source: np.ndarray,
    labels: np.ndarray,
    target: np.ndarray,
    *,
    classes: int,
    names: np.ndarray | None = None,
    vocabulary: Vocabulary | None = None,
    unknowns: bool = True,
    settings: AutoSettings = AutoSettings(),
) -> Fit:
    """Both domains are ordered by a hash of their content, so their first rows are a random sample.

    `names` has a text embedding for each class, and a class may then have no picture.
    """
    rule = load_rule(Path(settings.rule or SHIPPED))
    size = max(settings.sample, min(SAMPLE_PER_CLASS * classes, MOST_SCORES // classes))
    sample = unit(_own_images(target[:size], source))
    summary = summarise(source, labels, classes)
    space, evidence, stands_for = examine(summary, sample, names, vocabulary and vocabulary[1])
    answers = spread_over_classes(rule.probabilities(evidence.graph), evidence)
    if names is not None and summary.counts.all():
        # With names and without, the rule errs on other images, so together they do better on average.
        plain = examine(summary, sample, None, None)[1]
        without = spread_over_classes(rule.probabilities(plain.graph), plain)
        evidence, answers = (evidence, np.sqrt(answers * without)) if evidence.trust > LEAST_TRUST else (plain, without)
    answers[:, -1] *= math.exp(SMALL_TARGET_ODDS / (1 + (len(answers) / SMALL_TARGET) ** 2)) if unknowns else 1e-9
    answers /= answers.sum(1, keepdims=True)
    classifier = classifier_of(space, evidence, answers, rule)
    rows = answers[stands_for]
    sure = confidence(rows[:, :-1].max(1), rows[:, -1])
    accuracy = estimate(sure.mean(), sure, rule.ranges[0])
    return Fit(
        classifier,
        accuracy,
        estimate(rows[:, -1].mean(), sure, rule.ranges[1] * unknowns),
        accuracy.value < FAR_APART,
        summary.accuracy,
        summary.suspects,
        duplicates(source, summary),
        _group_names(classifier, sample, vocabulary) if vocabulary else {},
    )


def examine(
    source: Source, target: np.ndarray, names: np.ndarray | None, words: np.ndarray | None
) -> tuple[Space, Evidence, np.ndarray]:
    """The evidence on a target's distinct images, and for each of its images the one that stands for it."""
    distinct, stands_for = np.unique(
        leaders(unit(target - target.sum(0) / (len(target) + 1)), COPY), return_inverse=True
    )
    space = fit_space(source, target[distinct])
    return space, gather(source, space, target[distinct], names, words), stands_for


def spread_over_classes(probabilities: np.ndarray, evidence: Evidence) -> np.ndarray:
    """The rule's answers, with a column for each class. What it leaves to other classes goes to the closer ones."""
    candidates = evidence.graph.candidates[:, : len(evidence.prototypes)]
    scores = 4 * evidence.points @ evidence.prototypes.T
    np.put_along_axis(scores, candidates, -30, 1)
    known = softmax(scores) * probabilities[:, -2:-1]
    known[np.arange(len(known))[:, None], candidates] += probabilities[:, : candidates.shape[1]]
    return joined(known, probabilities[:, -1:]) + np.float32(1e-9)


def _own_images(target: np.ndarray, source: np.ndarray) -> np.ndarray:
    """Without the source's images, beside which the rest would seem poor matches; unless there are few others."""
    known = {hash(row.tobytes()) for row in source}
    own = np.array([hash(row.tobytes()) not in known for row in target])
    return target[own] if own.mean() >= 0.2 else target


def _group_names(classifier: AnchorClassifier, sample: np.ndarray, vocabulary: Vocabulary) -> dict[int, list[str]]:
    words, embeddings = vocabulary
    groups = classifier.prior(sample).group
    means = sums_by(groups + 1, sample, groups.max() + 2)[1:]
    best = top(means @ embeddings.T, min(GROUP_NAMES, len(words)))[1]
    return {int(group): [str(words[each]) for each in best[group]] for group in np.unique(groups[groups >= 0])}
