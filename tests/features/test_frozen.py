import numpy as np
import pytest
import torch
from torch import nn

from unida import Adapter
from unida.data.views import UPRIGHT
from unida.features import backbone as backbones
from unida.features.backbone import Backbone, specify
from unida.features.hardware import Hardware
from unida.features.int8 import Int8Linear

BITS = Hardware.find("cpu").integer_bits
needs_integers = pytest.mark.skipif(not BITS, reason="needs an x86 CPU with AVX2")
PIXELS = torch.randint(256, (5, 32, 32, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


@pytest.fixture
def built(weights):
    def build(precision="float32", depth="none", fast=False):
        spec = specify("test_vit", weights["test_vit"], 32, "whole", depth, False, fast)
        return Backbone(spec, Hardware.find("cpu", precision))

    return build


def outputs(backbone, pixels=PIXELS):
    return backbone.run_trunk(list(pixels), [UPRIGHT] * len(pixels), ()).float()


def error(actual, exact):
    return float((actual - exact).norm() / exact.norm())


def test_tuning_is_as_exact_as_plain_autocast(built, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: False)
    exact, tuned = outputs(built()), outputs(built("bfloat16"))
    monkeypatch.setattr(backbones, "tune", lambda *_: None)
    plain = outputs(built("bfloat16"))
    assert not tuned.equal(plain)
    assert error(tuned, exact) < 1.2 * error(plain, exact) < 0.02


@pytest.mark.parametrize("depth", ["last", "all"])
def test_what_trains_stays_in_float32(depth, built):
    quick, plain = built("bfloat16", depth, fast=True), built("float32", depth)
    torch.testing.assert_close(quick.tail.state_dict(), plain.tail.state_dict(), rtol=0, atol=0)


@needs_integers
@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("bits", sorted({7, BITS} - {0}))
@torch.no_grad()
def test_integer_products_are_those_of_rounded_operands(bits, bias):
    torch.manual_seed(0)
    linear, tokens = nn.Linear(64, 24, bias), torch.randn(3, 5, 64) + 2
    tokens[0, 0] *= 1000
    tokens[0, 1] = 3
    least, most = tokens.aminmax(dim=-1, keepdim=True)
    step, scale = (most - least) / 255, linear.weight.abs().amax(1, keepdim=True) / {7: 63, 8: 127}[bits]
    rounded = ((tokens - least) / step).nan_to_num().round() * step + least
    naive = nn.functional.linear(rounded, (linear.weight / scale).round() * scale, linear.bias)
    actual = Int8Linear(linear, bits)(tokens)
    torch.testing.assert_close(actual, naive, rtol=1e-3, atol=1e-3)
    assert error(actual[1:], linear(tokens)[1:]) < 0.03


@needs_integers
def test_fast_embeddings_are_close_and_independent_of_the_batch(built):
    backbone = built(fast=True)
    assert 0 < error(outputs(backbone), outputs(built())) < 0.02
    assert error(outputs(backbone, PIXELS[:1]), outputs(backbone)[:1]) < 1e-4


@needs_integers
def test_a_fast_model_stays_fast_and_has_its_own_cache_entries(tiny, folders, tmp_path):
    plain, fast = (tiny("auto", "test_vit", fast=each).fit(*folders) for each in (False, True))
    fast.save(tmp_path)
    again = Adapter.load(tmp_path, device="cpu", precision="float32").predict(folders[1])
    assert np.abs(again.embeddings - fast.predictions_.embeddings).max() < 1e-5
    assert np.abs(again.embeddings - plain.predictions_.embeddings).max() > 1e-4


def test_fast_is_plain_without_integer_products(built, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    assert outputs(built(fast=True)).equal(outputs(built()))


@needs_integers
def test_the_flag_says_where_it_changes_nothing(unida, folders, tiny_options, tmp_path):
    status, _, error = unida("adapt", *folders, "--out", tmp_path, "--fast", "--device", "cpu", *tiny_options)
    assert status == 0
    assert "--fast changes nothing" in error
