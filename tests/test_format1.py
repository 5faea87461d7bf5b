"""Run folders of format 1 keep opening, and keep their answers. The files in format1/ are never made again."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
from toys import assert_exported

from unida import Adapter, UnidaError, evaluate

FOLDER = Path(__file__).parent / "format1"
EMBEDDINGS = (np.arange(48).reshape(12, 4) ** 2 % 17 - 8).astype(np.float32)
CENTRES = np.arange(84).reshape(7, 12) ** 2 * 7 % 23 - 11
NOISE = (np.arange(480).reshape(40, 12) + 2) ** 3 % 101 / 100 - 0.5
CLUSTERED = (CENTRES[np.repeat([1, 2, 3, 4, 5], 8)] + 24 * NOISE + 2).astype(np.float32)


def counted_weights(name, folder):
    """From whole numbers, so that the file and its hash are the same on every machine."""
    tensors = timm.create_model(name, num_classes=0).state_dict()
    for key, tensor in tensors.items():
        values = (torch.arange(tensor.numel()) ** 2 % 251 - 125).reshape(tensor.shape) / 1024
        tensor.copy_(values + (tensor.ndim == 1 and key.endswith(("weight", "running_var"))))
    safetensors.torch.save_file(tensors, folder / "weights.safetensors")
    return folder / "weights.safetensors"


def assert_keeps_its_answers(adapter, target):
    saved, again = adapter.predictions_, adapter.predict(target)
    assert (list(again.label), list(again.group)) == (list(saved.label), list(saved.group))
    np.testing.assert_allclose(again.confidence, saved.confidence, atol=2e-3)
    np.testing.assert_allclose(again.unknown_score, saved.unknown_score, atol=2e-3)
    np.testing.assert_allclose(again.embeddings, saved.embeddings, atol=2e-3)


@pytest.mark.parametrize("run", sorted((FOLDER / "embeddings").iterdir()), ids=lambda run: run.name)
def test_models_of_embeddings(run):
    assert_keeps_its_answers(Adapter.load(run), EMBEDDINGS)


@pytest.mark.parametrize("name", ["plain", "labelled"])
def test_the_earlier_default_with_and_without_labels(name, unida, tmp_path):
    adapter = Adapter.load(FOLDER / "clustered" / name)
    assert_keeps_its_answers(adapter, CLUSTERED)
    np.testing.assert_allclose(adapter.predict(CLUSTERED).confidence, adapter.predictions_.confidence, atol=1e-5)
    assert unida("export", FOLDER / "clustered" / name, "--out", tmp_path / "model.onnx")[0] == 0
    assert_exported(tmp_path / "model.onnx", CLUSTERED, adapter.predictions_)
    adapter.predict(CLUSTERED).to_csv(tmp_path / "again.csv")
    for predictions in (FOLDER / "clustered" / name, tmp_path / "again.csv"):
        assert evaluate(predictions, np.repeat(list("bcdxy"), 8)).images == (36 if name == "labelled" else 40)


def test_what_needs_features_says_to_adapt_again():
    adapter = Adapter.load(FOLDER / "clustered/plain")
    for attempt in (
        lambda: adapter.update(drop="a"),
        lambda: adapter.suggest(3),
        lambda: adapter.accept({0: "b"}, 0.9),
    ):
        with pytest.raises(UnidaError, match=r"format 1.*Repeat its `unida adapt`"):
            attempt()


@pytest.mark.parametrize(("run", "backbone"), [("auto", "test_vit"), ("ros", "test_resnet")])
def test_models_of_images(run, backbone, unida, tmp_path):
    run = shutil.copytree(FOLDER / run, tmp_path / "run")
    adapter = Adapter.load(run, weights=counted_weights(backbone, tmp_path), precision="float32")
    assert_keeps_its_answers(adapter, FOLDER / "images")
    assert unida("evaluate", run, FOLDER / "images")[0] == 0
    assert unida("sort", run, "--out", tmp_path / "sorted", "--root", FOLDER / "images")[0] == 0
