"""Where a network is cut into a frozen trunk and a trainable tail."""

from collections.abc import Callable
from typing import Literal

import torch
from timm.models.resnet import ResNet
from timm.models.vgg import VGG
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn
from torch.nn.functional import normalize

from unida.errors import UnidaError

Depth = Literal["none", "last", "all"]

LAST_BLOCKS = 2  # of a ViT: about the share of its arithmetic that the last stage has in a ResNet


def cut(network: nn.Module, depth: Depth) -> tuple[nn.Module, nn.Module]:
    """Return (trunk, tail), whose composition gives the network's embedding."""
    if isinstance(network, VisionTransformer):
        return _cut_transformer(network, depth)
    if depth == "none":
        return network, nn.Identity()
    if depth == "all":
        return nn.Identity(), network
    if isinstance(network, ResNet):
        *early, last, _pool, _classifier = network.children()
        return nn.Sequential(*early), nn.Sequential(last, _Call(_average))
    if isinstance(network, VGG):
        return network.features, nn.Sequential(network.pre_logits, network.head)
    raise UnidaError(f"--finetune last can cut ResNets, ViTs and VGG, not {type(network).__name__}. Use none or all.")


def _average(maps: Tensor) -> Tensor:
    """The usual pooling layer hands back a channels-first gradient, which slows the layer before it tenfold."""
    return maps.permute(0, 2, 3, 1).mean((1, 2))


def _cut_transformer(network: VisionTransformer, depth: Depth) -> tuple[nn.Module, nn.Module]:
    def pool(tokens: Tensor) -> Tensor:
        """The model's own summary, and the mean patch, which says more about scenes and textures. Equally long."""
        halves = network.forward_head(tokens).float(), tokens[:, network.num_prefix_tokens :].float().mean(1)
        return torch.cat([normalize(half) * half.shape[1] ** 0.5 for half in halves], 1)

    late = [*network.blocks[-LAST_BLOCKS:], network.norm, _Call(pool, network.attn_pool, network.fc_norm)]
    network.blocks, network.norm = network.blocks[:-LAST_BLOCKS], nn.Identity()
    layers = nn.Sequential(_Call(network.forward_features, network), *late)
    frozen = {"none": len(layers), "last": 1, "all": 0}[depth]
    return layers[:frozen], layers[frozen:]


class _Call(nn.Module):
    """A function as a module that owns the layers which it uses."""

    def __init__(self, method: Callable[[Tensor], Tensor], *layers: nn.Module | None) -> None:
        super().__init__()
        self.method = method
        self.layers = nn.ModuleList(layer for layer in layers if layer is not None)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.method(inputs)
