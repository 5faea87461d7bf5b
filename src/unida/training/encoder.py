"""The part of a backbone that training changes."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from unida.features.backbone import Backbone

ADAPTER_RANK = 64


class LinearAdapter(nn.Module):
    """The tail of a frozen backbone: a low-rank linear map that starts as the identity."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.down = nn.Linear(dim, ADAPTER_RANK, bias=False)
        self.up = nn.Linear(ADAPTER_RANK, dim, bias=False)
        nn.init.zeros_(self.up.weight)

    def forward(self, embeddings: Tensor) -> Tensor:
        return embeddings + self.up(self.down(embeddings))


class Encoder(nn.Module):
    """Turns the trunk's output into float32 features."""

    def __init__(self, backbone: Backbone | None, dim: int) -> None:
        super().__init__()
        self._backbone = backbone if backbone and backbone.spec.finetune != "none" else None
        self.runs_backbone = bool(self._backbone or (backbone and backbone.spec.live))  # at each training step
        self.tail = self._backbone.tail if self._backbone else LinearAdapter(dim)
        # A live trunk's weights are frozen, but these layers follow `train()` and their statistics are saved.
        trunk = backbone.trunk.modules() if backbone and backbone.spec.live else ()
        self.live = nn.ModuleList(layer for layer in trunk if isinstance(layer, nn.BatchNorm2d | nn.Dropout))
        self._norms = [layer for layer in self.modules() if isinstance(layer, nn.BatchNorm2d)]

    def forward(self, outputs: Tensor) -> Tensor:
        if self._backbone is None:
            return self.tail(outputs.float())
        hardware = self._backbone.hardware
        if outputs.ndim == 4:
            outputs = outputs.contiguous(memory_format=hardware.layout)
        with hardware.autocast():
            # A ViT's residual stream is float32 under autocast, also when its tokens were cached in less.
            return self.tail(outputs.float() if outputs.ndim == 3 else outputs).float()

    @contextmanager
    def recording(self) -> Iterator[list[Tensor]]:
        """Record the batch statistics of one training pass, for `replay`."""
        running, momenta = self._running()
        statistics = list(torch._foreach_mul(running, 1)) if running else []  # copies, in one kernel
        yield statistics
        if running:
            torch._foreach_lerp_(statistics, running, [1 / each for each in momenta])

    def replay(self, statistics: list[Tensor]) -> None:
        """Move the running statistics as a repeat of that pass would, without its arithmetic."""
        running, momenta = self._running()
        if running:
            torch._foreach_lerp_(running, statistics, momenta)

    def _running(self) -> tuple[list[Tensor], list[float]]:
        # `.data`, since autograd would take the update for a change to something that it saved.
        pairs = [
            (running.data, norm.momentum)
            for norm in self._norms
            for running in (norm.running_mean, norm.running_var)
            if running is not None and norm.momentum
        ]
        return [running for running, _ in pairs], [momentum for _, momentum in pairs]


@torch.no_grad()
def feature_size(backbone: Backbone | None, outputs: Tensor) -> int:
    """The width of the features that these trunk outputs become."""
    if backbone is None or backbone.spec.finetune == "none":
        return outputs.shape[1]
    return Encoder(backbone, 0).eval()(outputs.to(backbone.hardware.device)).shape[1]
