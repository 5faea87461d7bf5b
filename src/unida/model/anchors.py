"""The default method's saved predictor. Every number that it uses is in its tensors."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from unida.model.arrays import Array, joined, library, mixed, shares, sigmoid, softmax, top, unit


class Scores(NamedTuple):
    probabilities: Array  # images x (classes, then unknown)
    unknown_score: Array  # the default rule rejects above 0.5
    group: Array  # from 0; -1 for none
    embeddings: Array  # of unit length


class Prior(NamedTuple):
    """What is known of images before the user's labels."""

    points: Array  # whitened and centred
    embeddings: Array  # points, moved towards their neighbourhoods
    probabilities: Array
    group: Array


@dataclass(frozen=True)
class AnchorClassifier:
    """An image is compared with the class prototypes, and the result is corrected by its nearest anchors.

    Anchors are target images, or means of alike ones. Each holds the factors that turn its own result into the learned
    rule's answer. The user's labels then correct the probabilities once more, as the mean of a Gaussian process.
    """

    kind: ClassVar[str] = "anchors-1"
    tensors: dict[str, Array]

    def scores(self, features: Array) -> Scores:
        prior, t = self.prior(features), self.tensors
        probabilities = prior.probabilities
        if "label_weights" in t:
            covariance = self.kernel(prior.embeddings, probabilities, t["label_embeddings"], t["label_priors"])
            probabilities = self.corrected(probabilities, covariance @ t["label_weights"])
            cosine, label = top(prior.points @ t["label_points"].T, 1)
            probabilities = self.held(probabilities, cosine[:, 0], t["label_classes"][label[:, 0]])
        return Scores(probabilities, probabilities[:, -1], prior.group, prior.embeddings)

    def prior(self, features: Array) -> Prior:
        t, points = self.tensors, self.placed(features)
        cosines, nearest = top(points @ t["anchors"].T, len(t["neighbour_slopes"]))
        weights = softmax(cosines * t["neighbour_slopes"])
        near = sigmoid((cosines[:, :1] - t["reach"]) * t["reach_slope"])
        alone, factors = self.by_prototypes(points), t["factors"][nearest]
        totals = (factors @ alone[:, :, None])[:, :, 0]
        probabilities = self.tempered(alone * (mixed(near * weights / totals, factors) + 1 - near))
        embeddings = unit(points + mixed(near * weights, t["neighbourhoods"][nearest]))
        group = library(points).where(near[:, 0] > 0.5, t["groups"][nearest[:, 0]], -1)
        return Prior(points, embeddings, probabilities, group)

    def by_prototypes(self, points: Array) -> Array:
        t = self.tensors
        return softmax(points @ t["prototypes"].T + t["biases"]) * (1 - t["doubt"].sum()) + t["doubt"]

    def tempered(self, probabilities: Array) -> Array:
        """More or less sure, as suits this target. The closest class stays, and so does the side of 0.5 of unknown."""
        xp, powers, known = library(probabilities), self.tensors["powers"], probabilities[:, :-1] + 1e-20
        odds = xp.log((probabilities[:, -1:] + 1e-20) / known.sum(-1)[:, None])
        both = softmax(joined(0 * odds, powers[0] * odds))
        return joined(both[:, :1] * softmax(powers[1] * xp.log(known)), both[:, 1:])

    def placed(self, features: Array) -> Array:
        return unit(unit(features) @ self.tensors["whitening"] - self.tensors["centre"])

    def kernel(self, embeddings: Array, priors: Array, other_embeddings: Array, other_priors: Array) -> Array:
        """How much a label on one image says about another: more if they look alike and had alike answers."""
        t, xp = self.tensors, library(embeddings)
        distances = (1 - embeddings @ other_embeddings.T).clip(0.0, 2.0)
        roots, other_roots = priors**0.5, other_priors**0.5
        overlap, among_classes = roots @ other_roots.T, unit(roots[:, :-1]) @ unit(other_roots[:, :-1]).T
        alike = t["kernel_weights"][0] + t["kernel_weights"][1] * overlap + t["kernel_weights"][2] * among_classes
        return alike * xp.exp(-t["kernel_slope"] * distances)

    def corrected(self, priors: Array, corrections: Array) -> Array:
        """Probabilities from the process's mean, which has a column for each new name before unknown's."""
        t, xp = self.tensors, library(priors)
        priors = joined(priors[:, :-1], xp.zeros_like(corrections[:, priors.shape[1] :]), priors[:, -1:])
        mean = xp.maximum(priors + corrections, t["least_share"] * (priors + t["least_share"] ** 2))
        return shares(mean * xp.exp(t["sharpness"] * corrections.clip(-2.0, 2.0)))

    def held(self, probabilities: Array, cosines: Array, classes: Array) -> Array:
        """A labelled image keeps its label, as do its copies. A trace of the rest keeps an unknown's closest class."""
        xp = library(probabilities)
        given = xp.arange(probabilities.shape[1]) == classes[:, None]
        return xp.where(cosines[:, None] > self.tensors["same_image"], given + 1e-8 * probabilities, probabilities)

    def drift(self, features: np.ndarray) -> float:
        """The share of these images that are further from the anchors than all but 5% of the target were."""
        cosines = self.placed(features[:: max(1, len(features) // 2_000)]) @ self.tensors["anchors"].T
        return float((cosines.max(1) < self.tensors["usual_cosine"]).mean())
