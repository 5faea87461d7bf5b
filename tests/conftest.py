import logging
import sys

import pytest
import torch
from hypothesis import settings
from toys import SOURCE_CLASSES, TARGET_CLASSES, random_weights, write_domain

from unida import Adapter
from unida.cli.app import main
from unida.methods import find_method

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")
torch.set_num_threads(1)  # the models are tiny


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("UNIDA_CACHE", str(folder))
    monkeypatch.setenv("UNIDA_ENGINE", "torch")  # each test would convert its backbone anew
    return folder


@pytest.fixture(scope="session")
def weights(tmp_path_factory):
    """Files of random weights for timm's tiny test models."""
    folder = tmp_path_factory.mktemp("weights")
    return {name: random_weights(name, folder) for name in ("test_resnet", "test_vit")}


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    """A source and a target of class folders. Tests that change them work on a copy."""
    folder = tmp_path_factory.mktemp("images")
    return write_domain(folder / "source", SOURCE_CLASSES, 0), write_domain(folder / "target", TARGET_CLASSES, 1)


@pytest.fixture
def tiny(weights):
    """Make an Adapter with a tiny backbone and a schedule of a few steps."""

    def make(method="dance", backbone="test_resnet", settings=(), **options):
        short = {
            "size": 32,
            "batch_size": 8,
            "steps": 4,
            "steps1": 2,
            "steps2": 2,
            "epochs": 1,
            "epochs1": 1,
            "epochs2": 1,
        }
        valid = {key: short[key] for key in find_method(method).settings_type.model_fields if key in short}
        options = {"weights": weights[backbone], "precision": "float32", "device": "cpu"} | options
        return Adapter(method, backbone=backbone, settings=valid | dict(settings), **options)

    return make


@pytest.fixture
def tiny_options(weights):
    return ["--backbone", "test_resnet", "--weights", weights["test_resnet"], "--set", "size=32"]


@pytest.fixture
def unida(monkeypatch, capsys):
    """Run the command in this process. Returns its exit status, output and error output."""
    log = logging.getLogger("unida")
    for name in ("handlers", "propagate", "level"):
        monkeypatch.setattr(log, name, getattr(log, name))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["unida", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run
