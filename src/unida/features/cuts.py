"""Where a network is cut into a frozen trunk and a trainable tail."""

from collections.abc import Callable
from functools import partial

import torch
from timm.models.eva import Eva
from timm.models.resnet import ResNet
from timm.models.vgg import VGG
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn
from torch.nn.functional import normalize

from unida.errors import UnidaError
from unida.features.spec import Spec
from unida.features.weights import SIGLIP

LAST_BLOCKS = 2  # of a ViT: about the share of its arithmetic that the last stage has in a ResNet


def cut(network: nn.Module, spec: Spec) -> tuple[nn.Module, nn.Module]:
    """Return (trunk, tail), whose composition gives the network's embedding."""
    if isinstance(network, VisionTransformer) or (spec.version > 1 and isinstance(network, Eva)):
        return _cut_transformer(network, spec)
    depth = spec.finetune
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


def _cut_transformer(network: VisionTransformer | Eva, spec: Spec) -> tuple[nn.Module, nn.Module]:
    blocks = list(network.blocks[-LAST_BLOCKS:])
    if isinstance(network, Eva):
        blocks = list(map(_Rotary, blocks, _rotations(network, spec.size)))
    # SigLIP's feature must stay the one that its text tower was trained to match.
    pool = network.forward_head if spec.name == SIGLIP else partial(_with_mean_patch, network)
    late = [*blocks, network.norm, _Call(pool, network.attn_pool, network.fc_norm)]
    network.blocks, network.norm = network.blocks[:-LAST_BLOCKS], nn.Identity()
    layers = nn.Sequential(_Call(network.forward_features, network), *late)
    frozen = {"none": len(layers), "last": 1, "all": 0}[spec.finetune]
    return layers[:frozen], layers[frozen:]


def _with_mean_patch(network: VisionTransformer | Eva, tokens: Tensor) -> Tensor:
    """The model's own summary, and the mean patch, which says more about scenes and textures. Equally long."""
    halves = network.forward_head(tokens).float(), tokens[:, network.num_prefix_tokens :].float().mean(1)
    return torch.cat([normalize(half) * half.shape[1] ** 0.5 for half in halves], 1)


@torch.no_grad()
def _rotations(network: Eva, size: int) -> list[Tensor | None]:
    """The rotary position embedding that each of the last blocks is given."""
    given: list[Tensor | None] = []
    hooks = [
        block.register_forward_pre_hook(lambda _, __, named: given.append(named["rope"]), with_kwargs=True)
        for block in network.blocks[-LAST_BLOCKS:]
    ]
    network.forward_features(torch.zeros(1, 3, size, size))
    for hook in hooks:
        hook.remove()
    return given


class _Rotary(nn.Module):
    def __init__(self, block: nn.Module, rope: Tensor | None) -> None:
        super().__init__()
        self.block = block
        self.register_buffer("rope", rope, persistent=False)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.block(tokens, rope=self.rope)


class _Call(nn.Module):
    """A function as a module that owns the layers which it uses."""

    def __init__(self, method: Callable[[Tensor], Tensor], *layers: nn.Module | None) -> None:
        super().__init__()
        self.method = method
        self.layers = nn.ModuleList(layer for layer in layers if layer is not None)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.method(inputs)
