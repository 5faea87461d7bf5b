import copy

import pytest
import timm
import torch
from torch import nn

from unida import UnidaError
from unida.features.backbone import Backbone
from unida.features.cuts import cut
from unida.features.hardware import Hardware
from unida.features.spec import Spec, specify
from unida.training.encoder import Encoder


def cut_at(network, depth):
    return cut(network, Spec("", None, "", 160, "whole", depth, False))


@pytest.mark.parametrize("depth", ["none", "last", "all"])
@pytest.mark.parametrize("name", ["test_resnet", "test_vit", "test_vit3"])
def test_trunk_then_tail_is_the_network(name, depth):
    network, pixels = timm.create_model(name, num_classes=0).eval(), torch.randn(2, 3, 160, 160)
    expected = network(pixels)
    if "vit" in name:
        patches = network.forward_features(pixels)[:, network.num_prefix_tokens :].mean(1)
        expected = torch.cat([half / half.square().mean(1, keepdim=True).sqrt() for half in (expected, patches)], 1)
    trunk, tail = cut_at(network, depth)
    torch.testing.assert_close(tail(trunk(pixels)), expected)


def test_vgg19_trains_fc6_and_fc7():
    with torch.device("meta"):
        network = timm.create_model("vgg19", num_classes=0, drop_rate=0.5)
    network.to_empty(device="cpu").eval()
    for parameter in network.parameters():
        parameter.data.view(-1)[:] = torch.randn(64).repeat(parameter.numel() // 64) * 0.03
    pixels = torch.randn(1, 3, 32, 32)
    with torch.no_grad():
        expected = network(pixels)
        trunk, tail = cut_at(network, "last")
        assert expected.shape == (1, 4096) and expected.any()
        torch.testing.assert_close(tail(trunk(pixels)), expected)
    assert sum(each.numel() for each in tail.parameters()) == (25_088 + 1) * 4096 + (4096 + 1) * 4096
    assert [layer.p for layer in tail.modules() if isinstance(layer, nn.Dropout)] == [0.5, 0.5]


def test_resnet50_trains_its_last_stage():
    with torch.device("meta"):
        network = timm.create_model("resnet50", num_classes=0)
    assert set(cut_at(network, "last")[1].parameters()) == set(network.layer4.parameters())


def test_other_families_have_no_last_cut():
    with pytest.raises(UnidaError, match="Use none or all"):
        cut_at(timm.create_model("test_efficientnet"), "last")


def test_replaying_a_pass_equals_repeating_it(weights):
    spec = specify("test_resnet", weights["test_resnet"], 32, "square", "all", live=True)
    encoder = Encoder(Backbone(spec, Hardware.find("cpu", "float32")), 0).train()
    plain, first, second = copy.deepcopy(encoder), torch.randn(4, 3, 32, 32), torch.randn(4, 3, 32, 32) + 1
    with encoder.recording() as statistics:
        features = encoder(first)
    encoder(second)
    encoder.replay(statistics)
    features.sum().backward()
    for batch in (first, second, first):
        plain(batch)
    for name, running in plain.state_dict().items():
        if "running" in name:
            torch.testing.assert_close(encoder.state_dict()[name], running)


@pytest.mark.parametrize(
    ("name", "file", "message"),
    [
        ("resnet_50", "test_resnet", "Try: .*resnet"),
        ("test_vit", "test_resnet", "Could not load"),
        ("test_vit", None, "does not exist"),
    ],
)
def test_wrong_backbones_are_explained(name, file, message, weights, tmp_path):
    with pytest.raises(UnidaError, match=message):
        Backbone(
            specify(name, weights.get(file, tmp_path / "gone"), 32, "whole", "none", False), Hardware.find()
        ).trunk(0)
