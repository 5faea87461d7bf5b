import json
import pickle
from dataclasses import replace

import pytest
import safetensors.torch
import timm
import torch

from unida import Adapter, UnidaError
from unida.features.backbone import Backbone
from unida.features.hardware import Hardware
from unida.features.networks import load_network
from unida.features.spec import specify

EXACT = Hardware("cpu", "float32")
DINOV3 = "vit_small_patch16_dinov3", {"embed_dim": 32, "depth": 3, "num_heads": 2}
# Their classifiers have layers that their configs do not list.
DEEP_HEADS = [
    ("repvit_m0_9", {"depth": (1, 1, 1, 1)}),
    ("levit_128s", {"depth": (1, 1, 1)}),
    ("convformer_s18", {}),
]


def saved(folder, architecture, arguments):
    """As timm saves a model for the hub."""
    network = timm.create_model(architecture, num_classes=7, **arguments).eval()
    folder.mkdir(parents=True, exist_ok=True)
    safetensors.torch.save_file(network.state_dict(), folder / "model.safetensors")
    config = {"architecture": architecture, "pretrained_cfg": network.pretrained_cfg, "model_args": arguments}
    (folder / "config.json").write_text(json.dumps(config))
    return network


@pytest.mark.parametrize(("architecture", "arguments"), DEEP_HEADS)
def test_a_local_folder_loads_whatever_its_classifier(architecture, arguments, tmp_path):
    whole = saved(tmp_path, architecture, arguments).state_dict()
    loaded = load_network(specify(f"local-dir:{tmp_path}")).state_dict()
    assert 0 < len(loaded) < len(whole)
    assert all(tensor.equal(whole[name]) for name, tensor in loaded.items())


def test_a_local_folders_path_is_neither_deployed_nor_mailed(folders, tmp_path):
    saved(tmp_path / "private/net", "test_resnet", {})
    adapter = Adapter(backbone=f"local-dir:{tmp_path}/private/net", settings={"size": 32}).fit(*folders)
    adapter.save(tmp_path / "run")
    assert not any(
        str(tmp_path) in (tmp_path / "run" / name).read_text("utf-8") for name in ("model.json", "report.html")
    )
    (tmp_path / "private").rename(tmp_path / "moved")
    loaded = Adapter.load(tmp_path / "run", weights=tmp_path / "moved/net")
    Backbone(loaded._model.spec, EXACT).trunk(torch.zeros(1, 32, 32, 3))
    assert list(loaded.predict(folders[1]).label) == list(adapter.predictions_.label)


def test_a_hub_name_keeps_the_revision_that_it_found(offline_hub):
    repository = offline_hub / "models--maker--tiny"
    first, second = "a" * 40, "b" * 40
    network = saved(repository / "snapshots" / first, "test_resnet", {})
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(first)
    spec = specify("hf-hub:maker/tiny")
    saved(repository / "snapshots" / second, "test_resnet", {})
    (repository / "refs/main").write_text(second)
    assert load_network(spec).conv1[0].weight.equal(network.conv1[0].weight)
    assert specify("hf-hub:maker/tiny").revision == second
    assert specify(f"hf-hub:maker/tiny@{first}").sha256 == spec.sha256


@pytest.mark.parametrize("content", ['{"model_type": "clip"}', "<html>", "[]", None])
def test_a_folder_that_timm_did_not_write_is_refused_at_once(content, tmp_path):
    (tmp_path / "model.safetensors").touch()
    if content:
        (tmp_path / "config.json").write_text(content)
    with pytest.raises(UnidaError, match="not a timm model"):
        specify(f"local-dir:{tmp_path}")


@pytest.mark.parametrize("depth", ["none", "last", "all"])
def test_dinov3_is_a_vit(depth, tmp_path):
    network = saved(tmp_path, DINOV3[0], DINOV3[1] | {"init_values": 1.0})
    spec = specify(f"local-dir:{tmp_path}", size=48, finetune=depth)
    backbone, pixels = Backbone(spec, EXACT), torch.randint(256, (2, 48, 48, 3), dtype=torch.uint8)
    tokens = network.forward_features(backbone.trunk[0](pixels))
    halves = network.forward_head(tokens, pre_logits=True), tokens[:, network.num_prefix_tokens :].mean(1)
    expected = torch.cat([half / half.square().mean(1, keepdim=True).sqrt() for half in halves], 1)
    torch.testing.assert_close(backbone.tail(backbone.trunk(pixels)), expected)
    earlier = Backbone(replace(spec, finetune="none", version=1), EXACT)
    torch.testing.assert_close(earlier.trunk(pixels), halves[0])


def test_a_built_vit_can_be_pickled(weights):
    backbone = Backbone(specify("test_vit", weights["test_vit"], 32, finetune="last"), EXACT)
    tokens = backbone.trunk(torch.zeros(1, 32, 32, 3))
    assert pickle.loads(pickle.dumps(backbone)).tail(tokens).equal(backbone.tail(tokens))
