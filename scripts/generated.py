"""Generated embeddings, and fits on them. Each fit returns its seconds and its H-score."""

import time
import warnings

import numpy as np
from torch import nn, optim
from torch.nn.functional import normalize

DIMENSIONS, SHIFT = 768, 0.5  # the shift beside class centres of deviation 1
NOISE = 0.5, 3.5  # an image's lies between these, so that every method gets some right and some wrong


def domain(random, centres, images):
    labels = random.integers(len(centres), size=images)
    embeddings = random.standard_normal((images, DIMENSIONS), dtype=np.float32)
    embeddings *= random.uniform(*NOISE, (images, 1)).astype(np.float32)
    for start in range(0, images, 10_000):  # all at once would double the peak
        embeddings[start : start + 10_000] += centres[labels[start : start + 10_000]]
    return embeddings, labels


def domains(sources, targets, classes):
    """Source, target and the target's truth. A fifth of the classes are gone, and as many are new, which is -1."""
    random, gone = np.random.default_rng(0), classes // 5
    centres = random.normal(size=(classes + gone, DIMENSIONS))
    source = domain(random, centres[:classes], sources)
    target, labels = domain(random, centres[gone:] + SHIFT * random.normal(size=DIMENSIONS), targets)
    return source, target, np.where(labels + gone < classes, labels + gone, -1)


def unida_fit(method, settings, sizes, device, save):
    from unida import Adapter

    source, target, truth = domains(*sizes)
    started = time.perf_counter()
    adapter = Adapter(method, settings=settings, device=device).fit(source, target)
    if save:
        adapter.save("generated", overwrite=True)
    seconds, right = time.perf_counter() - started, np.asarray(adapter.predictions_) == truth
    known, unknown = right[truth >= 0].mean(), right[truth < 0].mean()
    return seconds, 200 * known * unknown / max(known + unknown, 1e-12)


def skada_dann(epochs, sizes, device):
    """With the layers, batches and optimiser of unida's DANN. It has no rule for unknowns, and so no score."""
    from skada.deep import DANN
    from skada.deep.modules import GradientReversalLayer

    def dense(inputs, outputs):
        return nn.Sequential(nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs), nn.ReLU())

    class Network(nn.Module):
        def __init__(self):
            super().__init__()
            self.mixer = nn.Sequential(nn.Linear(DIMENSIONS, 64, bias=False), nn.Linear(64, DIMENSIONS, bias=False))
            self.bottleneck, self.classifier = dense(DIMENSIONS, 256), nn.Linear(256, sizes[2])

        def forward(self, embeddings, sample_weight=None):
            return self.classifier(self.bottleneck(20 * normalize(embeddings + self.mixer(embeddings))))

    class Adversary(nn.Sequential):
        def forward(self, hidden, sample_weight=None):
            return super().forward(GradientReversalLayer.apply(hidden, 1.0)).sigmoid()[:, 0]

    (source, labels), target, _ = domains(*sizes)
    warnings.simplefilter("ignore")
    started = time.perf_counter()
    adversary = Adversary(dense(256, 128), dense(128, 128), nn.Linear(128, 1))
    options = {"batch_size": 36, "max_epochs": epochs, "train_split": None, "verbose": 0, "device": device, "lr": 0.01}
    options |= {"optimizer__momentum": 0.9, "optimizer__nesterov": True, "optimizer__weight_decay": 5e-4}
    model = DANN(Network(), "bottleneck", domain_classifier=adversary, optimizer=optim.SGD, **options)
    sides = np.repeat([1, -1], [len(source), len(target)])
    model.fit(np.concatenate([source, target]), np.append(labels, sides[len(source) :]), sample_domain=sides)
    model.predict(target, sample_domain=sides[len(source) :])
    return time.perf_counter() - started
