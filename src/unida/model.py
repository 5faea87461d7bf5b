"""The trained model: the one function from an image to its result, and its two files."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from unida.backbones.backbone import Backbone, Spec
from unida.backbones.encoder import Encoder
from unida.backbones.feeds import Feed
from unida.data.classes import UNKNOWN
from unida.data.views import UPRIGHT
from unida.errors import UnidaError
from unida.files import write_bytes, write_json
from unida.hardware import Hardware
from unida.methods import find_method
from unida.methods.base import Decision
from unida.methods.settings import Settings
from unida.predictions import Predictions
from unida.runs import FORMAT, Run
from unida.training.batches import encode
from unida.training.state import restore, snapshot


def verdict(decision: Decision, strictness: float) -> tuple[Tensor, Tensor, Tensor]:
    """The label (K is unknown), the closest class, and the confidence in the label."""
    known = decision.probabilities[:, :-1]
    closest = known.argmax(1)
    label = torch.where(decision.unknown_score > 1 - strictness, known.shape[1], closest)
    # With rejection off the user has ruled unknowns out, so the classes share all the probability.
    probabilities = decision.probabilities if strictness else nn.functional.normalize(known, p=1, eps=1e-38)
    return label, closest, probabilities.gather(1, label[:, None])[:, 0]


class Model(nn.Module):
    def __init__(
        self,
        name: str,
        settings: Settings,
        classes: list[str],
        dim: int,
        backbone: Backbone | None,
        strictness: float,
    ) -> None:
        super().__init__()
        self.name, self.classes, self.backbone, self.strictness = name, classes, backbone, strictness
        self.encoder = Encoder(backbone, dim)
        self.method = find_method(name)(settings, len(classes), dim)

    def rebuilt(self) -> "Model":
        """This model as it will load: without what the method added for training."""
        method = self.method
        model = Model(self.name, method.settings, self.classes, method.dim, self.backbone, self.strictness)
        trained = snapshot(self)
        if not all(tensor.isfinite().all() for tensor in trained.values()):
            raise UnidaError("Training diverged: the weights are not finite. Try a lower --set lr=RATE.")
        restore(model, {name: trained[name] for name in model.state_dict()})
        return model

    @torch.no_grad()
    def predict(self, feed: Feed, names: Mapping[int, str], hardware: Hardware, strictness: float) -> Predictions:
        """Results for the images of a prepared feed that `names` lists."""
        self.to(hardware.device).eval()
        images = feed.readable(names)
        requests = [(image, UPRIGHT) for image in images]
        batches = [
            self._columns(features, strictness) for features in encode(feed, self.encoder, requests, hardware.device)
        ]
        label, closest, confidence, score, group, embeddings = map(np.concatenate, zip(*batches, strict=True))
        labels = np.array([*self.classes, UNKNOWN], dtype=object)
        grouped = (label == len(self.classes)) & (group >= 0)
        return Predictions(
            path=np.array([names[image] for image in images], dtype=object),
            label=labels[label],
            closest_class=labels[closest],
            confidence=confidence,
            unknown_score=score,
            group=np.where(grouped, (group + 1).astype(str), "").astype(object),
            classes=tuple(self.classes),
            embeddings=embeddings,
            skipped=feed.skipped(names),
        )

    def save(self, run: Run) -> None:
        tensors = safetensors.torch.save(snapshot(self))
        write_bytes(run.tensors, tensors)
        description = {
            "format": FORMAT,
            "method": self.name,
            "settings": self.method.settings.model_dump(),
            "classes": self.classes,
            "dim": self.method.dim,
            "backbone": self.backbone and asdict(self.backbone.spec),
            "strictness": self.strictness,
            "tensors_sha256": hashlib.sha256(tensors).hexdigest(),
        }
        write_json(run.description, description)

    @classmethod
    def load(cls, run: Run, hardware: Hardware, weights: Path | None) -> Self:
        saved, tensors = run.describe(), run.tensors.read_bytes()
        damaged = UnidaError(f"The model in {run.folder} is damaged. Restore it from a copy, or adapt again.")
        try:
            if hashlib.sha256(tensors).hexdigest() != saved["tensors_sha256"]:
                raise damaged
            moved = {"weights": str(weights.absolute())} if weights else {}
            backbone = Backbone(Spec(**saved["backbone"] | moved), hardware) if saved["backbone"] else None
            settings = find_method(saved["method"]).settings_type.checked(saved["settings"])
            model = cls(saved["method"], settings, saved["classes"], saved["dim"], backbone, saved["strictness"])
            restore(model, safetensors.torch.load(tensors))
        except (KeyError, TypeError, RuntimeError) as error:
            raise damaged from error
        return model

    def _columns(self, features: Tensor, strictness: float) -> Sequence[np.ndarray]:
        decision = self.method.decide(features)
        label, closest, confidence = verdict(decision, strictness)
        group = torch.full_like(label, -1) if decision.group is None else decision.group
        columns = (label, closest, confidence, decision.unknown_score, group, self.method.embed(features))
        return [column.cpu().numpy() for column in columns]
