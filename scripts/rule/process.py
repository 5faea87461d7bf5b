"""Fitting the few numbers that say how the user's labels spread: the kernel of the Gaussian process and its noise."""

import numpy as np
import torch
from suites import fitted
from tasks import FAMILIES, draw

from unida.auto.anchors import NARROWING
from unida.auto.labels import residuals
from unida.model.anchors import AnchorClassifier

START = {
    "kernel_slope": [5.0],
    "kernel_weights": [0.1, 0.5, 0.6],
    "noise": [0.1],
    "new_name": [1.2],
    "sharpness": [2.0],
    "least_share": [0.02],
}
TASKS, STEPS = 16, 300
BUDGETS = (3, 10, 10, 30, 60)
WRONG = 0.04  # of the labels, as a person's may be
OWN_NAME = 0.5  # the weight of giving a new class its name, beside that of not giving it a wrong one


def episodes(store, family):
    """Targets with their true classes, and what a rule that has not seen the family makes of them."""
    random, found = np.random.default_rng(1), []
    while len(found) < TASKS:
        task = draw(store, [family], random)
        if len(task.target.labels) >= 80:
            classifier = fitted(store, FAMILIES[family][0], task).classifier
            prior = classifier.prior(task.target.features[:300])
            # The narrowing comes on top of this fit.
            scale = float(classifier.tensors["kernel_slope"][0] / START["kernel_slope"][0] / NARROWING)
            found.append((prior.embeddings, prior.probabilities, task.classes, task.target.labels[:300], scale))
    return found


def fit(episodes):
    logs = {name: torch.tensor(value).log().requires_grad_() for name, value in START.items()}
    optimiser, random = torch.optim.Adam(logs.values(), 0.06), np.random.default_rng(0)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for _ in range(STEPS):
        optimiser.zero_grad()
        for chosen in random.integers(len(episodes), size=2):
            loss({name: each.exp() for name, each in logs.items()}, *episodes[chosen], random).backward()
        optimiser.step()
        schedule.step()
    return {name: each.detach().exp().numpy() for name, each in logs.items()}


def loss(numbers, embeddings, priors, classes, truth, scale, random):
    """Of the other images, once some have been labelled. The less sure are likelier to be, as when suggested."""
    order = (random.exponential(size=len(truth)) / (1.3 - priors.max(1))).argsort()
    labelled, rest = np.split(order, [min(random.choice(BUDGETS), len(order) // 2)])
    given = np.where(random.random(len(labelled)) < WRONG, random.choice(truth, len(labelled)), truth[labelled])
    names = [*classes, *sorted(set(given.tolist()) - set(classes))]
    index = {name: number for number, name in enumerate(names)}
    labels, right = (np.array([index.get(name, -1) for name in each]) for each in (given, truth[rest]))

    model = AnchorClassifier(numbers | {"kernel_slope": numbers["kernel_slope"] * scale})
    points, before = torch.from_numpy(embeddings[order]), torch.from_numpy(priors[order])
    count = len(labelled)
    kernel = model.kernel(points, before, points[:count], before[:count])
    observed = residuals(priors[labelled], labels, len(names), numbers["new_name"])
    weights = torch.linalg.solve(kernel[:count] + numbers["noise"] * torch.eye(count), observed)
    after = model.corrected(before[count:], kernel[count:] @ weights)
    own = after[np.arange(len(rest)), right]
    allowed = own + after[:, -1] * torch.from_numpy(right >= len(classes))
    return -(OWN_NAME * (own + 0.02).log() + (1 - OWN_NAME) * (allowed + 0.02).log()).mean()
