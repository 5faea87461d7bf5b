import json
import pickle
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_is_fitted
from toys import assert_same_model, random_weights, shifted_embeddings, state

from unida import Adapter, Predictions, UnidaError, evaluate
from unida.methods import METHODS


@pytest.mark.parametrize("method", METHODS)
def test_the_targets_names_and_labels_change_nothing(method, tiny, folders, tmp_path):
    source, target = folders
    files, random = sorted(target.glob("*/*")), np.random.default_rng(0)
    renamed = {}
    for number, row in enumerate(random.permutation(len(files))):
        renamed[files[row]] = f"{random.choice(['blue', 'green', 'deep/er'])}/{number}.png"
        (tmp_path / renamed[files[row]]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(files[row], tmp_path / renamed[files[row]])
    (tmp_path / "list.txt").write_text("".join(f"{name} {random.integers(5)}\n" for name in renamed.values()))

    original = tiny(method).fit(source, target)
    for scrambled in (tmp_path, tmp_path / "list.txt"):
        other = tiny(method).fit(source, scrambled)
        assert_same_model(original, other)
        labels = dict(zip(other.predictions_.path, other.predictions_.label, strict=True))
        assert [labels[renamed[file]] for file in files] == list(original.predictions_.label)


@pytest.mark.parametrize("options", [{}, {"finetune": "last"}, {"method": "ros", "recipe": "paper"}])
def test_an_images_result_does_not_depend_on_its_company(options, tiny, folders, tmp_path, monkeypatch):
    adapter, files = tiny(**options).fit(*folders), sorted(folders[1].glob("*/*"))
    for batch_size, rows in ((1, slice(None)), (5, slice(None, None, -2)), (32, slice(3, 4))):
        monkeypatch.setenv("UNIDA_CACHE", str(tmp_path / str(batch_size)))
        again, expected = adapter.predict(files[rows], batch_size=batch_size), adapter.predictions_[rows]
        assert list(again.label) == list(expected.label)
        np.testing.assert_allclose(again.unknown_score, expected.unknown_score, atol=1e-4)


def test_pil_images_and_several_sources(tiny, folders):
    source, target = folders
    files = sorted(source.glob("*/*"))
    images, labels = [Image.open(file) for file in files], [file.parent.name for file in files]
    adapter = tiny().fit((images, labels), images[:5])
    assert adapter.classes_ == ["blue", "green", "red"]
    assert list(adapter.predictions_.path) == ["0", "1", "2", "3", "4"]
    np.testing.assert_allclose(adapter.predict(files[:5]).unknown_score, adapter.predictions_.unknown_score, atol=1e-4)
    assert tiny().fit([source, target], target).record_["source"]["counts"] == {
        "blue": 6,
        "green": 12,
        "red": 12,
        "yellow": 6,
    }


@pytest.fixture(scope="module")
def on_embeddings():
    source, (target, _) = shifted_embeddings()
    return Adapter("dance", settings={"steps": 50}).fit(source, target), target


def test_embeddings_save_and_load(on_embeddings, tmp_path):
    adapter, target = on_embeddings
    adapter.save(tmp_path / "run")
    loaded = Adapter.load(shutil.move(tmp_path / "run", tmp_path / "moved"))
    assert (
        list(loaded.predict(torch.tensor(target)).label)
        == list(loaded.predictions_.label)
        == list(adapter.predictions_.label)
    )
    np.testing.assert_allclose(loaded.predictions_.embeddings, adapter.predictions_.embeddings, atol=1e-3)
    assert "method.memory" not in state(loaded)  # the model does not grow with the target
    loaded.save(tmp_path / "copy")
    assert (tmp_path / "copy/predictions.csv").read_text() == (tmp_path / "moved/predictions.csv").read_text()


def test_strictness_trades_without_retraining(on_embeddings):
    adapter, target = on_embeddings
    rejected = [(adapter.predict(target, strictness=each).label == "unknown").sum() for each in (0, 0.5, 0.9, 1)]
    assert rejected[0] == 0 and rejected[-1] == len(target)
    assert rejected == sorted(set(rejected))


def test_no_unknowns_is_kept_by_the_model(tmp_path):
    source, (target, _) = shifted_embeddings()
    Adapter("dance", settings={"steps": 5}, unknowns=False).fit(source, target).save(tmp_path)
    predictions = Adapter.load(tmp_path).predict(target)
    assert list(predictions.label) == list(predictions.closest_class)


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        ((np.eye(4), [0, 1, 0]), np.eye(4), "4 images but labels of shape"),
        ((np.eye(4), [0, 1, None, 1]), np.eye(4), "no label: 2"),
        ((np.eye(4), [0, 1, 0, 1]), np.eye(3), "4 dimensions and target ones 3"),
        ((np.eye(4), [0, 1, 0, 1]), np.full((2, 4), np.nan), "NaN or infinity: 0, 1"),
        ((np.eye(4), [0, 1, 0, 1]), np.zeros((2, 0)), "images x dimensions"),
        ((np.eye(4), [0, 1, 0, 1]), [Image.new("RGB", (4, 4))], "same form"),
        ((np.eye(4), [0, 0, 0, 0]), np.eye(4), "at least 2 classes"),
        (np.eye(4), np.eye(4), "needs labels"),
    ],
)
def test_bad_arrays_are_explained(source, target, message):
    with pytest.raises(UnidaError, match=message):
        Adapter("dance").fit(source, target)


def test_a_model_says_what_it_takes(on_embeddings, folders):
    with pytest.raises(UnidaError, match="fitted on embeddings of 48 dimensions"):
        on_embeddings[0].predict(folders[1])
    with pytest.raises(UnidaError, match="no model yet"):
        Adapter().predict(folders[1])


def test_loading_refuses_other_weights_newer_formats_and_damage(tiny, folders, tmp_path):
    run = tmp_path / "run"
    tiny().fit(*folders).save(run)
    with pytest.raises(UnidaError, match="not the weights"):
        Adapter.load(run, weights=random_weights("test_resnet", tmp_path, seed=1))
    tensors = run / "model.safetensors"
    tensors.write_bytes(tensors.read_bytes()[:-4] + b"oops")
    with pytest.raises(UnidaError, match="damaged"):
        Adapter.load(run)
    (run / "model.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(UnidaError, match="Upgrade unida"):
        Adapter.load(run)


def test_probabilities_in_tables(on_embeddings, tmp_path):
    adapter, target = on_embeddings
    predictions, probabilities = adapter.predict(target), adapter.predict_proba(target)
    frame = predictions.to_pandas(top=2)
    assert list(frame.columns[6:]) == ["class_1", "probability_1", "class_2", "probability_2"]
    assert list(frame.class_1) == list(predictions.closest_class)
    np.testing.assert_allclose(frame.probability_2, np.sort(probabilities[:, :-1])[:, -2])
    np.testing.assert_allclose(probabilities.sum(1), 1, atol=1e-5)
    predictions.to_csv(tmp_path / "top.csv", top=2)
    assert list(Predictions.from_csv(tmp_path / "top.csv").label) == list(predictions.label)


def test_scikit_learns_conventions(on_embeddings):
    adapter, target = on_embeddings
    check_is_fitted(adapter)
    copy = clone(adapter).set_params(seed=3)
    assert copy.get_params() == adapter.get_params() | {"seed": 3}
    with pytest.raises(NotFittedError):
        check_is_fitted(copy)
    assert accuracy_score(adapter.predictions_.label.tolist(), adapter.predict(target)) == 1
    assert adapter.transform(target).shape == (len(target), adapter.n_features_in_)
    np.testing.assert_allclose(np.linalg.norm(adapter.transform(target), axis=1), 1, atol=1e-5)
    assert list(pickle.loads(pickle.dumps(adapter)).predict(target).label) == list(adapter.predictions_.label)


def test_watching_does_not_change_training(tiny, folders):
    seen = []
    watched = tiny("ros", recipe="paper").fit(*folders, watch=lambda *each: seen.append(each))
    assert_same_model(watched, tiny("ros", recipe="paper").fit(*folders))
    assert {stage for stage, _, _ in seen} == {"Stage I", "Stage II"}
    np.testing.assert_allclose(seen[-1][2].unknown_score, watched.predictions_.unknown_score, atol=1e-6)


def test_integer_labels_come_back_as_integers(tmp_path):
    (source, names), (target, truth) = shifted_embeddings()
    labels, truth = (np.array([5 * int(name.split()[1]) for name in each]) for each in (names, truth))
    Adapter("dance").fit((source, labels), target).save(tmp_path)
    adapter = Adapter.load(tmp_path)
    predictions, known = adapter.predict(target), np.isin(truth, labels)
    assert adapter.classes_ == list(range(0, 40, 5))
    assert (predictions.label == truth)[known].all()
    accuracy = accuracy_score(np.where(known, truth, -1), predictions)
    assert accuracy == evaluate(predictions, truth).metrics["accuracy"] == evaluate(tmp_path, truth).metrics["accuracy"]


def test_vast_results_are_kept_in_half_precision(tmp_path, monkeypatch):
    source, (target, _) = shifted_embeddings()
    plain = Adapter().fit(source, target).predictions_
    monkeypatch.setattr("unida.model.model.MOST_SINGLES", len(target))
    monkeypatch.setattr("unida.model.model.CHUNK", 50)
    adapter = Adapter().fit(source, target)
    vast = adapter.predictions_
    assert (vast.embeddings.dtype, vast.probabilities.dtype, vast.confidence.dtype) == ("float16", "float16", "float32")
    assert vast.label.tolist() == plain.label.tolist()
    np.testing.assert_allclose(vast.probabilities, plain.probabilities, atol=1e-3)
    adapter.save(tmp_path)
    np.testing.assert_allclose(Adapter.load(tmp_path).predictions_.embeddings, plain.embeddings, atol=1e-3)
