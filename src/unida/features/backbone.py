"""A backbone in torch, built only once something has to be computed with it."""

from collections.abc import Sequence
from functools import cached_property
from itertools import zip_longest

import numpy as np
import torch
from torch import Tensor, nn

from unida.data.views import RandomCrop, Rotation, Transform
from unida.features.cuts import cut
from unida.features.hardware import Hardware, sent
from unida.features.networks import describe, load_network
from unida.features.spec import Spec


class Backbone:
    def __init__(self, spec: Spec, hardware: Hardware) -> None:
        self.spec, self.hardware = spec, hardware
        if spec.weights:  # a wrong file shows now, even if every output is cached
            spec.checked_weights()

    @property
    def trunk(self) -> nn.Module:
        """From uint8 pixels, batch x height x width x 3."""
        return self._parts[0]

    @property
    def tail(self) -> nn.Module:
        return self._parts[1]

    @torch.no_grad()
    def __call__(self, views: Sequence[np.ndarray]) -> np.ndarray:
        """The trunk as an engine."""
        with self.hardware.autocast():
            return self.trunk(sent(torch.from_numpy(np.stack(views)), self.hardware.device)).float().cpu().numpy()

    @torch.no_grad()
    def run_trunk(
        self, pixels: Sequence[Tensor], transforms: Sequence[Transform], random_crops: Sequence[RandomCrop]
    ) -> Tensor:
        """On a view of each image. Without `random_crops`, crops are taken at the centre."""
        views = torch.stack([self._view(*each) for each in zip_longest(pixels, transforms, random_crops)])
        with self.hardware.autocast():
            return self.trunk(sent(views, self.hardware.device))

    def _view(self, pixels: Tensor, transform: Transform, random_crop: RandomCrop | None) -> Tensor:
        crop = pixels[self.spec.framing.window(pixels.shape, random_crop)]
        crop = crop.flip(1) if random_crop and random_crop.mirrored else crop
        if type(transform) is Rotation:  # on the pixels' own device
            return crop.rot90(transform.turns) if transform.turns else crop
        return torch.from_numpy(np.array(transform(crop.cpu().numpy()))).to(crop.device)

    @cached_property
    def _parts(self) -> tuple[nn.Module, nn.Module]:
        spec = self.spec
        with torch.random.fork_rng([]):  # a seed's result must not depend on whether this was needed
            trunk, tail = cut(load_network(spec).eval().requires_grad_(False), spec)
        config = describe(spec.name, spec.weights).config
        trunk = nn.Sequential(_Normalise(config.mean, config.std), trunk)
        for part in (trunk, tail.requires_grad_()):
            part.to(self.hardware.device, memory_format=self.hardware.layout)  # type: ignore[call-overload]
        return trunk, tail


class _Normalise(nn.Module):
    def __init__(self, mean: tuple[float, ...], std: tuple[float, ...]) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.tensor(mean) * 255)
        self.std = nn.Buffer(torch.tensor(std) * 255)

    def forward(self, pixels: Tensor) -> Tensor:
        return ((pixels.float() - self.mean) / self.std).permute(0, 3, 1, 2)
