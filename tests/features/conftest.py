import pytest
from toys import random_siglip


@pytest.fixture(scope="session")
def siglip(tmp_path_factory):
    return random_siglip(tmp_path_factory.mktemp("siglip"))


@pytest.fixture
def pictures(folders):
    return sorted(folders[1].rglob("*.png"))[::3]


@pytest.fixture
def offline_hub(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    return tmp_path
