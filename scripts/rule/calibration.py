"""Fitting how sure the model should be, and how wide its ranges are, to tasks that its networks have not seen."""

from typing import NamedTuple

import numpy as np
import torch
from suites import answers, fitted
from tasks import FAMILIES, draw

from unida.auto.estimates import doubt
from unida.model.anchors import AnchorClassifier

START = {"calibration": np.zeros((4, 2)), "ranges": np.ones((2, 2))}
TASKS, STEPS = 60, 80
IMAGES, CLASSES = 40, 8  # of each task that the fit reads, and of each image
HELD = 0.84  # of left-out tasks lie within a range; a margin above the four in five that it promises


class Episode(NamedTuple):
    signs: np.ndarray
    probabilities: np.ndarray
    right: np.ndarray
    unknown_share: float


def episodes(store, family):
    random, found = np.random.default_rng(2), []
    for _ in range(TASKS):
        task = draw(store, [family], random)
        fit, truth = fitted(store, FAMILIES[family][0], task), task.numbers(task.target.labels)
        right = answers(fit.classifier, task.target.features)[0] == truth
        found.append(
            Episode(fit.signs, fit.classifier.prior(task.target.features).probabilities, right, (truth < 0).mean())
        )
    return found


def fit(episodes):
    """By the squared error of the confidence. Tasks count alike, but for small ones."""
    signs, probabilities, right, weights = (
        torch.from_numpy(np.stack(each)).float() for each in zip(*map(_sample, episodes), strict=True)
    )
    calibration = torch.zeros(START["calibration"].shape, requires_grad=True)
    optimiser = torch.optim.Adam([calibration], 0.05)
    for _ in range(STEPS):
        powers = (signs @ calibration).exp().repeat_interleave(IMAGES, 0).T[..., None]
        errors = _confidence(probabilities.flatten(0, 1), powers)[0].view_as(right) - right
        optimiser.zero_grad()
        (errors.square().mean(1) @ weights / weights.sum() + 3e-4 * calibration[1:].square().sum()).backward()
        optimiser.step()
    calibration = calibration.detach().numpy()
    return {"calibration": calibration, "ranges": _ranges(episodes, calibration)}


def _sample(episode):
    rows = np.arange(IMAGES) % len(episode.right)
    known = -np.sort(-np.pad(episode.probabilities[rows, :-1], ((0, 0), (0, CLASSES))))[:, :CLASSES]
    known[:, -1] += (1 - known.sum(1) - episode.probabilities[rows, -1]).clip(0)
    weight = min(1, 0.1 + len(episode.right) / 100)
    return episode.signs, np.c_[known, episode.probabilities[rows, -1]], episode.right[rows], weight


def _confidence(probabilities, powers):
    """And the probability of unknown."""
    tempered = AnchorClassifier({"powers": powers}).tempered(probabilities)
    return torch.where(probabilities[:, -1] > 0.5, tempered[:, -1], tempered[:, :-1].amax(1)), tempered[:, -1]


def _ranges(episodes, calibration):
    errors = []
    for signs, probabilities, right, share in episodes:
        sure, unknown = (
            each.numpy() for each in _confidence(torch.from_numpy(probabilities), np.exp(signs @ calibration))
        )
        errors.append(np.array([right.mean() - sure.mean(), share - unknown.mean()]) / doubt(sure))
    low, high = np.quantile(errors, [(1 - HELD) / 2, (1 + HELD) / 2], axis=0)
    return np.stack([-low, high], 1).clip(0)
