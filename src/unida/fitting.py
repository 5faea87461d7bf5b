"""From two domains to a trained model, its predictions for the target, and a record of the run."""

import hashlib
import logging
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch

from unida.backbones.backbone import Backbone, specify
from unida.backbones.encoder import feature_size
from unida.backbones.feeds import open_feed
from unida.data.classes import UNKNOWN, ordered_classes
from unida.data.views import UPRIGHT
from unida.errors import UnidaError, some
from unida.hardware import Hardware
from unida.methods import Method, method_name
from unida.methods.settings import Settings
from unida.model import Model
from unida.predictions import Predictions
from unida.report.material import Material
from unida.roster import Problem, Roster
from unida.training.batches import TrainingData
from unida.training.loop import Loop

log = logging.getLogger(__name__)

Watcher = Callable[[str, int, Predictions], None]


@dataclass(frozen=True)
class Plan:
    """Everything but the data."""

    method: type[Method]
    settings: Settings
    weights: Path | None
    seed: int
    strictness: float
    hardware: Hardware


@dataclass(frozen=True)
class Fitted:
    model: Model
    material: Material
    image_scores: dict[str, np.ndarray]


def fit(plan: Plan, problem: Problem, checkpoint: Path | None, watch: Watcher | None) -> Fitted:
    started, device, items = time.perf_counter(), plan.hardware.device, problem.items()
    _check_classes(plan, [*problem.labels, *problem.taught.values()])  # before the slow part
    backbone = _backbone(plan, isinstance(problem.source.items, np.ndarray))
    with open_feed(items, backbone) as feed, torch.random.fork_rng([device] * (device.type == "cuda")):
        roster = Roster(problem, feed)
        _check_classes(plan, roster.classes)
        torch.manual_seed(plan.seed)
        dim = feature_size(backbone, feed.fetch([(int(roster.source.numbers[0]), UPRIGHT)]))
        model = Model(plan.method, plan.settings, roster.classes, dim, backbone, plan.strictness)
        data = TrainingData(
            feed, model.encoder, roster.source, roster.target, roster.taught, device, plan.strictness > 0
        )

        def predict(names: dict[int, str]) -> Predictions:
            return model.predict(feed, names, plan.hardware, plan.strictness)

        loop = Loop(model.method, data, plan.seed, checkpoint, _fingerprint(plan, backbone, data))
        findings = loop.run((lambda stage, step: watch(stage, step, predict(roster.target_names))) if watch else None)
        if len(roster.taught):
            model.pins.place(data)
        model, sample = model.rebuilt(backbone), roster.sample()
        predictions, examples = predict(roster.target_names), predict(sample)
    record = {
        "method": model.name,
        "settings": plan.settings.model_dump(),
        "seed": plan.seed,
        "device": str(device),
        "precision": plan.hardware.precision,
        "versions": {name: version(name) for name in ("unida", "torch", "timm", "pillow", "numpy")},
        "seconds": round(time.perf_counter() - started, 2),
        "findings": dict(findings.figures),
        "warnings": (warnings := roster.contradictions() + findings.warnings),
        "curves": loop.position.curves,
        **(domains := roster.record()),
    }
    for warning in warnings:
        log.warning(warning)
    assert examples.embeddings is not None
    material = Material(
        predictions=replace(predictions, taught=tuple(domains["target"]["taught"])),
        pictures=[items[image] for image in feed.readable(roster.target_names)] if backbone else None,
        source_labels=list(sample.values()),
        source_pictures=[items[image] for image in sample] if backbone else None,
        source_embeddings=examples.embeddings,
        strictness=plan.strictness,
        record=record,
    )
    as_given = roster.target.numbers.argsort()
    return Fitted(model, material, {name: each.cpu()[as_given].numpy() for name, each in findings.image_scores.items()})


def _check_classes(plan: Plan, labels: Iterable[str]) -> None:
    classes = ordered_classes(label for label in labels if label != UNKNOWN)
    if len(classes) < plan.method.least_classes:
        raise UnidaError(
            f"{method_name(plan.method)} needs at least {plan.method.least_classes} classes, and the source has only: "
            f"{some(classes)}. Check that the source is the folder that holds the class folders."
        )


def _backbone(plan: Plan, embeddings: bool) -> Backbone | None:
    settings = plan.settings
    if not embeddings:
        options = settings.size, settings.view, settings.finetune, settings.live, settings.fast
        return Backbone(specify(settings.backbone, plan.weights, *options), plan.hardware)
    if settings.finetune != "none" or settings.live:
        raise UnidaError("Fine-tuning and paper recipes need pixels, not embeddings. Give images, or drop them.")
    return None


def _fingerprint(plan: Plan, backbone: Backbone | None, data: TrainingData) -> str:
    """Equal for two runs exactly when one may go on from the other's checkpoint."""
    spec = backbone and asdict(backbone.spec) | {"weights": None}
    setup = (version("unida"), plan.method, plan.settings, plan.seed, plan.hardware.dtype, spec, data.unknowns)
    images = data.source + data.target + data.taught
    content = b"".join(data.feed.digests[image] for image in images.numbers.tolist())
    return hashlib.sha256(repr(setup).encode() + content + images.labels.numpy().tobytes()).hexdigest()
