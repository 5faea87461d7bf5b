"""A pretrained timm model, built only once something has to be computed with it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from pathlib import Path

import numpy as np
import timm
import torch
from timm.models import load_state_dict
from torch import Tensor, nn

from unida.data.views import Framing, RandomCrop, Rotation, Transform, View
from unida.errors import UnidaError
from unida.features.cuts import Depth, cut
from unida.features.frozen import quantise, tune
from unida.features.hardware import Hardware, sent
from unida.features.weights import pretrained_config, sha256, weights_file


@dataclass(frozen=True)
class Spec:
    """All that is needed to build the same backbone again. A saved model holds it."""

    name: str
    weights: str | None  # a local file; None is the hub's
    sha256: str
    size: int
    view: View
    finetune: Depth
    live: bool  # the trunk sees random crops and its batch norm follows the data
    fast: bool = False  # frozen transformer blocks multiply in int8, where the hardware gains by it


def specify(
    name: str, weights: Path | None, size: int | None, view: View, finetune: Depth, live: bool, fast: bool = False
) -> Spec:
    # DINOv2 lists the 518 px of its last training phase; it is evaluated at 224 px.
    usual_size = 224 if "dinov2" in name else pretrained_config(name).input_size[-1]
    file = None if weights is None else str(weights.absolute())
    return Spec(name, file, sha256(weights_file(name, file)), size or usual_size, view, finetune, live, fast)


class Backbone:
    def __init__(self, spec: Spec, hardware: Hardware) -> None:
        self.spec = spec
        self.hardware = hardware
        self.framing = Framing(spec.view, spec.size)
        self.bits = hardware.integer_bits if spec.fast else 0  # of the frozen weights; 0 leaves them floats
        self._file = weights_file(spec.name, spec.weights)
        if sha256(self._file) != spec.sha256:
            raise UnidaError(
                f"{self._file} is not the weights that this model was trained on (SHA-256 {spec.sha256}). "
                "Give those with --weights."
            )

    @property
    def arithmetic(self) -> str:
        """All that the hardware changes in the outputs."""
        return self.hardware.precision + (f" and int{self.bits}" if self.bits else "")

    @property
    def trunk(self) -> nn.Module:
        """From uint8 pixels, batch x height x width x 3."""
        return self._parts[0]

    @property
    def tail(self) -> nn.Module:
        return self._parts[1]

    @torch.no_grad()
    def run_trunk(
        self, pixels: Sequence[Tensor], transforms: Sequence[Transform], random_crops: Sequence[RandomCrop]
    ) -> Tensor:
        """On a view of each image. Without `random_crops`, crops are taken at the centre."""
        views = torch.stack([self._view(*each) for each in zip_longest(pixels, transforms, random_crops)])
        with self.hardware.autocast():
            return self.trunk(sent(views, self.hardware.device))

    def _view(self, pixels: Tensor, transform: Transform, random_crop: RandomCrop | None) -> Tensor:
        crop = pixels[self.framing.window(pixels.shape, random_crop)]
        crop = crop.flip(1) if random_crop and random_crop.mirrored else crop
        if type(transform) is Rotation:  # on the pixels' own device
            return crop.rot90(transform.turns) if transform.turns else crop
        return torch.from_numpy(np.array(transform(crop.cpu().numpy()))).to(crop.device)

    @cached_property
    def _parts(self) -> tuple[nn.Module, nn.Module]:
        config = pretrained_config(self.spec.name)
        with torch.random.fork_rng([]):  # a seed's result must not depend on whether this was needed
            trunk, tail = cut(self._network().eval().requires_grad_(False), self.spec.finetune)
        if self.bits:
            quantise(trunk, self.bits)
        tune(trunk, self.spec.size, self.hardware)
        trunk = nn.Sequential(_Normalise(config.mean, config.std), trunk)
        for part in (trunk, tail.requires_grad_()):
            part.to(self.hardware.device, memory_format=self.hardware.layout)  # type: ignore[call-overload]
        return trunk, tail

    def _network(self) -> nn.Module:
        name, config = self.spec.name, pretrained_config(self.spec.name)
        try:
            # Left to drop the classifier itself, timm loads loosely, and the wrong file gives random weights.
            tensors = load_state_dict(str(self._file), weights_only=True)
            heads = np.ravel(config.classifier or []).tolist()  # one name, or several
            kept = {key: each for key, each in tensors.items() if key.rpartition(".")[0] not in heads}
            if not kept:  # timm would fall back on the hub's
                raise ValueError("it holds no layers")
            return timm.create_model(
                name,
                pretrained=True,
                pretrained_cfg_overlay={"state_dict": kept, "num_classes": 0, "label_offset": 0},
                num_classes=0,
                img_size=self.spec.size if config.fixed_input_size else None,
                drop_rate=0.5 if name.startswith("vgg") else None,  # timm omits VGG's own dropout
            )
        except Exception as error:  # each file format and architecture fails in its own way
            cause = " ".join(str(error).split())[:160]
            raise UnidaError(
                f"Could not load {self._file} as {name} at {self.spec.size} px ({cause}). "
                "Check that --backbone names the model of --weights."
            ) from error


class _Normalise(nn.Module):
    def __init__(self, mean: tuple[float, ...], std: tuple[float, ...]) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.tensor(mean) * 255)
        self.std = nn.Buffer(torch.tensor(std) * 255)

    def forward(self, pixels: Tensor) -> Tensor:
        return ((pixels.float() - self.mean) / self.std).permute(0, 3, 1, 2)
