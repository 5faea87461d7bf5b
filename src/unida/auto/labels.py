"""The user's labels as observations of a Gaussian process, whose prior mean is the model's probabilities.

Each label adds one row to the inverse of a Cholesky factor, so the earlier ones are never solved for again.
"""

import numpy as np

from unida.auto.source import first_of_each
from unida.auto.space import extended_factor
from unida.model.anchors import AnchorClassifier, Prior
from unida.model.arrays import CHUNK, Array, library

MOST_ALIKE, MOST_OBSERVED = 200, 5_000  # labels that make one correction, and all; further ones only hold their images


def prior_of(classifier: AnchorClassifier, features: np.ndarray) -> Prior:
    parts = [classifier.prior(features[start : start + CHUNK]) for start in range(0, max(1, len(features)), CHUNK)]
    return Prior(*map(np.concatenate, zip(*parts, strict=True)))


def residuals(priors: np.ndarray, labels: np.ndarray, classes: int, new_name: Array) -> Array:
    """What was observed, less what was expected. A new name has no prior to start from, so it counts for more."""
    xp, known = library(new_name), priors.shape[1] - 1
    expected = np.insert(priors, [known] * (classes - known), 0, 1)
    observed = np.arange(classes + 1) == labels[:, None] % (classes + 1)
    return xp.asarray(observed - expected) + (new_name - 1) * xp.asarray(observed & (labels[:, None] >= known))


class Process:
    def __init__(self, classifier: AnchorClassifier) -> None:
        self.base = AnchorClassifier({k: v for k, v in classifier.tensors.items() if not k.startswith("label_")})
        self.classes = len(classifier.tensors["biases"]) - 1
        self._features = np.zeros((0, len(classifier.tensors["whitening"])), np.float32)
        self.labelled = prior_of(self.base, self._features)
        self.labels = np.zeros(0, np.int64)  # -1 is unknown
        self.observed = np.zeros(0, np.int64)  # the positions of the labels that the process learns from
        self.inverse = np.zeros((0, 0), np.float32)
        self.residuals = np.zeros((0, self.classes + 1), np.float32)  # of the observed labels

    def learn(self, features: np.ndarray, labels: np.ndarray, classes: int) -> int:
        """Returns how many of the first labels are as before."""
        both = min(len(labels), len(self.labels))
        same = (features[:both] == self._features[:both]).all(1) & (labels[:both] == self.labels[:both])
        kept = int(np.append(same, False).argmin())
        added = prior_of(self.base, features[kept:])
        self.labelled = Prior(*(np.concatenate([a[:kept], b]) for a, b in zip(self.labelled, added, strict=True)))
        self._features, self.labels, self.classes = features.copy(), labels.copy(), classes

        priors = self.labelled.probabilities
        self.observed = first_of_each(labels * priors.shape[1] + priors.argmax(1), MOST_ALIKE)[:MOST_OBSERVED]
        earlier = int((self.observed < kept).sum())
        rows = self.kernel(slice(earlier, None), self.labelled, self.observed)
        rows += self.base.tensors["noise"] * np.eye(len(rows), rows.shape[1], earlier, np.float32)
        self.inverse = extended_factor(self.inverse[:earlier, :earlier], rows)
        self.residuals = residuals(priors[self.observed], labels[self.observed], classes, self.base.tensors["new_name"])
        return kept

    @property
    def classifier(self) -> AnchorClassifier:
        if not len(self.labels):
            return self.base
        learnt = {
            "label_points": self.labelled.points,
            "label_classes": self.labels % (self.classes + 1),
            "label_embeddings": self.labelled.embeddings[self.observed],
            "label_priors": self.labelled.probabilities[self.observed],
            "label_weights": self.inverse.T @ (self.inverse @ self.residuals),
        }
        return AnchorClassifier(self.base.tensors | learnt)

    def kernel(self, observations: slice, others: Prior, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        own = self.observed[observations]
        labelled = self.labelled.embeddings[own], self.labelled.probabilities[own]
        return self.base.kernel(*labelled, others.embeddings[rows], others.probabilities[rows])

    def contradictions(self) -> np.ndarray:
        """The positions of labels against which the model, with all the other labels, is sure."""
        if not len(self.labels):
            return self.observed
        weights, labels = self.classifier.tensors["label_weights"], self.labels[self.observed]
        left_out = self.residuals - weights / np.square(self.inverse).sum(0)[:, None]
        probabilities = self.base.corrected(self.labelled.probabilities[self.observed], left_out)
        # Unknown is no other name for an image, only the lack of one.
        other = probabilities[:, :-1].argmax(1) != labels
        return self.observed[other & (probabilities[:, :-1].max(1) > 0.85)]
