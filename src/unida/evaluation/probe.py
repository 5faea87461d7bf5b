"""The one-shot linear probe: how well embeddings tell apart classes that training never named (DANCE, Table 7)."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

TEMPERATURE = 0.05  # that of DANCE's classifier


def one_shot_accuracy(embeddings: np.ndarray, classes: np.ndarray, draws: int = 50) -> float | None:
    """The accuracy of a linear head trained on one image a class, on all the other images.

    One draw of those images is very noisy, so many are averaged. None if there is nothing to tell apart or to test on.
    """
    names, numbers = np.unique(classes, return_inverse=True)
    if not 2 <= len(names) < len(numbers):
        return None
    features, labels = normalize(torch.tensor(embeddings, dtype=torch.float32)), torch.from_numpy(numbers)
    random, members = np.random.default_rng(0), [np.flatnonzero(numbers == each) for each in range(len(names))]
    hits = 0
    for _ in range(draws):
        support = torch.tensor([random.choice(rows) for rows in members])
        right = (features @ one_shot_head(features[support]).T).argmax(1) == labels
        hits += int(right.sum() - right[support].sum())
    return hits / (draws * (len(labels) - len(names)))


def one_shot_head(support: Tensor, steps: int = 100, lr: float = 0.01) -> Tensor:
    """The weights of a bias-free head, by gradient descent from zero on the cross-entropy; row k is of class k.

    They stay a mix of the support's rows, so the steps cost the same at any width.
    """
    similarities, targets = support @ support.T / TEMPERATURE, torch.eye(len(support), dtype=support.dtype)
    mix = torch.zeros_like(similarities)
    for _ in range(steps):
        mix -= lr / (TEMPERATURE * len(support)) * ((similarities @ mix).softmax(1) - targets)
    return mix.T @ support
