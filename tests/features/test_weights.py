import os

import pytest
import torch

from unida import UnidaError
from unida.features.spec import specify
from unida.features.weights import PINNED, hub_file, sha256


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


@pytest.mark.parametrize("name", PINNED)
def test_the_defaults_are_fetched_at_their_pinned_revision(name, offline_hub, monkeypatch):
    asked, file = [], offline_hub / "other"
    file.write_text("other weights")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, revision: asked.append(revision) or file)
    with pytest.raises(UnidaError, match="is not the weights"):
        specify(name).checked_weights()
    assert asked == [PINNED[name].revision]


def test_a_large_file_is_hashed_again_only_when_it_changes(tmp_path, monkeypatch):
    monkeypatch.setattr("unida.features.weights.QUICK_TO_HASH", 0)
    (tmp_path / "weights").write_text("one")
    before = sha256(tmp_path / "weights")
    with monkeypatch.context() as patch:
        patch.delattr("hashlib.file_digest")
        assert sha256(tmp_path / "weights") == before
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
