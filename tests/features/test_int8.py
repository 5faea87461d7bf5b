import pytest
import torch
from torch import nn

from unida.features.int8 import Int8Linear


@pytest.fixture
def layer():
    torch.manual_seed(0)
    return nn.Linear(64, 48).requires_grad_(False)


def errors(layer, example, tokens):
    """Of each token's product, as a share of its length."""
    exact = layer(tokens) - layer.bias
    return (Int8Linear(layer, example)(tokens) - layer.bias - exact).norm(dim=-1) / exact.norm(dim=-1)


def test_a_small_token_keeps_its_precision_beside_a_large_one(layer):
    tokens = torch.randn(2, 3, 64) * torch.tensor([0.01, 1, 1000])[:, None]
    assert errors(layer, torch.randn(50, 64), tokens).max() < 0.015


def test_a_large_channel_does_not_drown_the_others(layer):
    sizes = torch.ones(64).index_fill(0, torch.tensor(5), 100)
    layer.weight /= sizes
    tokens = torch.randn(1, 40, 64) * sizes
    assert errors(layer, torch.randn(50, 64) * sizes, tokens).max() < 0.015
    rounded = (tokens / (scale := tokens.abs().amax(-1, keepdim=True) / 127)).round() * scale
    assert ((layer(rounded) - layer(tokens)).norm(dim=-1) / layer(tokens).norm(dim=-1)).max() > 0.2


def test_zeros_in_tokens_weights_and_examples_are_harmless(layer):
    layer.weight[3], layer.weight[:, 7] = 0, 0
    example, tokens = torch.randn(50, 64).index_fill(1, torch.tensor(9), 0), torch.randn(1, 2, 64)
    tokens[0, 0] = 0
    torch.testing.assert_close(Int8Linear(layer, example)(tokens), layer(tokens), atol=0.03, rtol=0)
