from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from unida.data.images import decode
from unida.data.inputs import read_source
from unida.data.pictures import box_name
from unida.model.predictions import Predictions

BOXES = [("a b.png", "mug", (8, 4, 40, 20)), ("a b.png", "pen", (30, 10, 80, 40)), ("c.png", "mug", (0, 16, 24, 36))]


def noise(seed):
    return Image.fromarray(np.random.default_rng(seed).integers(256, size=(40, 80, 3), dtype=np.uint8))


@pytest.fixture
def seen():
    """What a source amounts to, whatever its names: each image's label and pixels."""

    def read(given, *arguments):
        images, labels = read_source(given, *arguments)
        return sorted((label, decode(each, 8).tobytes()) for each, label in zip(images.items, labels, strict=True))

    return read


@pytest.fixture
def plain(tmp_path, seen):
    """Class folders, with a file name that two classes share."""
    names = ["café/1.png", "mug/1.png", "mug/my photo (2).png"]
    for seed, name in enumerate(names):
        (tmp_path / "plain" / name).parent.mkdir(parents=True, exist_ok=True)
        noise(seed).save(tmp_path / "plain" / name)
    labels = [name.split("/")[0] for name in names]
    return SimpleNamespace(folder=tmp_path / "plain", names=names, labels=labels, seen=seen(tmp_path / "plain"))


@pytest.fixture
def shelf(tmp_path):
    """Photos of 80 x 40 pixels in `folder`/images, with boxes."""
    (tmp_path / "shelf/images").mkdir(parents=True)
    photos = {"a b.png": noise(0), "c.png": noise(1)}
    for name, photo in photos.items():
        photo.save(tmp_path / "shelf/images" / name)
    crops = sorted((label, photos[name].crop(corners).tobytes()) for name, label, corners in BOXES)
    names = [box_name(name, corners) for name, _, corners in BOXES]
    return SimpleNamespace(folder=tmp_path / "shelf", boxes=BOXES, names=names, seen=crops)


@pytest.fixture
def predicted():
    """Predictions for an ImageList that give it these labels."""

    def make(images, labels):
        names, labels = np.array(images.names, dtype=object), np.array(labels, dtype=object)
        scores, groups = np.linspace(0.25, 0.75, len(names), dtype=np.float32), np.full(len(names), "", dtype=object)
        classes = sorted(set(labels) - {"unknown"})
        pictures = np.fromiter(images.items, object)
        return Predictions(names, labels, labels, scores, 1 - scores, groups, classes, pictures=pictures)

    return make


@pytest.fixture
def fiftyone(monkeypatch):
    monkeypatch.setenv("FIFTYONE_DO_NOT_TRACK", "true")
    return pytest.importorskip("fiftyone")
