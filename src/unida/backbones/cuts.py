"""Where a network is cut into a frozen trunk and a trainable tail."""

from collections.abc import Callable
from typing import Literal

from timm.models.resnet import ResNet
from timm.models.vgg import VGG
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn

from unida.errors import UnidaError

Depth = Literal["none", "last", "all"]

LAST_BLOCKS = 2  # of a ViT: about the share of its arithmetic that the last stage has in a ResNet


def cut(network: nn.Module, depth: Depth) -> tuple[nn.Module, nn.Module]:
    """Return (trunk, tail), whose composition is the network."""
    if depth == "none":
        return network, nn.Identity()
    if depth == "all":
        return nn.Identity(), network
    if isinstance(network, ResNet):
        *early, last, pool, _classifier = network.children()
        return nn.Sequential(*early), nn.Sequential(last, pool)
    if isinstance(network, VGG):
        return network.features, nn.Sequential(network.pre_logits, network.head)
    if isinstance(network, VisionTransformer):
        pool = _Call(network.forward_head, network.attn_pool, network.fc_norm)
        tail = nn.Sequential(*network.blocks[-LAST_BLOCKS:], network.norm, pool)
        network.blocks, network.norm = network.blocks[:-LAST_BLOCKS], nn.Identity()
        return _Call(network.forward_features, network), tail
    raise UnidaError(f"--finetune last can cut ResNets, ViTs and VGG, not {type(network).__name__}. Use none or all.")


class _Call(nn.Module):
    """One of a network's methods as a module that owns the layers which the method uses."""

    def __init__(self, method: Callable[[Tensor], Tensor], *layers: nn.Module | None) -> None:
        super().__init__()
        self.method = method
        self.layers = nn.ModuleList(layer for layer in layers if layer is not None)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.method(inputs)
