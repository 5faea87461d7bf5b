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

from unida.data.classes import UNKNOWN, ordered_classes
from unida.data.views import UPRIGHT
from unida.errors import UnidaError, some
from unida.features.backbone import Backbone
from unida.features.hardware import Hardware
from unida.features.spec import specify
from unida.methods import Method, method_name
from unida.methods.settings import Settings
from unida.model.predictions import Predictions
from unida.training.batches import TrainingData
from unida.training.encoder import feature_size
from unida.training.index import DatasetIndex, Problem
from unida.training.loaders import open_loader
from unida.training.loop import Loop
from unida.training.model import Model
from unida.web.report_data import ReportData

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
    material: ReportData
    image_scores: dict[str, np.ndarray]


def fit(plan: Plan, problem: Problem, checkpoint: Path | None, watch: Watcher | None) -> Fitted:
    started, device, items = time.perf_counter(), plan.hardware.device, problem.items()
    _check_classes(plan, [*problem.labels, *problem.taught.values()])  # before the slow part
    backbone = _backbone(plan, isinstance(problem.source.items, np.ndarray))
    with open_loader(items, backbone) as loader, torch.random.fork_rng([device] * (device.type == "cuda")):
        index = DatasetIndex(problem, loader)
        _check_classes(plan, index.classes)
        torch.manual_seed(plan.seed)
        dim = feature_size(backbone, loader.fetch([(int(index.source.numbers[0]), UPRIGHT)]))
        model = Model(plan.method, plan.settings, index.classes, dim, backbone, plan.strictness)
        data = TrainingData(
            loader, model.encoder, index.source, index.target, index.taught, device, plan.strictness > 0
        )

        def predict(names: dict[int, str]) -> Predictions:
            return model.predict(loader, names, plan.hardware, plan.strictness)

        loop = Loop(model.method, data, plan.seed, checkpoint, _fingerprint(plan, backbone, data))
        findings = loop.run((lambda stage, step: watch(stage, step, predict(index.target_names))) if watch else None)
        if len(index.taught):
            model.pins.place(data)
        model, sample = model.rebuilt(backbone), index.sample()
        predictions, examples = predict(index.target_names), predict(sample)
    record = {
        "method": model.name,
        "settings": plan.settings.model_dump(),
        "seed": plan.seed,
        "device": str(device),
        "precision": plan.hardware.precision,
        "versions": {name: version(name) for name in ("unida", "torch", "timm", "pillow", "numpy")},
        "seconds": round(time.perf_counter() - started, 2),
        "findings": dict(findings.figures),
        "warnings": (warnings := index.contradictions() + findings.warnings),
        "curves": loop.position.curves,
        **(domains := index.record()),
    }
    for warning in warnings:
        log.warning(warning)
    assert examples.embeddings is not None
    material = ReportData(
        predictions=replace(predictions, taught=tuple(domains["target"]["taught"])),
        pictures=[items[image] for image in loader.readable(index.target_names)] if backbone else None,
        source_labels=list(sample.values()),
        source_pictures=[items[image] for image in sample] if backbone else None,
        source_embeddings=examples.embeddings,
        strictness=plan.strictness,
        record=record,
    )
    as_given = index.target.numbers.argsort()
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
    content = b"".join(data.loader.digests[image] for image in images.numbers.tolist())
    return hashlib.sha256(repr(setup).encode() + content + images.labels.numpy().tobytes()).hexdigest()
