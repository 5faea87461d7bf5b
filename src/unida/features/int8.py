"""A linear layer whose product is taken in 8-bit integers, by oneDNN."""

import torch
from torch import Tensor, nn


class Int8Linear(nn.Module):
    """Each output has its own scale. Each token has its own scale and offset, so no calibration data is needed,
    the few huge tokens of a ViT do not coarsen the rest, and an image's result does not depend on its batch.
    """

    def __init__(self, linear: nn.Linear, weight_bits: int) -> None:
        super().__init__()
        self._scales = linear.weight.abs().amax(1).clamp(min=1e-12) / (2 ** (weight_bits - 1) - 1)
        levels = (linear.weight / self._scales[:, None]).round()
        self._packed = torch.ops.onednn.qlinear_prepack(levels.to(torch.int8), None)
        self._sums, self._zeros = levels.sum(1) * self._scales, torch.zeros(len(levels), dtype=torch.long)
        self._bias = torch.zeros(len(levels)) if linear.bias is None else linear.bias.data

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens.float()
        least = tokens.amin(-1, keepdim=True)
        step = (tokens.amax(-1, keepdim=True) - least).clamp(min=1e-12) / 255
        levels = (tokens - (least - step / 2)).mul_(1 / step).to(torch.uint8)  # the cast rounds down
        products = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, self._packed, self._scales, self._zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self._bias, products, step, out=products).addcmul_(least, self._sums)
