"""A transformer's linear layers, written so that OpenVINO runs them on its 8-bit kernels.

The libraries' own quantisation falls short: one scale for all tokens spoils the features, and OpenVINO's scales for
groups are slower by half and need VNNI instructions.
"""

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

LEVELS = 127
TINY = 1e-20


class Int8Linear(nn.Module):
    """Each token has a scale of its own. `example` holds usual inputs, as tokens x channels."""

    def __init__(self, layer: nn.Linear, example: Tensor) -> None:
        super().__init__()
        # A few channels are far larger than the rest, so the weights take half of that (SmoothQuant). The mean keeps
        # a channel that was silent in the example from being amplified.
        sizes = example.norm(dim=0)
        self.smoothing = nn.Buffer((layer.weight.norm(dim=0) / (sizes + 0.3 * sizes.mean())).sqrt() + TINY)
        weights = (layer.weight / self.smoothing)[:, :, None, None]
        self.scales = nn.Buffer(_scales(weights, 1))
        self.weights = nn.Buffer((weights / self.scales).round().to(torch.int8))
        self.bias = layer.bias

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens * self.smoothing
        scales = _scales(tokens, -1)
        rounded = torch.fake_quantize_per_tensor_affine(tokens * (1 / scales), 1.0, 0, -LEVELS - 1, LEVELS)
        # With AVX2 alone, the 8-bit convolution is twice as fast as the 8-bit matrix product.
        products = nn.functional.conv2d(rounded[:, None].permute(0, 3, 1, 2), self.weights.float() * self.scales)
        return products.permute(0, 2, 3, 1)[:, 0] * scales + self.bias


@torch.no_grad()
def quantise(trunk: nn.Module, size: int) -> None:
    """Replace the layers that read many tokens. Their examples are of made-up pictures, so no user's data enters."""
    examples: dict[nn.Module, Tensor] = {}

    def keep(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        if inputs[0].shape[1] > 1:
            examples[layer] = inputs[0].flatten(0, 1)

    hooks = [each.register_forward_pre_hook(keep) for each in trunk.modules() if isinstance(each, nn.Linear)]
    trunk(_coloured_noise(size))
    for hook in hooks:
        hook.remove()
    for name, layer in list(trunk.named_modules()):
        if isinstance(layer, nn.Linear) and layer in examples:
            trunk.set_submodule(name, Int8Linear(layer, examples.pop(layer)))


def _scales(values: Tensor, dim: int) -> Tensor:
    return values.abs().amax(dim, keepdim=True) / LEVELS + TINY


def _coloured_noise(size: int) -> Tensor:
    """Coarse, middling and fine."""
    random = np.random.default_rng(0)
    grids = (random.integers(256, size=(cells, cells, 3), dtype=np.uint8) for cells in (3, 10, 40))
    return torch.from_numpy(np.stack([np.array(Image.fromarray(each).resize((size, size))) for each in grids]))
