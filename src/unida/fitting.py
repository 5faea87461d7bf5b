"""From two domains to a trained model, its predictions for the target, and a record of the run."""

import hashlib
import logging
import time
from collections import defaultdict
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch

from unida.backbones.backbone import Backbone, specify
from unida.backbones.encoder import feature_size
from unida.backbones.feeds import Feed, open_feed
from unida.data.classes import ordered_classes
from unida.data.domains import Domain
from unida.data.images import Picture
from unida.data.views import UPRIGHT
from unida.errors import UnidaError, some
from unida.hardware import Hardware
from unida.methods import find_method
from unida.methods.settings import Settings
from unida.methods.stages import Images
from unida.model import Model
from unida.predictions import Predictions
from unida.training.batches import TrainingData
from unida.training.loop import Loop

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    """Everything but the data."""

    method: str
    settings: Settings
    weights: Path | None
    seed: int
    strictness: float
    hardware: Hardware


@dataclass(frozen=True)
class Fitted:
    model: Model
    predictions: Predictions
    record: dict[str, Any]


def fit(plan: Plan, source: Domain, labels: list[str], target: Domain, checkpoint: Path | None) -> Fitted:
    started, device = time.perf_counter(), plan.hardware.device
    _classes(plan, labels)  # refuse before the slow part
    items = _joined(source, target)
    backbone = _backbone(plan, isinstance(items, np.ndarray))
    source_names, target_names = dict(enumerate(source.names)), dict(enumerate(target.names, len(labels)))
    with open_feed(items, backbone) as feed, torch.random.fork_rng([device] * (device.type == "cuda")):
        feed.check(source_names)
        feed.check(target_names)
        # Content alone orders the images, so their names and folders cannot change what is learnt.
        labelled = sorted(feed.readable(source_names), key=lambda image: (feed.digests[image], labels[image]))
        unlabelled = sorted(feed.readable(target_names), key=feed.digests.__getitem__)
        classes = _classes(plan, [labels[image] for image in labelled])
        index = {name: number for number, name in enumerate(classes)}
        torch.manual_seed(plan.seed)
        dim = feature_size(backbone, feed.fetch([(labelled[0], UPRIGHT)]))
        model = Model(plan.method, plan.settings, classes, dim, backbone, plan.strictness)
        data = TrainingData(
            feed,
            model.encoder,
            Images(torch.tensor(labelled), torch.tensor([index[labels[image]] for image in labelled])),
            Images(torch.tensor(unlabelled), torch.full((len(unlabelled),), len(classes))),
            device,
            unknowns=plan.strictness > 0,
        )
        loop = Loop(model.method, data, plan.seed, checkpoint, _fingerprint(plan, backbone, data))
        findings = loop.run()
        model = model.rebuilt()
        predictions = model.predict(feed, target_names, plan.hardware, plan.strictness)
    warnings = [*_contradictions(feed, labelled, labels, source), *findings.warnings]
    for warning in warnings:
        log.warning(warning)
    counts = dict(zip(classes, data.source.labels.bincount().tolist(), strict=True))
    record = {
        "method": plan.method,
        "settings": plan.settings.model_dump(),
        "seed": plan.seed,
        "device": str(device),
        "precision": plan.hardware.precision,
        "versions": {name: version(name) for name in ("unida", "torch", "timm", "pillow", "numpy")},
        "seconds": round(time.perf_counter() - started, 2),
        "findings": dict(findings.figures),
        "warnings": warnings,
        "curves": loop.position.curves,
        "source": {"places": source.places, "skipped": feed.skipped(source_names), "counts": counts},
        "target": {
            "places": target.places,
            "skipped": predictions.skipped,
            "images": predictions.path.tolist(),
        },
    }
    return Fitted(model, predictions, record)


def _classes(plan: Plan, labels: list[str]) -> list[str]:
    classes, least = ordered_classes(labels), find_method(plan.method).least_classes
    if len(classes) < least:
        raise UnidaError(
            f"{plan.method} needs at least {least} classes, and the source has only: {some(classes)}. "
            "Check that the source is the folder that holds the class folders."
        )
    return classes


def _joined(source: Domain, target: Domain) -> list[Picture] | np.ndarray:
    if isinstance(source.items, list) and isinstance(target.items, list):
        return source.items + target.items
    if isinstance(source.items, list) or isinstance(target.items, list):
        raise UnidaError("One domain is images and the other embeddings. Give both in the same form.")
    widths = source.items.shape[1], target.items.shape[1]
    if widths[0] != widths[1]:
        raise UnidaError(
            f"Source embeddings have {widths[0]} dimensions and target ones {widths[1]}. Use one model for both."
        )
    return np.concatenate([source.items, target.items])


def _backbone(plan: Plan, embeddings: bool) -> Backbone | None:
    settings = plan.settings
    if not embeddings:
        spec = specify(settings.backbone, plan.weights, settings.size, settings.view, settings.finetune, settings.live)
        return Backbone(spec, plan.hardware)
    if settings.finetune != "none" or settings.live:
        raise UnidaError("Fine-tuning and paper recipes need pixels, not embeddings. Give images, or drop them.")
    return None


def _fingerprint(plan: Plan, backbone: Backbone | None, data: TrainingData) -> str:
    """Equal for two runs exactly when one may go on from the other's checkpoint."""
    spec = backbone and asdict(backbone.spec) | {"weights": None}
    setup = (
        version("unida"),
        plan.method,
        plan.settings,
        plan.seed,
        plan.hardware.dtype,
        spec,
        data.unknowns,
    )
    both = data.source + data.target
    content = b"".join(data.feed.digests[image] for image in both.numbers.tolist())
    return hashlib.sha256(repr(setup).encode() + content + both.labels.numpy().tobytes()).hexdigest()


def _contradictions(feed: Feed, images: list[int], labels: list[str], source: Domain) -> list[str]:
    copies: dict[bytes, dict[str, str]] = defaultdict(dict)
    for image in images:
        copies[feed.digests[image]][labels[image]] = source.names[image]
    clashes = [" = ".join(names.values()) for names in copies.values() if len(names) > 1]
    return [f"The same source image is in several classes: {some(clashes, 3)}."] if clashes else []
