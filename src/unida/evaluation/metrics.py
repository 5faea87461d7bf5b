"""The field's metrics, as fractions. One that the data does not define is None."""

from collections import Counter
from dataclasses import dataclass
from statistics import harmonic_mean

import numpy as np

from unida.data.classes import UNKNOWN
from unida.model.arrays import unit
from unida.model.predictions import Predictions

TITLES = {
    "accuracy": "Accuracy",
    "class_accuracy": "Class-mean accuracy",
    "os": "OS",
    "os_star": "OS*",
    "unk": "UNK (pooled)",
    "unk_per_class": "UNK (per class)",
    "h_score": "H-score",
    "hos": "HOS",
    "h3": "H3",
    "auroc": "AUROC",
    "oscr": "OSCR",
}
MEANINGS = {
    "accuracy": "Images with the right label. For an image of a new class, that is unknown.",
    "class_accuracy": "Accuracy with every class counting the same, however large.",
    "os": "Class-mean accuracy, with all the new classes counting as one.",
    "os_star": "Accuracy on the classes that the model knows, each counting the same.",
    "unk": "Images of new classes that were called unknown.",
    "unk_per_class": "UNK with every new class counting the same.",
    "h_score": "The balance of OS* and UNK: high only when both are.",
    "hos": "The H-score with UNK per class.",
    "h3": "The H-score, also asking that the new classes lie apart from each other.",
    "auroc": "How often an image of a new class has a higher unknown score than one of a known class.",
    "oscr": "AUROC, also asking that the known image's closest class is right.",
}


@dataclass(frozen=True)
class ClassResult:
    name: str
    known: bool
    images: int
    accuracy: float  # for a class that the source lacks, the share rejected
    rejected: float
    given: dict[str, int]  # how many images got each label: a row of the confusion matrix


def class_results(predicted: np.ndarray, truth: np.ndarray, known: np.ndarray) -> list[ClassResult]:
    """`known` tells for each image whether its true class is one of the source's."""
    names, first, members = np.unique(truth, return_index=True, return_inverse=True)
    right = predicted == np.where(known, truth, UNKNOWN)
    sizes, hits, rejections = (np.bincount(members, each) for each in (None, right, predicted == UNKNOWN))
    given: list[dict[str, int]] = [{} for _ in names]
    for (member, label), count in Counter(zip(members.tolist(), predicted.tolist(), strict=True)).most_common():
        given[member][label] = count
    results = [
        ClassResult(
            str(name),
            bool(known[first[c]]),
            int(sizes[c]),
            float(hits[c] / sizes[c]),
            float(rejections[c] / sizes[c]),
            given[c],
        )
        for c, name in enumerate(names)
    ]
    return sorted(results, key=lambda result: not result.known)


def metrics(predictions: Predictions, truth: np.ndarray, known: np.ndarray, h3: bool = True) -> dict[str, float | None]:
    """`h3=False` saves its clustering, which costs far more than the rest."""
    results = class_results(predictions.label, truth, known)
    shared = [result.accuracy for result in results if result.known]
    unknown = [result.accuracy for result in results if not result.known]
    os_star, unk_per_class = _mean(shared), _mean(unknown)
    unk = _mean(predictions.label[~known] == UNKNOWN)
    scores, both = predictions.unknown_score, bool(shared and unknown)
    ranked = both and bool(np.isfinite(scores).all())
    embeddings = predictions.embeddings
    nmi = unknown_nmi(embeddings[~known], truth[~known]) if h3 and both and embeddings is not None else None
    closest_right = predictions.closest_class == truth
    return {
        "accuracy": _mean(predictions.label == np.where(known, truth, UNKNOWN)),
        "class_accuracy": _mean(shared + unknown),
        "os": _mean(shared if unk is None else [*shared, unk]),
        "os_star": os_star,
        "unk": unk,
        "unk_per_class": unk_per_class,
        "h_score": _harmonic(os_star, unk),
        "hos": _harmonic(os_star, unk_per_class),
        "h3": _harmonic(os_star, unk, nmi),
        "auroc": auroc(scores, known) if ranked else None,
        "oscr": oscr(scores, known, closest_right) if ranked and all(predictions.closest_class) else None,
    }


def score(given: np.ndarray, truth: np.ndarray) -> float:
    """A task's score from class numbers, with -1 for unknown: the H-score where there is one, or else accuracy."""
    right, known = given == truth, truth >= 0
    shared = _mean([right[truth == each].mean() for each in np.unique(truth[known])])
    h_score = _harmonic(shared, _mean(right[~known]))
    return float(right.mean()) if h_score is None else h_score


def auroc(unknown_scores: np.ndarray, known: np.ndarray) -> float:
    from sklearn.metrics import roc_auc_score  # a second to import, so only when needed

    return float(roc_auc_score(~known, unknown_scores))


def oscr(unknown_scores: np.ndarray, known: np.ndarray, closest_right: np.ndarray) -> float:
    """AUROC, in which a known image whose closest class is wrong loses to every unknown one."""
    return auroc(np.where(known & ~closest_right, unknown_scores.max() + 1, unknown_scores), known)


def roc_curve(unknown_scores: np.ndarray, known: np.ndarray, most: int = 300) -> list[tuple[float, float]]:
    """The shares of known and of unknown images rejected, as the threshold falls. Empty where AUROC is None."""
    from sklearn import metrics

    if known.all() or not known.any() or not np.isfinite(unknown_scores).all():
        return []
    false, true, _ = metrics.roc_curve(~known, unknown_scores)
    kept = np.linspace(0, len(false) - 1, min(most, len(false))).round().astype(int)
    return list(zip(false[kept].tolist(), true[kept].tolist(), strict=True))


def unknown_nmi(embeddings: np.ndarray, classes: np.ndarray) -> float | None:
    """How well a spherical k-means of the unknown images finds their classes; None if there is only one."""
    from sklearn.metrics import normalized_mutual_info_score

    if (count := len(set(classes))) < 2:
        return None
    return float(normalized_mutual_info_score(classes.astype(str), _spherical_kmeans(embeddings, count)))


def calibration_error(confidence: np.ndarray, right: np.ndarray, bins: int = 10) -> float:
    """The expected gap between confidence and accuracy, over bins of equal width."""
    members = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(members, confidence - right)).sum() / len(right))


def _spherical_kmeans(points: np.ndarray, count: int, iterations: int = 20, starts: int = 5) -> np.ndarray:
    points, random, attempts = unit(points.astype(np.float32)), np.random.default_rng(0), []
    for _ in range(starts):
        centres = points[random.choice(len(points), count, replace=False)]
        for _ in range(iterations):
            members = (points @ centres.T).argmax(1)
            for centre in np.unique(members):
                centres[centre] = unit(points[members == centre].sum(0))
        similarities = points @ centres.T
        attempts.append((similarities.max(1).sum(), similarities.argmax(1)))
    return max(attempts, key=lambda attempt: attempt[0])[1]


def _mean(values: np.ndarray | list[float]) -> float | None:
    return float(np.mean(values)) if len(values) else None


def _harmonic(*values: float | None) -> float | None:
    present = [value for value in values if value is not None]
    return float(harmonic_mean(present)) if len(present) == len(values) else None
