"""Run folders of format 1 keep opening, and keep their answers. The files in format1/ are never made again."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import timm
import torch

from unida import Adapter

FOLDER = Path(__file__).parent / "format1"
EMBEDDINGS = (np.arange(48).reshape(12, 4) ** 2 % 17 - 8).astype(np.float32)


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
    np.testing.assert_allclose(again.unknown_score, saved.unknown_score, atol=2e-3)
    np.testing.assert_allclose(again.embeddings, saved.embeddings, atol=2e-3)


@pytest.mark.parametrize("run", sorted((FOLDER / "embeddings").iterdir()), ids=lambda run: run.name)
def test_models_of_embeddings(run):
    assert_keeps_its_answers(Adapter.load(run), EMBEDDINGS)


@pytest.mark.parametrize(("run", "backbone"), [("auto", "test_vit"), ("ros", "test_resnet")])
def test_models_of_images(run, backbone, unida, tmp_path):
    run = shutil.copytree(FOLDER / run, tmp_path / "run")
    adapter = Adapter.load(run, weights=counted_weights(backbone, tmp_path), precision="float32")
    assert_keeps_its_answers(adapter, FOLDER / "images")
    assert unida("evaluate", run, FOLDER / "images")[0] == 0
    assert unida("sort", run, "--out", tmp_path / "sorted", "--root", FOLDER / "images")[0] == 0
