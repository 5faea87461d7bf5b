"""A quicker way to the same outputs, for transformer blocks that will never train."""

import torch
from timm.layers import Attention
from timm.models.vision_transformer import Block
from torch import Tensor, nn

from unida.hardware import Hardware

LARGEST_UNFUSED = 448  # pixels a side; the matrix of all pairs of tokens grows with their fourth power


def tune(trunk: nn.Module, size: int, hardware: Hardware) -> None:
    if hardware.dtype != torch.bfloat16:
        return
    # Without Intel's matrix units, torch's fused bfloat16 attention takes three times as long as its parts.
    unfused = hardware.device.type == "cpu" and not torch.cpu._is_amx_tile_supported() and size <= LARGEST_UNFUSED
    for layer in [layer for block in trunk.modules() if isinstance(block, Block) for layer in block.modules()]:
        if isinstance(layer, nn.Linear):
            layer.bfloat16()  # once, where autocast would do it for every batch
        elif isinstance(layer, Attention) and unfused:
            layer.fused_attn, layer.k_norm = False, nn.Sequential(layer.k_norm, _Centred())


class _Centred(nn.Module):
    """Softmax ignores what all keys share. Without it the logits are smaller, and bfloat16 rounds them less."""

    def forward(self, keys: Tensor) -> Tensor:
        return keys - keys.mean(-2, keepdim=True)
