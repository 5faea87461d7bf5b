"""What training leaves: the backbone's tail, a method's layers and the user's labels, behind arrays."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from unida.data.views import UPRIGHT
from unida.features.backbone import Backbone
from unida.features.embed import Embedded
from unida.features.hardware import Hardware
from unida.features.spec import Spec
from unida.methods.base import Method
from unida.methods.overrides import LabelOverrides
from unida.methods.settings import Settings
from unida.model.anchors import Scores
from unida.model.arrays import CHUNK
from unida.training.batches import in_batches
from unida.training.encoder import Encoder
from unida.training.loaders import Loader, open_loader
from unida.training.state import restore, snapshot


class Network(nn.Module):
    def __init__(
        self,
        method: type[Method],
        settings: Settings,
        classes: int,
        dim: int,
        backbone: Backbone | None,
        hardware: Hardware,
    ) -> None:
        super().__init__()
        self.backbone, self.hardware = backbone, hardware
        self.encoder = Encoder(backbone, dim)
        self.method = method(settings, classes, dim)
        self.overrides = LabelOverrides(dim)

    @property
    def tensors(self) -> dict[str, np.ndarray]:
        return {name: tensor.numpy() for name, tensor in snapshot(self).items()}

    def forward(self, features: Tensor) -> Scores:
        decision, embeddings = self.method.answer(features)
        probabilities, unknown_score, group = self.overrides(features, decision)
        group = torch.full_like(unknown_score, -1, dtype=torch.long) if group is None else group
        return Scores(probabilities, unknown_score, group, embeddings)

    @torch.no_grad()
    def scores(self, features: np.ndarray) -> Scores:
        scores = self.eval()(torch.tensor(features, device=self.hardware.device))
        return Scores(*(each.cpu().numpy() for each in scores))

    def holds(self, features: np.ndarray) -> np.ndarray:
        """Whether each is of an image that the user labelled."""
        if not len(self.overrides.labels):
            return np.zeros(len(features), dtype=bool)
        chunks = torch.tensor(features).split(CHUNK)
        return torch.cat([self.overrides.match(each.to(self.hardware.device))[0] for each in chunks]).cpu().numpy()

    def embed(self, items: Any, batch_size: int | None) -> Embedded:
        with open_loader(list(items), self.backbone, batch_size) as loader:
            images, features = range(len(items)), np.zeros((len(items), self.method.dim), dtype=np.float32)
            features[loader.readable(images)] = self.encode(loader, loader.readable(images))
            return Embedded(features, loader.digests, loader.unreadable, loader.blank)

    @torch.no_grad()
    def encode(self, loader: Loader, images: Sequence[int]) -> np.ndarray:
        """The features of some images of a prepared loader."""
        features, encoder = np.empty((len(images), self.method.dim), dtype=np.float32), self.encoder.eval()
        batches = in_batches(loader, images, UPRIGHT, lambda outputs: encoder(outputs.to(self.hardware.device)).cpu())
        for start, batch in zip(range(0, len(images), loader.batch_size), batches, strict=True):
            features[start : start + len(batch)] = batch.numpy()
        return features

    def on(self, spec: Spec | None, hardware: Hardware) -> "Network":
        """A copy, as it would load with that backbone and hardware."""
        return load_network(*self._layout(), spec, hardware, self.tensors)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickled as it is saved: without the frozen layers."""
        return load_network, (*self._layout(), self.backbone and self.backbone.spec, self.hardware, self.tensors)

    def _layout(self) -> tuple[type[Method], Settings, int, int]:
        return type(self.method), self.method.settings, self.method.classes, self.method.dim


def load_network(
    method: type[Method],
    settings: Settings,
    classes: int,
    dim: int,
    spec: Spec | None,
    hardware: Hardware,
    tensors: Mapping[str, np.ndarray],
) -> Network:
    with torch.random.fork_rng([]):
        network = Network(method, settings, classes, dim, Backbone(spec, hardware) if spec else None, hardware)
    restore(network, {name: torch.tensor(tensor) for name, tensor in tensors.items()})
    return network.to(hardware.device).eval()
