import os

import pytest
import torch

from unida import UnidaError
from unida.features.weights import hub_file, sha256


@pytest.fixture
def offline_hub(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    return tmp_path


def test_cached_weights_need_no_network(offline_hub, monkeypatch):
    repository = offline_hub / "models--timm--resnet50.tv_in1k"
    for name, text in {"refs/main": "abc", "snapshots/abc/model.safetensors": "weights"}.items():
        (repository / name).parent.mkdir(parents=True)
        (repository / name).write_text(text)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    assert hub_file("timm/resnet50.tv_in1k", "model.safetensors", None).read_text() == "weights"


def test_missing_weights_say_what_to_fetch(offline_hub):
    with pytest.raises(UnidaError, match=r"model.safetensors from https://huggingface.co/timm/resnet50.tv_in1k"):
        hub_file("timm/resnet50.tv_in1k", "model.safetensors", None)


def test_a_replaced_file_has_a_new_hash(tmp_path):
    (tmp_path / "weights").write_text("one")
    before = sha256(tmp_path / "weights")
    (tmp_path / "weights").write_text("two")
    os.utime(tmp_path / "weights", (1, 1))
    assert sha256(tmp_path / "weights") != before


class Payload:
    def __init__(self, file):
        self.file = file

    def __reduce__(self):
        return open, (str(self.file), "w")


def test_a_pickled_weights_file_runs_no_code(tiny, folders, tmp_path):
    torch.save({"weight": Payload(tmp_path / "ran")}, tmp_path / "weights.pth")
    with pytest.raises(UnidaError, match="Could not load"):
        tiny(weights=tmp_path / "weights.pth").fit(*folders)
    assert not (tmp_path / "ran").exists()
