"""From the rule's answers on a target to a classifier that gives them for one image at a time."""

from itertools import product

import numpy as np

from unida.auto.evidence import Evidence
from unida.auto.neighbours import clusters, k_means
from unida.auto.rule import Rule
from unida.auto.space import Space
from unida.model.anchors import AnchorClassifier
from unida.model.arrays import shares, softmax, sums_by, unit

MOST_ANCHORS = 3_000
NEAREST, NEIGHBOUR_SLOPE = 5, 20.0  # the anchors that an image hears, and how much more it hears the nearest
REACH_SLOPE = 25.0
PROTOTYPE_SLOPE, PROTOTYPE_THRESHOLD = 8.0, 0.47  # the threshold is a share of a good match
# What the prototypes leave to all classes, and to unknown. Were unknown's share to shrink as classes grow many, an
# anchor's trace of doubt would become a large factor, and reject the poorer matches around it.
CLASS_DOUBT, UNKNOWN_DOUBT = 0.13, 0.03
SAME_IMAGE = 0.98  # the cosine within which a label is certain; further off, the Gaussian process carries it
TOGETHER = 0.35  # the mean cosine within a group of unknown images
# The fitted reach of a label gains most on average, but labels of one class alone then spread over others.
NARROWING = 2.0


def classifier_of(
    space: Space, evidence: Evidence, answers: np.ndarray, powers: np.ndarray, rule: Rule
) -> AnchorClassifier:
    anchors, neighbourhoods, cosines = evidence.points, evidence.neighbourhoods, evidence.neighbour_cosines
    reach = np.clip(np.quantile(cosines, 0.05), 0.3 if len(anchors) > 100 else 0.5, 0.6)
    spacing = _spacing(evidence) / NARROWING
    slope, threshold = PROTOTYPE_SLOPE, PROTOTYPE_THRESHOLD
    if len(anchors) > MOST_ANCHORS:
        slope, threshold = _closest_to(answers[:1_000], anchors[:1_000] @ evidence.prototypes.T)
        members = k_means(neighbourhoods, MOST_ANCHORS)
        anchors, neighbourhoods, answers = (
            sums_by(members, each, members.max() + 1) for each in (anchors, neighbourhoods, answers)
        )
        anchors, neighbourhoods, answers = unit(anchors), unit(neighbourhoods), shares(answers)
    prototypes = np.pad(evidence.prototypes, ((0, 1), (0, 0)))
    numbers = {
        "whitening": space.whitening,
        "centre": space.target_centre,
        "anchors": anchors,
        "neighbourhoods": neighbourhoods,
        "neighbour_slopes": np.full(min(NEAREST, len(anchors)), NEIGHBOUR_SLOPE),
        "reach": [reach],
        "reach_slope": [REACH_SLOPE],
        "prototypes": slope * prototypes,
        "biases": np.eye(1, len(prototypes), len(prototypes) - 1)[0] * slope * threshold,
        "doubt": np.append(np.full(len(evidence.prototypes), CLASS_DOUBT / len(evidence.prototypes)), UNKNOWN_DOUBT),
        "powers": powers,
        "usual_cosine": [np.quantile(cosines, 0.05)],
        "accuracy_range": rule.ranges[0],
        "same_image": [SAME_IMAGE],
        **rule.process,
        "kernel_slope": rule.process["kernel_slope"] / spacing,
    }
    tensors = {name: np.ascontiguousarray(each, np.float32) for name, each in numbers.items()}
    tensors["factors"] = answers / AnchorClassifier(tensors).by_prototypes(anchors)
    return AnchorClassifier(tensors | {"groups": _groups(neighbourhoods, answers[:, -1] > 0.5)})


def _closest_to(answers: np.ndarray, scores: np.ndarray) -> tuple[float, float]:
    """The slope and threshold at which the prototypes best repeat these answers; of near ties, the highest threshold.

    A large target's anchors are means, which match a class better than single images do. Their factors suit such
    images only if there is little to correct.
    """

    def surprise(slope: float, threshold: float) -> float:
        alone = softmax(slope * np.pad(scores, ((0, 0), (0, 1)), constant_values=threshold))
        return -(answers * np.log(alone + 0.01)).sum(1).mean() - 0.1 * threshold

    return min(product((8.0, 12.0, 20.0, 32.0), np.arange(0.15, 0.6, 0.05).tolist()), key=lambda each: surprise(*each))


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
