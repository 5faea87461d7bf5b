"""A module's state as plain tensors, for checkpoints and saved models."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn


def snapshot(module: nn.Module) -> dict[str, Tensor]:
    return {
        name: tensor.to("cpu", copy=True, memory_format=torch.contiguous_format)
        for name, tensor in module.state_dict().items()
    }


def restore(module: nn.Module, tensors: Mapping[str, Tensor]) -> None:
    """Load a snapshot. Buffers take its shapes, since a method may find their size from the data."""
    for name, buffer in module.named_buffers():
        if name in tensors and buffer.shape != tensors[name].shape:
            buffer.resize_(tensors[name].shape)
    module.load_state_dict(tensors)
