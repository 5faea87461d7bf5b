"""Training a paper's method, or the tail on whose features the default method is then fitted."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch

from unida.data.inputs import ImageList
from unida.data.views import UPRIGHT
from unida.errors import UnidaError
from unida.features.backbone import Backbone
from unida.features.spec import Spec
from unida.methods.base import Findings, Method
from unida.methods.plan import Plan
from unida.methods.source_only import SourceOnly, SourceOnlySettings
from unida.model.domain import Domain
from unida.model.model import Model
from unida.model.predictions import Predictions
from unida.training.batches import TrainingData
from unida.training.encoder import feature_size
from unida.training.index import DatasetIndex
from unida.training.loaders import open_loader
from unida.training.loop import Loop
from unida.training.network import Network
from unida.training.state import restore, snapshot


@dataclass(frozen=True)
class Training:
    model: Model
    source: Domain  # with features only for the default method
    target: Domain
    findings: Findings
    curves: dict[str, dict[str, list[float]]]
    image_scores: dict[str, np.ndarray]  # along the target


def train(
    plan: Plan,
    spec: Spec | None,
    source_images: ImageList,
    labels: Sequence[str],
    target_images: ImageList,
    user_labels: Mapping[int, str],
    checkpoint: Path | None,
    watch: Callable[[str, int, Predictions], None] | None,
) -> Training:
    device, backbone = plan.hardware.device, Backbone(spec, plan.hardware) if spec else None
    method, settings, own = plan.method, plan.settings, issubclass(plan.method, Method)
    if not issubclass(method, Method):
        method, user_labels = SourceOnly, {}
        settings = SourceOnlySettings(**settings.model_dump(include={"finetune", "steps"}))
    items = [*source_images.items, *target_images.items]
    with open_loader(items, backbone) as loader, torch.random.fork_rng([device] * (device.type == "cuda")):
        index = DatasetIndex(loader, labels, user_labels)
        source, target = index.domain(source_images, labels), index.domain(target_images)
        plan.check_classes(source.labels)
        target.check_visible()
        torch.manual_seed(plan.seed)
        dim = feature_size(backbone, loader.fetch([(int(index.source.numbers[0]), UPRIGHT)]))
        layout = method, settings, len(index.classes), dim, backbone, plan.hardware
        network = Network(*layout)
        model = Model(plan.name, plan.settings.model_dump(), index.classes, dim, spec, plan.strictness, network=network)
        images = index.source, index.target, index.labelled
        data = TrainingData(loader, network.encoder, *images, device, plan.strictness > 0)

        def encoded() -> Domain:
            return replace(target, features=network.encode(loader, index.target_rows))

        loop = Loop(network.method, data, plan.seed, checkpoint, _fingerprint(plan, spec, data))
        findings = loop.run((lambda stage, step: watch(stage, step, model.predict(encoded()))) if watch else None)
        if len(index.labelled):
            network.overrides.fit(data)
        trained, network = snapshot(network), Network(*layout)  # without what the method added for training
        if not all(tensor.isfinite().all() for tensor in trained.values()):
            raise UnidaError("Training diverged: the weights are not finite. Try a lower --set lr=RATE.")
        restore(network, {name: trained[name] for name in network.state_dict()})
        model, target = replace(model, network=network.to(device)), encoded()
        if not own:
            source = replace(source, features=network.encode(loader, index.source_rows))
    scores = {name: _along(target, each.cpu().numpy()) for name, each in findings.image_scores.items()}
    return Training(model, source, target, findings, loop.position.curves, scores)


def _along(target: Domain, scores: np.ndarray) -> np.ndarray:
    """From the order of training to the order given. Blank images are the most unknown."""
    ordered = np.full(len(target), scores.max())
    ordered[target.by_content()] = scores
    return ordered


def _fingerprint(plan: Plan, spec: Spec | None, data: TrainingData) -> str:
    """Equal for two runs exactly when one may go on from the other's checkpoint."""
    backbone = spec and asdict(spec) | {"weights": None}
    setup = (version("unida"), plan.method, plan.settings, plan.seed, plan.hardware.precision, backbone, data.unknowns)
    images = data.source + data.target + data.taught
    content = b"".join(data.loader.digests[image] for image in images.numbers.tolist())
    return hashlib.sha256(repr(setup).encode() + content + images.labels.numpy().tobytes()).hexdigest()
