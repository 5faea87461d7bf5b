"""Both towers against torch's own layers, which take the tensors nearly as Google's file has them."""

import shutil

import numpy as np
import pytest
import safetensors.torch
import torch
from sentencepiece import SentencePieceProcessor
from torch import nn
from torch.nn.functional import conv2d, gelu, layer_norm, linear, normalize

from unida import UnidaError
from unida.features import text
from unida.features.backbone import Backbone
from unida.features.hardware import Hardware
from unida.features.spec import specify
from unida.features.text import embed_names, embed_texts, vocabulary


class Naive:
    def __init__(self, folder, tower):
        tensors = safetensors.torch.load_file(folder / "model.safetensors")
        self.tensors = {name.removeprefix(f"{tower}."): each for name, each in tensors.items()}

    def pair(self, name):
        return self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]

    def norm(self, tokens, name):
        return layer_norm(tokens, [64], *self.pair(name), eps=1e-6)

    def mlp(self, tokens, name):
        return linear(gelu(linear(tokens, *self.pair(f"{name}.fc1")), approximate="tanh"), *self.pair(f"{name}.fc2"))

    def attend(self, queries, tokens, inward, name):
        layer = nn.MultiheadAttention(64, 1, batch_first=True).requires_grad_(False)
        layer.load_state_dict(dict(zip(layer.state_dict(), [*inward, *self.pair(f"{name}.out_proj")], strict=True)))
        return layer(queries, tokens, tokens)[0]

    def encode(self, tokens):
        tokens = tokens + self.tensors["embeddings.position_embedding.weight"]
        for block in (f"encoder.layers.{number}" for number in range(3)):
            inward = map(torch.cat, zip(*(self.pair(f"{block}.self_attn.{part}_proj") for part in "qkv"), strict=True))
            normed = self.norm(tokens, f"{block}.layer_norm1")
            tokens = tokens + self.attend(normed, normed, inward, f"{block}.self_attn")
            tokens = tokens + self.mlp(self.norm(tokens, f"{block}.layer_norm2"), f"{block}.mlp")
        return tokens


@pytest.mark.parametrize("depth", ["none", "last", "all"])
def test_the_image_tower_at_every_depth(depth, siglip):
    naive = Naive(siglip, "vision_model")
    pixels = torch.randint(256, (1, 224, 224, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    patches = conv2d((pixels / 127.5 - 1).permute(0, 3, 1, 2), *naive.pair("embeddings.patch_embedding"), stride=16)
    tokens = naive.norm(naive.encode(patches.flatten(2).mT), "post_layernorm")
    inward = [naive.tensors[f"head.attention.in_proj_{kind}"] for kind in ("weight", "bias")]
    pooled = naive.attend(naive.tensors["head.probe"], tokens, inward, "head.attention")[:, 0]
    expected = pooled + naive.mlp(naive.norm(pooled, "head.layernorm"), "head.mlp")
    backbone = Backbone(specify(weights=siglip, finetune=depth), Hardware("cpu", "float32"))
    features = backbone.tail(backbone.trunk(pixels))
    torch.testing.assert_close(features, expected, rtol=1e-4, atol=1e-4)
    assert features.requires_grad == (depth != "none")


def test_the_text_tower(siglip):
    naive, tokenizer = Naive(siglip, "text_model"), SentencePieceProcessor(str(siglip / "tokenizer.model"))
    short, long = tokenizer.encode(["a mug", "z" * 99])
    tokens = torch.tensor([[*short, 1, *[0] * (63 - len(short))], [*long[:63], 1]])
    last = naive.encode(naive.tensors["embeddings.token_embedding.weight"][tokens])[:, -1]
    expected = normalize(linear(naive.norm(last, "final_layer_norm"), *naive.pair("head")))
    np.testing.assert_allclose(embed_texts(["A Mug", "z" * 99], specify(weights=siglip)), expected, atol=1e-5)


def test_names_become_prompts_and_are_cached(siglip, monkeypatch):
    spec = specify(weights=siglip)
    names = {
        "back_pack": "back pack",
        "BareLand": "bare land",
        "USBCable": "usb cable",
        "DVDs": "dvds",
        "a\udcff": "a?",
    }
    expected = embed_texts([f"this is a photo of a {each}." for each in names.values()], spec)
    monkeypatch.setattr(text, "_Tower", None)
    assert (embed_names(list(names), spec) == expected).all()


def test_other_backbones_have_no_text(weights):
    spec = specify("test_vit", weights["test_vit"])
    assert embed_names(["mug"], spec) is None and vocabulary(spec) is None


@pytest.mark.parametrize("content", [None, b"", b"<html>Not found</html>"])
def test_a_missing_tokenizer_is_named(content, siglip, tmp_path):
    shutil.copy(siglip / "model.safetensors", tmp_path)
    if content is not None:
        (tmp_path / "tokenizer.model").write_bytes(content)
    with pytest.raises(UnidaError, match=r"tokenizer.model.*--no-names"):
        embed_names(["mug"], specify(weights=tmp_path))


def test_other_weights_without_their_backbone_are_explained(weights):
    spec = specify(weights=weights["test_vit"])
    for work in (lambda: Backbone(spec, Hardware("cpu")).trunk, lambda: embed_names(["mug"], spec)):
        with pytest.raises(UnidaError, match="--backbone names the model of --weights"):
            work()


def test_fast_takes_fewer_whole_patches(siglip, weights, caplog):
    spec = specify(weights=siglip, fast=True)
    assert Backbone(spec, Hardware("cpu", "float32"))([np.zeros((176, 176, 3), np.uint8)]).shape == (1, 64)
    assert (spec.size, specify("vit_base_patch14_dinov2.lvd142m", fast=True).size) == (176, 182)
    assert specify("resnet50.tv_in1k", fast=True).size == 224
    assert "--fast changes nothing" in caplog.text
