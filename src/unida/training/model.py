"""The trained model: the one function from an image to its result, and its two files."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from unida.data.classes import UNKNOWN
from unida.data.views import UPRIGHT
from unida.errors import UnidaError
from unida.features.backbone import Backbone
from unida.features.hardware import Hardware
from unida.features.spec import Spec
from unida.files import write_bytes, write_json
from unida.methods import METHODS, Method, find_method, method_name
from unida.methods.pins import Pins
from unida.methods.settings import Settings
from unida.model.predictions import Predictions
from unida.runs.folder import FORMAT, Run, damaged
from unida.training.batches import in_batches
from unida.training.encoder import Encoder
from unida.training.loaders import Loader
from unida.training.state import restore, snapshot

MOST_SINGLES = 2**28  # numbers in a float32 result, 1 GB; a larger one is float16


class Answers(NamedTuple):
    label: Tensor  # K is unknown
    closest: Tensor
    confidence: Tensor
    unknown_score: Tensor
    group: Tensor  # from 1; 0 for none
    probabilities: Tensor
    embeddings: Tensor


class Model(nn.Module):
    def __init__(
        self,
        method: type[Method],
        settings: Settings,
        classes: list[str],
        dim: int,
        backbone: Backbone | None,
        strictness: float,
    ) -> None:
        super().__init__()
        self.name, self.classes, self.backbone, self.strictness = method_name(method), classes, backbone, strictness
        self.encoder = Encoder(backbone, dim)
        self.method = method(settings, len(classes), dim)
        self.pins = Pins(dim)
        self.integer_labels = False  # the caller gave integers, and gets them back

    def rebuilt(self, backbone: Backbone | None) -> "Model":
        """This model as it will load, on its own backbone or a copy: without what the method added for training."""
        method, trained = self.method, snapshot(self)
        if not all(tensor.isfinite().all() for tensor in trained.values()):
            raise UnidaError("Training diverged: the weights are not finite. Try a lower --set lr=RATE.")
        model = Model(type(method), method.settings, self.classes, method.dim, backbone, self.strictness)
        restore(model, {name: trained[name] for name in model.state_dict()})
        return model

    def answer(self, features: Tensor, strictness: float) -> Answers:
        decision, embeddings = self.method.answer(features)
        probabilities, unknown_score, group = self.pins(features, decision)
        if not strictness:  # the user has ruled unknowns out, so the classes share all the probability
            known = probabilities[:, :-1].clamp(min=1e-30)
            probabilities = nn.functional.pad(known / known.sum(1, keepdim=True), (0, 1))
        closest, rejected = probabilities[:, :-1].argmax(1), unknown_score > 1 - strictness
        label = torch.where(rejected, len(self.classes), closest)
        confidence = probabilities.gather(1, label[:, None])[:, 0]
        group = torch.zeros_like(label) if group is None else torch.where(rejected, group + 1, 0)
        return Answers(label, closest, confidence, unknown_score, group, probabilities, embeddings)

    @torch.no_grad()
    def predict(self, loader: Loader, names: Mapping[int, str], hardware: Hardware, strictness: float) -> Predictions:
        """Results for the images of a prepared loader that `names` lists."""
        self.to(hardware.device).eval()
        images = loader.readable(names)

        def answered(outputs: Tensor) -> list[Tensor]:
            return [column.cpu() for column in self.answer(self.encoder(outputs.to(hardware.device)), strictness)]

        columns = _stacked(in_batches(loader, images, UPRIGHT, answered), len(images))
        label, closest, confidence, score, group, probabilities, embeddings = columns
        labels = np.array([*self.classes, UNKNOWN], dtype=object)
        return Predictions(
            path=np.array([names[image] for image in images], dtype=object),
            label=labels[label],
            closest_class=labels[closest],
            confidence=confidence,
            unknown_score=score,
            group=np.where(group > 0, group.astype(str), "").astype(object),
            classes=tuple(self.classes),
            embeddings=embeddings,
            probabilities=probabilities,
            skipped=loader.skipped(names),
        )

    def save(self, run: Run) -> None:
        tensors = safetensors.torch.save(snapshot(self))
        write_bytes(run.tensors, tensors)
        description = {
            "format": FORMAT,
            "method": self.name,
            "settings": self.method.settings.model_dump(),
            "classes": self.classes,
            "integer_labels": self.integer_labels,
            "dim": self.method.dim,
            "backbone": self.backbone and asdict(self.backbone.spec),
            "strictness": self.strictness,
            "tensors_sha256": hashlib.sha256(tensors).hexdigest(),
        }
        write_json(run.description, description)

    @classmethod
    def load(cls, run: Run, hardware: Hardware, weights: Path | None, named: str | type[Method] | None) -> Self:
        saved = run.describe()
        refusal = damaged(f"The model in {run.folder}")
        try:
            tensors = run.tensors.read_bytes()
            if hashlib.sha256(tensors).hexdigest() != saved["tensors_sha256"]:
                raise refusal
            method = _saved_method(saved["method"], named)
            moved = {"weights": str(weights.absolute())} if weights else {}
            backbone = Backbone(Spec(**saved["backbone"] | moved), hardware) if saved["backbone"] else None
            settings = method.settings_type.checked(saved["settings"])
            with torch.random.fork_rng([]):
                model = cls(method, settings, saved["classes"], saved["dim"], backbone, saved["strictness"])
            restore(model, safetensors.torch.load(tensors))
            model.integer_labels = saved["integer_labels"]
            if model.method.eval().decide(torch.ones(1, saved["dim"])).probabilities.shape[1] != len(model.classes) + 1:
                raise refusal
        except (FileNotFoundError, KeyError, TypeError, RuntimeError) as error:
            raise refusal from error
        return model


def _stacked(batches: Iterable[list[Tensor]], rows: int) -> list[np.ndarray]:
    """Each column of the batches in one array, which is never held twice."""
    columns, start = list[Tensor](), 0
    for batch in batches:
        columns = columns or [
            part.new_empty(rows, *part.shape[1:], dtype=torch.half if rows * part[0].numel() > MOST_SINGLES else None)
            for part in batch
        ]
        for column, part in zip(columns, batch, strict=True):
            column[start : start + len(part)] = part
        start += len(batch[0])
    return [column.numpy() for column in columns]


def _saved_method(saved: str, named: str | type[Method] | None) -> type[Method]:
    """A model file never chooses code to run, so only the caller can name a class that is not built in."""
    if saved in METHODS:
        return find_method(saved)
    if named is None:
        raise UnidaError(
            f"This model's method is {saved}, which is not built in. If you trust it, name it with --method."
        )
    method = find_method(named)
    if method.__qualname__ != saved.rpartition(":")[2]:  # its module may have moved
        raise UnidaError(f"This model's method is {saved}, not {method_name(method)}. Name that class.")
    return method
