"""The loop of labels on one target: what they change, and which image to label next."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from unida.auto.estimates import Estimate, confidence, estimate
from unida.auto.labels import Process, prior_of
from unida.model.anchors import AnchorClassifier, Prior
from unida.model.arrays import CHUNK

POOL = 1_200  # images among which a batch is chosen
CURIOSITY = 0.05  # the weight of an image that the model is sure of, since it may be wrong all the same
STEP = 128  # labels that are taken in at once


class Learner:
    """Keep one for as long as labels come in: a new label then costs one pass over the target."""

    def __init__(self, classifier: AnchorClassifier, target: np.ndarray) -> None:
        self._process, self._features = Process(classifier), target
        self._current = 0  # the first labels, which the arrays below have taken in
        self._basis: list[np.ndarray] = []  # blocks of observed labels x target images
        self._coefficients = self._process.residuals  # of the basis
        self._corrections = np.zeros((len(target), self._process.classes + 1), np.float32)
        self._label_cosine, self._nearest_label = np.zeros(len(target), np.float32), np.full(len(target), -1)
        self._answers: list[np.ndarray] | None = None

    def learn(self, features: np.ndarray, labels: np.ndarray, classes: int) -> None:
        """All labels so far, oldest first. -1 is unknown, and those past the source's classes are new names."""
        kept = self._process.learn(features, np.asarray(labels, np.int64), classes)
        self._current, self._answers = min(self._current, kept), None

    @property
    def classifier(self) -> AnchorClassifier:
        return self._process.classifier

    @property
    def groups(self) -> np.ndarray:
        """Each target image's group, were it unknown. Labels do not move the groups."""
        return self._target.group

    def answers(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each target image: its closest class, that class's probability, and its unknown score."""
        if self._answers is None:
            self._forget()
            self._take_in()
            parts = [self._answered(slice(start, start + CHUNK)) for start in range(0, len(self._features), CHUNK)]
            self._answers = list(map(np.concatenate, zip(*parts, strict=True)))
        closest, probability, score = self._answers
        return closest, probability, score

    def expected_accuracy(self) -> Estimate:
        sure = self._confidence()
        return estimate(sure.mean(), sure, self._process.base.tensors["accuracy_range"])

    def contradictions(self) -> np.ndarray:
        return self._process.contradictions()

    def suggest(self, count: int, exclude: Iterable[int] = ()) -> np.ndarray:
        """Each in turn is the image whose label would remove most variance from the images in doubt."""
        weights, target, base = 1 + CURIOSITY - self._confidence(), self._target, self._process.base
        free = self._label_cosine <= base.tensors["same_image"]
        free[list(exclude)] = False
        order = (np.random.default_rng(0).exponential(size=len(weights)) / weights).argsort()  # a draw by weight
        pool, rest = np.split(order[free[order]], [POOL])
        own = target.embeddings[pool], target.probabilities[pool]
        covariance, noise, chosen = base.kernel(*own, *own), base.tensors["noise"], list[int]()
        if self._basis:
            explained = np.concatenate([block[:, pool] for block in self._basis])
            covariance -= explained.T @ explained
        for _ in range(min(count, len(pool))):
            gains = np.einsum("ij,ij,j->i", covariance, covariance, weights[pool]) / (covariance.diagonal() + noise)
            gains[chosen] = -1
            chosen.append(best := int(gains.argmax()))
            covariance -= np.outer(covariance[best], covariance[best] / (covariance[best, best] + noise))
        return np.concatenate([pool[chosen], rest])[:count]

    @cached_property
    def _target(self) -> Prior:
        return prior_of(self._process.base, self._features)

    def _confidence(self) -> np.ndarray:
        return confidence(*self.answers()[1:])

    def _answered(self, rows: slice) -> tuple[np.ndarray, ...]:
        process, probabilities = self._process, self._target.probabilities[rows]
        if len(process.labels):
            probabilities = process.base.corrected(probabilities, self._corrections[rows])
            labels = process.labels[self._nearest_label[rows]] % (process.classes + 1)
            probabilities = process.base.held(probabilities, self._label_cosine[rows], labels)
        known = probabilities[:, :-1]
        return known.argmax(1), known.max(1), probabilities[:, -1]

    def _forget(self) -> None:
        """Take back what came from labels that have since changed."""
        kept, taken = int((self._process.observed < self._current).sum()), len(self._coefficients)
        while taken > kept:
            block = self._basis.pop()
            keep = max(0, len(block) - (taken - kept))
            self._corrections -= block[keep:].T @ self._coefficients[taken - len(block) + keep : taken]
            self._basis += [block[:keep]] * (keep > 0)
            taken -= len(block) - keep
        stale = np.flatnonzero(self._nearest_label >= self._current)
        self._label_cosine[stale], self._nearest_label[stale] = 0, -1
        self._hold(stale[: len(stale) * (self._current > 0)], 0, self._current)
        if more := self._process.classes + 1 - self._corrections.shape[1]:
            known = np.pad(self._corrections[:, :-1], ((0, 0), (0, max(0, more))))[:, : self._process.classes]
            self._corrections = np.hstack([known, self._corrections[:, -1:]])

    def _take_in(self) -> None:
        process = self._process
        self._coefficients = process.inverse @ process.residuals
        for start in range(sum(map(len, self._basis)), len(process.observed), STEP):
            new = slice(start, min(start + STEP, len(process.observed)))
            known = process.kernel(new, process.labelled, process.observed[:start]) @ process.inverse[:start, :start].T
            covariance, done = process.kernel(new, self._target), 0
            for block in self._basis:
                covariance -= known[:, done : (done := done + len(block))] @ block
            block = process.inverse[new, new] @ covariance
            self._corrections += block.T @ self._coefficients[new]
            if self._basis and len(self._basis[-1]) < STEP // 4:
                block = np.concatenate([self._basis.pop(), block])
            self._basis.append(block)
        self._hold(slice(None), self._current, len(process.labels))
        self._current = len(process.labels)

    def _hold(self, rows: np.ndarray | slice, first: int, last: int) -> None:
        """Find the images that are copies of these labelled ones."""
        points, same = self._target.points[rows], self._process.base.tensors["same_image"]
        for start in range(first, last, STEP):
            cosines = points @ self._process.labelled.points[start : min(start + STEP, last)].T
            nearer = cosines.max(1) > np.maximum(self._label_cosine[rows], same)
            images = np.arange(len(self._features))[rows][nearer]
            self._label_cosine[images] = cosines[nearer].max(1)
            self._nearest_label[images] = start + cosines[nearer].argmax(1)
