"""A backbone's name and weights as a timm network."""

import difflib
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import timm
import torch
from safetensors import safe_open
from timm.layers import resample_abs_pos_embed
from timm.models import PretrainedCfg, load_state_dict
from timm.models._hub import load_model_config_from_path
from torch import Tensor, nn

from unida.errors import UnidaError
from unida.features.spec import Spec
from unida.features.weights import SIGLIP, hub_file

# timm's names for the parts of a tensor's name in Google's file.
SIGLIP_NAMES = {
    "vision_model.": "",
    "embeddings.patch_embedding": "patch_embed.proj",
    "embeddings.position_embedding.weight": "pos_embed",
    "encoder.layers": "blocks",
    "layer_norm": "norm",
    "self_attn.out_proj": "attn.proj",
    "post_layernorm": "norm",
    "head.probe": "attn_pool.latent",
    "head.attention.out_proj": "attn_pool.proj",
    "head.layernorm": "attn_pool.norm",
    "head.mlp": "attn_pool.mlp",
}


class Described(NamedTuple):
    architecture: str
    config: PretrainedCfg
    arguments: dict[str, Any]


def describe(name: str, weights: str | None) -> Described:
    if name == SIGLIP:
        return describe("vit_base_patch16_siglip_224", None)
    source, _, place = name.partition(":")
    if source in ("hf-hub", "hf_hub", "local-dir"):
        return _from_config(name, place, weights, local=source == "local-dir")
    try:
        config = timm.get_pretrained_cfg(name)
    except RuntimeError:  # a known architecture with an unknown tag
        config = None
    if config is None:
        close = difflib.get_close_matches(name, [SIGLIP, *timm.list_pretrained()], n=3, cutoff=0.4)
        raise UnidaError(f"There is no backbone {name!r}. Try: {', '.join(close) or SIGLIP}.")
    return Described(name, config, {})


def load_network(spec: Spec) -> nn.Module:
    """From normalised pixels to an embedding."""
    (architecture, config, arguments), file = describe(spec.name, spec.weights), spec.checked_weights()
    try:
        if spec.name == SIGLIP:
            tensors, arguments = _siglip(file, spec.size)
        else:
            tensors = _without_classifier(
                load_state_dict(str(file), weights_only=True), architecture, config, arguments
            )
        if not tensors:  # timm would fall back on the hub's
            raise ValueError("it holds no layers")
        options: dict[str, Any] = {
            "num_classes": 0,
            "img_size": spec.size if config.fixed_input_size else None,
            "drop_rate": 0.5 if architecture.startswith("vgg") else None,  # timm omits VGG's own dropout
        }
        config = replace(config, state_dict=tensors, source=None, num_classes=0, label_offset=0)
        return timm.create_model(architecture, pretrained=True, pretrained_cfg=config, **arguments | options)
    except Exception as error:  # each file format and architecture fails in its own way
        cause = " ".join(str(error).split())[:160]
        raise UnidaError(
            f"Could not load {file} as {spec.name} at {spec.size} px ({cause}). "
            "Check that --backbone names the model of --weights."
        ) from error


def _from_config(name: str, place: str, weights: str | None, local: bool) -> Described:
    """A model that timm saved, with its config.json."""
    repository, _, revision = place.partition("@")
    if weights and (local or Path(weights).with_name("config.json").is_file()):
        folder = Path(weights).parent
    else:
        folder = hub_file(repository, "config.json", revision or None).parent
    try:
        values, architecture, arguments = load_model_config_from_path(folder)
        config = PretrainedCfg(**values | {"hf_hub_id": None if local else place})
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise UnidaError(f"{name} is not a timm model: {folder} has no config.json that timm wrote.") from error
    return Described(architecture, config, arguments)


def _without_classifier(
    tensors: dict[str, Tensor], architecture: str, config: PretrainedCfg, arguments: dict[str, Any]
) -> dict[str, Tensor]:
    """Left to drop the classifier itself, timm loads loosely, and the wrong file gives random weights."""
    variants: list[dict[str, Any]] = [arguments | {"num_classes": count} for count in (2, 0)]
    with torch.device("meta"):
        whole, headless = (set(timm.create_model(architecture, **each).state_dict()) for each in variants)
    named = np.ravel(config.classifier or []).tolist()  # one name, or several
    return {
        key: tensor
        for key, tensor in tensors.items()
        if key in headless or (key not in whole and key.rpartition(".")[0] not in named)
    }


def _siglip(file: Path, size: int) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The image tower's tensors under timm's names, and its dimensions."""
    parts = re.compile("|".join(map(re.escape, SIGLIP_NAMES)))
    with safe_open(file, "pt") as opened:
        names = [name for name in opened.keys() if name.startswith("vision_model.")]  # noqa: SIM118
        tensors = {parts.sub(lambda part: SIGLIP_NAMES[part[0]], name): opened.get_tensor(name) for name in names}
    width, depth = tensors["pos_embed"].shape[1], sum(name.endswith("norm1.bias") for name in tensors)
    # timm would antialias the positions for a smaller image, which moves the features much further.
    grid = [size // tensors["patch_embed.proj.weight"].shape[-1]] * 2
    tensors["pos_embed"] = resample_abs_pos_embed(
        tensors["pos_embed"][None], grid, num_prefix_tokens=0, antialias=False
    )
    for kind in ("weight", "bias"):
        pooling = tensors.pop(f"head.attention.in_proj_{kind}")
        tensors[f"attn_pool.q.{kind}"], tensors[f"attn_pool.kv.{kind}"] = pooling[:width], pooling[width:]
        for block in range(depth):
            thirds = [tensors.pop(f"blocks.{block}.self_attn.{part}_proj.{kind}") for part in "qkv"]
            tensors[f"blocks.{block}.attn.qkv.{kind}"] = torch.cat(thirds)
    shape = {"embed_dim": width, "depth": depth, "num_heads": width // 64}
    return tensors, shape | {"act_layer": "gelu_tanh", "weight_init": "skip"}
