"""From the features of two domains to a classifier, and what it says of itself."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unida.auto.anchors import classifier_of
from unida.auto.estimates import WIDE_GAP, Estimate, confidence, estimate, signs_of
from unida.auto.labels import prior_of
from unida.auto.neighbours import leaders
from unida.auto.passes import judge
from unida.auto.rule import SHIPPED, load_rule
from unida.auto.source import duplicates, summarise
from unida.model.anchors import AnchorClassifier
from unida.model.arrays import unit

SAMPLE_PER_CLASS = 20
MOST_SCORES = 20_000_000  # images x classes in the sample
COPY = 0.95  # target images above this cosine, about their mean, count once
FAR_APART = 0.65  # an expected accuracy below which the labels should not be used unchecked
MANY_UNKNOWN = 0.4  # across a wide gap, so many rejections may be the doing of the domain, and not of new classes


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
    signs: np.ndarray  # of difficulty, to which scripts/rule/ fits the confidence


def fit(
    source: np.ndarray,
    labels: np.ndarray,
    target: np.ndarray,
    *,
    classes: int,
    names: np.ndarray | None = None,
    words: np.ndarray | None = None,
    unknowns: bool = True,
    settings: AutoSettings = AutoSettings(),
) -> Fit:
    """Both domains are ordered by a hash of their content, so their first rows are a random sample.

    `names` has a text embedding for each class, and a class may then have no picture. `words` are other things'.
    """
    rule = load_rule(Path(settings.rule or SHIPPED))
    size = max(settings.sample, min(SAMPLE_PER_CLASS * classes, MOST_SCORES // classes))
    sample = unit(_own_images(target[:size], source))
    summary = summarise(source, labels, classes)
    space, evidence, answers, distance = judge(rule, summary, sample[without_copies(sample)], names, words, unknowns)
    signs = signs_of(answers, distance)
    classifier = classifier_of(space, evidence, answers, np.exp(signs @ rule.calibration), rule)

    prior = prior_of(classifier, sample)
    known, unknown = prior.probabilities[:, :-1], prior.probabilities[:, -1] * unknowns
    sure = confidence(known.max(1) / (known.sum(1) + unknown), unknown)
    accuracy = estimate(sure.mean(), sure, rule.ranges[0])
    return Fit(
        classifier,
        accuracy,
        estimate(unknown.mean(), sure, rule.ranges[1] * unknowns),
        accuracy.value < FAR_APART or (distance > WIDE_GAP and float((unknown > 0.5).mean()) > MANY_UNKNOWN),
        summary.accuracy,
        summary.suspects,
        duplicates(source, summary),
        signs,
    )


def without_copies(target: np.ndarray) -> np.ndarray:
    """The rows that are left when each image stands for its near copies."""
    return np.unique(leaders(unit(target - target.sum(0) / (len(target) + 1)), COPY))


def _own_images(target: np.ndarray, source: np.ndarray) -> np.ndarray:
    """Without the source's images, beside which the rest would seem poor matches; unless there are few others."""
    known = {hash(row.tobytes()) for row in source}
    own = np.array([hash(row.tobytes()) not in known for row in target])
    return target[own] if own.mean() >= 0.2 else target
