"""Quicker ways through transformer blocks that will never train."""

import logging

import torch
from timm.layers import Attention
from timm.models.vision_transformer import Block
from torch import Tensor, nn

from unida.features.hardware import Hardware
from unida.features.int8 import Int8Linear

log = logging.getLogger(__name__)

LARGEST_UNFUSED = 448  # pixels a side; the matrix of all pairs of tokens grows with their fourth power


def quantise(trunk: nn.Module, bits: int) -> None:
    """All but the first block, whose rounding alone would cost DINOv2 more than all the others'."""
    if not (blocks := _blocks(trunk)):
        log.warning("--fast changes nothing here: it speeds up the frozen blocks of a ViT.")
    for part in [part for block in blocks[1:] for part in block.modules()]:
        for name, layer in part.named_children():
            if isinstance(layer, nn.Linear):
                part.register_module(name, Int8Linear(layer, bits))


def tune(trunk: nn.Module, size: int, hardware: Hardware) -> None:
    """The outputs stay as exact as they were."""
    if hardware.dtype != torch.bfloat16:
        return
    # Without Intel's matrix units, torch's fused bfloat16 attention takes three times as long as its parts.
    unfused = hardware.device.type == "cpu" and not torch.cpu._is_amx_tile_supported() and size <= LARGEST_UNFUSED
    for layer in [layer for block in _blocks(trunk) for layer in block.modules()]:
        if isinstance(layer, nn.Linear):
            layer.bfloat16()  # once, where autocast would do it for every batch
        elif isinstance(layer, Attention) and unfused:
            layer.fused_attn = False  # type: ignore[misc]  # final only for TorchScript
            layer.k_norm = nn.Sequential(layer.k_norm, _Centred())


def _blocks(trunk: nn.Module) -> list[Block]:
    return [each for each in trunk.modules() if isinstance(each, Block)]


class _Centred(nn.Module):
    """Softmax ignores what all keys share. Without it the logits are smaller, and bfloat16 rounds them less."""

    def forward(self, keys: Tensor) -> Tensor:
        return keys - keys.mean(-2, keepdim=True)
