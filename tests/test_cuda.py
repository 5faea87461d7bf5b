"""The CUDA path against the CPU's. Skipped without a GPU."""

import numpy as np
import pytest
import torch
from toys import shifted_embeddings, state

from unida import Adapter
from unida.methods import METHODS, find_method
from unida.training import checkpoint, loop

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

PAPERS = [method for method in METHODS if "paper" in find_method(method).recipes]


@pytest.fixture(autouse=True)
def full_float32(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)


def assert_close_models(first, second):
    torch.testing.assert_close(state(first), state(second), rtol=1e-2, atol=1e-3, check_device=False)


@pytest.mark.parametrize(("depth", "backbone"), [("none", "test_vit"), ("last", "test_vit"), ("all", "test_resnet")])
@pytest.mark.parametrize("method", METHODS)
def test_a_model_from_the_gpu_predicts_alike_on_the_cpu(method, depth, backbone, tiny, folders, tmp_path):
    adapter = tiny(method, backbone, finetune=depth, device="cuda").fit(*folders)
    adapter.save(tmp_path)
    again = Adapter.load(tmp_path, device="cpu", precision="float32").predict(folders[1])
    np.testing.assert_allclose(again.unknown_score, adapter.predictions_.unknown_score, atol=5e-3)


@pytest.mark.parametrize("method", PAPERS)
def test_paper_recipes_train_in_bfloat16(method, tiny, folders):
    adapter = tiny(method, recipe="paper", device="cuda", precision=None).fit(*folders)
    assert adapter.record_["precision"] == "bfloat16"
    np.testing.assert_allclose(adapter.predict(folders[1]).unknown_score, adapter.predictions_.unknown_score, atol=0.05)


def test_dance_trains_as_on_the_cpu(tiny, folders):
    assert_close_models(*(tiny(recipe="paper", device=device).fit(*folders) for device in ("cuda", "cpu")))


def test_auto_labels_as_on_the_cpu():
    source, (target, truth) = shifted_embeddings()
    taught = {0: truth[0], len(truth) - 1: truth[-1]}
    ours, plain = (Adapter(device=each).fit(source, target, labels=taught).predictions_ for each in ("cuda", "cpu"))
    assert list(ours.label) == list(plain.label)
    np.testing.assert_allclose(ours.unknown_score, plain.unknown_score, atol=1e-3)


@pytest.mark.parametrize("method", ["dance", "ros"])
def test_a_run_resumes(method, tiny, folders, tmp_path, monkeypatch):
    def stop(stage, step, predictions):
        if step == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint, "SAVE_EVERY", 0)
    resumed, unbroken = (tiny(method, recipe="paper", device="cuda") for _ in range(2))
    with pytest.raises(KeyboardInterrupt):
        resumed.fit(*folders, checkpoint=tmp_path / "checkpoint", watch=stop)
    assert_close_models(resumed.fit(*folders, checkpoint=tmp_path / "checkpoint"), unbroken.fit(*folders))


@pytest.mark.parametrize("method", ["dance", "ros"])
def test_a_step_does_not_wait_for_the_gpu(method, tiny, folders, monkeypatch):
    def refuse_waits(self, stage, step, losses):
        torch.cuda.set_sync_debug_mode("error" if step < stage.count - 1 else "default")

    monkeypatch.setattr(loop.Loop, "_note", refuse_waits)
    try:
        assert len(tiny(method, recipe="paper", device="cuda").fit(*folders).predictions_) == 18
    finally:
        torch.cuda.set_sync_debug_mode("default")
