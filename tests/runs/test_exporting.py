import shutil

import numpy as np
import pytest
from PIL import Image
from toys import assert_exported, shifted_embeddings

from unida import Adapter
from unida.methods import METHODS


@pytest.mark.parametrize(
    "options",
    [
        {"method": "ros", "recipe": "paper"},
        {"method": "auto", "backbone": "test_vit", "finetune": "last", "settings": {"view": "short"}},
        {"method": "auto", "backbone": "test_resnet"},
    ],
)
def test_pixels_to_labels(options, tiny, folders, weights, tmp_path):
    target = shutil.copytree(folders[1], tmp_path / "target")
    Image.new("RGB", (40, 40), "grey").save(target / "red/blank.png")
    adapter = tiny(**options).fit(folders[0], target, labels={"red/red0.png": "blue"})
    adapter.export(tmp_path / "model.onnx")
    content = (tmp_path / "model.onnx").read_bytes()
    assert not any(str(path).encode() in content for path in ("exporting.py", tmp_path, *weights.values()))
    assert_exported(tmp_path / "model.onnx", sorted(target.glob("*/*")), adapter.predictions_)


@pytest.mark.parametrize("method", [name for name in METHODS if name not in ("auto", "ros")])
def test_every_method_on_embeddings(method, tiny, tmp_path):
    source, (target, _) = shifted_embeddings(per_class=8)
    adapter = tiny(method).fit(source, target)
    adapter.export(tmp_path / "model.onnx", strictness=0.4)
    assert_exported(tmp_path / "model.onnx", target, adapter.predict(target, strictness=0.4))


@pytest.mark.parametrize("unknowns", [True, False])
def test_the_default_with_labels_and_a_cut(unknowns, tmp_path):
    source, (target, truth) = shifted_embeddings(new=3 * unknowns)
    adapter = Adapter(unknowns=unknowns).fit(source, target, labels={0: truth[0], len(truth) - 1: truth[-1]})
    answers = adapter.predictions_
    sure = answers.confidence >= np.quantile(answers.confidence, 0.2)
    assert adapter.accept(dict(enumerate(np.where(sure, answers.label, "class 7"))), 0.8).cut is not None
    adapter.export(tmp_path / "model.onnx")
    assert_exported(tmp_path / "model.onnx", target + 0.01, adapter.predict(target + 0.01))
