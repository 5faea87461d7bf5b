"""From the features of two domains to a classifier, and what it says of itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unida.auto.estimates import Estimate, confidence, estimate
from unida.auto.evidence import Evidence, gather
from unida.auto.neighbours import clusters, k_means, leaders
from unida.auto.rule import SHIPPED, Rule, load_rule
from unida.auto.source import Source, duplicates, summarise
from unida.auto.space import Space, fit_space
from unida.model.anchors import AnchorClassifier
from unida.model.arrays import joined, softmax, sums_by, top, unit

SAMPLE_PER_CLASS = 20
MOST_SCORES = 20_000_000  # images x classes in the sample
MOST_ANCHORS = 3_000
COPY = 0.95  # target images above this cosine, about their mean, count once
NEAREST, NEIGHBOUR_SLOPE = 5, 20.0  # the anchors that an image hears, and how much more it hears the nearest
REACH_SLOPE = 25.0
PROTOTYPE_SLOPE, PROTOTYPE_THRESHOLD, PROTOTYPE_DOUBT = 8.0, 0.47, 0.15  # the threshold is a share of a good match
SAME_IMAGE = 0.98  # the cosine within which a label holds: its image's copies, and other machines' rounding
TOGETHER = 0.35  # the mean cosine within a group of unknown images
GROUP_NAMES = 3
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
    sample = unit(target[: max(settings.sample, min(SAMPLE_PER_CLASS * classes, MOST_SCORES // classes))])
    summary = summarise(source, labels, classes)
    space, evidence, stands_for = examine(summary, sample, names, vocabulary and vocabulary[1])
    answers = spread_over_classes(rule.probabilities(evidence.graph), evidence)
    if not unknowns:
        answers = joined(answers[:, :-1] / answers[:, :-1].sum(1, keepdims=True), 1e-9 * answers[:, -1:])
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


def classifier_of(space: Space, evidence: Evidence, answers: np.ndarray, rule: Rule) -> AnchorClassifier:
    anchors, neighbourhoods, cosines = evidence.points, evidence.neighbourhoods, evidence.neighbour_cosines
    reach = np.clip(np.quantile(cosines, 0.05), 0.3 if len(anchors) > 100 else 0.5, 0.6)
    spacing = _spacing(evidence)
    if len(anchors) > MOST_ANCHORS:
        members = k_means(neighbourhoods, MOST_ANCHORS)
        anchors, neighbourhoods, answers = (
            sums_by(members, each, members.max() + 1) for each in (anchors, neighbourhoods, answers)
        )
        anchors, neighbourhoods, answers = unit(anchors), unit(neighbourhoods), answers / answers.sum(1, keepdims=True)
        reach = min(reach, np.quantile(cosines, 0.01))
    prototypes = np.pad(evidence.prototypes, ((0, 1), (0, 0)))
    numbers = {
        "whitening": space.whitening,
        "centre": space.target_centre,
        "anchors": anchors,
        "neighbourhoods": neighbourhoods,
        "neighbour_slopes": np.full(min(NEAREST, len(anchors)), NEIGHBOUR_SLOPE),
        "reach": [reach],
        "reach_slope": [REACH_SLOPE],
        "prototypes": PROTOTYPE_SLOPE * prototypes,
        "biases": np.eye(1, len(prototypes), len(prototypes) - 1)[0] * PROTOTYPE_SLOPE * PROTOTYPE_THRESHOLD,
        "doubt": [PROTOTYPE_DOUBT],
        "usual_cosine": [np.quantile(cosines, 0.05)],
        "accuracy_range": rule.ranges[0],
        "same_image": [SAME_IMAGE],
        **rule.process,
        "kernel_slope": rule.process["kernel_slope"] / spacing,
    }
    tensors = {name: np.ascontiguousarray(each, np.float32) for name, each in numbers.items()}
    tensors["factors"] = answers / AnchorClassifier(tensors).by_prototypes(anchors)
    return AnchorClassifier(tensors | {"groups": _groups(neighbourhoods, answers[:, -1] > 0.5)})


def _spacing(evidence: Evidence) -> float:
    """The usual distance between neighbours, in which the reach of a label is measured."""
    embeddings = unit(evidence.points + evidence.neighbourhoods)
    cosines = np.einsum("nd,nd->n", embeddings, embeddings[evidence.graph.neighbours[:, 3]])
    return float(np.clip(1 - np.median(cosines), 0.05, 0.4) / 0.2) ** 0.5


def _groups(points: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """Each anchor's group of unknown look-alikes, largest first, or -1. A lone image has none."""
    groups = np.full(len(points), -1)
    if unknown.any():
        members = clusters(points[unknown], TOGETHER)
        groups[unknown] = np.where(np.bincount(members)[members] > 1, members, -1)
    return groups


def _group_names(classifier: AnchorClassifier, sample: np.ndarray, vocabulary: Vocabulary) -> dict[int, list[str]]:
    words, embeddings = vocabulary
    groups = classifier.prior(sample).group
    means = sums_by(groups + 1, sample, groups.max() + 2)[1:]
    best = top(means @ embeddings.T, min(GROUP_NAMES, len(words)))[1]
    return {int(group): [str(words[each]) for each in best[group]] for group in np.unique(groups[groups >= 0])}
