import json

import numpy as np
import onnxruntime
import pytest
from PIL import Image
from toys import shifted_embeddings

from unida import Adapter
from unida.methods import METHODS


def framed(file, rule):
    """The resize rule as the docs state it."""
    image, side, size = Image.open(file).convert("RGB"), rule["side"], rule["size"]
    shape = [side * length // min(image.size) if rule["keep_aspect"] else side for length in image.size]
    pixels = np.asarray(image.resize(shape, Image.Resampling[rule["filter"]]))
    top, left = (np.array(pixels.shape[:2]) - size) // 2
    return pixels[top : top + size, left : left + size]


def assert_agrees(file, make_inputs, expected, within=2e-3):
    session = onnxruntime.InferenceSession(file)
    metadata = {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}
    label, confidence, score = session.run(["label", "confidence", "unknown_score"], make_inputs(metadata))
    assert [metadata["labels"][index] for index in label] == list(expected.label)
    np.testing.assert_allclose([confidence, score], [expected.confidence, expected.unknown_score], atol=within)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "ros", "recipe": "paper"},
        {"backbone": "test_vit", "finetune": "last", "settings": {"view": "short"}},
    ],
)
def test_pixels_to_labels(options, tiny, folders, tmp_path):
    adapter, files = tiny(**options).fit(*folders, labels={"red/red0.png": "blue"}), sorted(folders[1].glob("*/*"))
    adapter.export(tmp_path / "model.onnx")
    assert [file.name for file in tmp_path.iterdir()] == ["model.onnx"]
    assert b"exporting.py" not in (tmp_path / "model.onnx").read_bytes()
    assert_agrees(
        tmp_path / "model.onnx",
        lambda metadata: {"pixels": np.stack([framed(file, metadata["resize"]) for file in files])},
        adapter.predictions_,
    )


def test_a_fast_model_is_exported_in_floats(tiny, folders, tmp_path):
    adapter, files = tiny(backbone="test_vit", fast=True).fit(*folders), sorted(folders[1].glob("*/*"))
    adapter.export(tmp_path / "model.onnx")
    assert_agrees(
        tmp_path / "model.onnx",
        lambda metadata: {"pixels": np.stack([framed(file, metadata["resize"]) for file in files])},
        adapter.predictions_,
        within=0.05,
    )


@pytest.mark.parametrize("method", [name for name in METHODS if name != "ros"])
def test_every_method_on_embeddings(method, tiny, tmp_path):
    source, (target, _) = shifted_embeddings(per_class=8)
    adapter = tiny(method).fit(source, target)
    adapter.export(tmp_path / "model.onnx", strictness=0.4)
    assert_agrees(tmp_path / "model.onnx", lambda _: {"embeddings": target}, adapter.predict(target, strictness=0.4))


def test_the_command_replaces_nothing_unasked(unida, tmp_path):
    source, (target, _) = shifted_embeddings()
    Adapter("dance", settings={"steps": 2}).fit(source, target).save(tmp_path / "run")
    assert "belongs to" in unida("export", tmp_path / "run", "--out", tmp_path / "run/model.json", "--overwrite")[2]
    (tmp_path / "mine.onnx").touch()
    assert "--overwrite" in unida("export", tmp_path / "run", "--out", tmp_path / "mine.onnx")[2]
