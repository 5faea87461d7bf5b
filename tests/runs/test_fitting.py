"""What the straight line hands to the default method, and what it says of the result."""

import json
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from toys import assert_same_model, shifted_embeddings

from unida import Adapter, UnidaError, auto
from unida.runs import learning
from unida.runs.record import first_line


@pytest.fixture
def reading(tiny, folders, monkeypatch):
    """Give the tiny backbone a text tower: a text means the colour that is its last word. Lists what it has read."""
    texts, features = [], {}
    for side in tiny("auto").fit(*folders).result_.data.source, tiny("auto").fit(*folders[::-1]).result_.data.source:
        features |= dict(zip(side.labels, side.features / np.linalg.norm(side.features, axis=1)[:, None], strict=True))
    monkeypatch.setattr(
        learning,
        "embed_names",
        lambda names, _: texts.extend(names) or np.stack([features[n.split()[-1]] for n in names]),
    )
    return texts


def test_a_class_needs_no_picture_and_a_run_no_source(reading, unida, folders, tiny_options, tmp_path):
    (tmp_path / "classes.csv").write_text("name,description\nRed,\nlemon,something yellow\n")
    classes = ("--classes", tmp_path / "classes.csv", *tiny_options)
    assert unida("adapt", *folders, "--out", tmp_path / "both", *classes)[0] == 0
    assert reading == ["blue", "green", "something yellow", "red"]
    assert "have no picture: lemon" in unida("adapt", *folders, "--out", tmp_path / "none", *classes, "--no-names")[2]

    (tmp_path / "classes.csv").write_text("red\nyellow\n")
    assert unida("adapt", folders[1], "--out", tmp_path / "names", *classes)[0] == 0
    assert Adapter.load(tmp_path / "names").update(source=folders[0]).classes_ == ["blue", "green", "red", "yellow"]


def test_no_names_holds_through_updates(reading, tiny, folders, tmp_path):
    tiny("auto", names=False).fit(*folders).save(tmp_path)
    Adapter.load(tmp_path).update(drop="blue")
    assert not reading


@pytest.mark.parametrize("method", ["auto", "dance"])
def test_blank_images_are_unknown_and_teach_nothing(method, tiny, folders, tmp_path, caplog):
    source, target = (shutil.copytree(folder, tmp_path / folder.name) for folder in folders)
    for file in (source / "red/white.png", target / "a grey.png"):
        Image.new("RGB", (40, 40), file.stem.split()[-1]).save(file)
    adapter = tiny(method, unknowns=False).fit(source, target)
    assert_same_model(adapter, tiny(method, unknowns=False).fit(*folders))
    assert "red/white.png" in caplog.text and "a grey.png" in caplog.text
    assert adapter.predictions_.label[0] == adapter.predict(source / "red/white.png").label[0] == "unknown"
    with pytest.raises(UnidaError, match="Every target image is blank"):
        tiny(method).fit(source, target / "a grey.png")


@pytest.mark.parametrize(("method", "name"), [("auto", "red"), ("auto", "empty"), ("dance", "empty")])
def test_a_blank_image_keeps_the_users_label(method, name, tiny, folders, tmp_path):
    target = shutil.copytree(folders[1], tmp_path / "target")
    for colour in ("grey", "white"):
        Image.new("RGB", (40, 40), colour).save(target / f"a {colour}.png")
    adapter, plain = tiny(method).fit(folders[0], target, labels={"a grey.png": name}), tiny(method).fit(*folders)
    assert_same_model(adapter, plain)
    adapter.save(tmp_path / "run")
    for answers in (adapter.predictions_, Adapter.load(tmp_path / "run").predict(target)):
        assert list(answers.label) == [name, "unknown", *plain.predictions_.label]
        assert list(answers.unknown_score[:2]) == [0, 1] and list(answers.probabilities[:2].sum(1)) == [1, 1]


@pytest.mark.parametrize("method", ["auto", "dance"])
def test_a_new_label_is_not_a_second_class(method):
    with pytest.raises(UnidaError, match="at least 2 classes"):
        Adapter(method).fit((np.eye(4), ["a"] * 4), np.eye(4), labels={0: "b"})


def test_the_findings_reach_the_terminal_and_the_record(unida, folders, tiny_options, tmp_path, monkeypatch):
    found = {"expected_accuracy": auto.Estimate(0.4, 0.2, 0.55), "far_apart": True, "suspects": {0: 1}}
    real = auto.fit
    monkeypatch.setattr(auto, "fit", lambda *arrays, **options: replace(real(*arrays, **options), **found))
    out = unida("adapt", *folders, "--out", tmp_path, *tiny_options)[1]
    assert out.startswith("Label some images first") and "Expected accuracy: 40% (likely 20% to 55%)" in out
    record, source = json.loads((tmp_path / "run.json").read_text()), Adapter.load(tmp_path).result_.data.source
    assert record["unknown_share"]["low"] <= record["unknown_share"]["value"] <= record["unknown_share"]["high"]
    first = source.names[source.digests.index(min(source.digests))]
    assert [(each["path"], each["looks_like"]) for each in record["suspects"]] == [(first, "green")]


def test_a_class_that_swallows_the_target_is_named():
    source, (target, _) = shifted_embeddings()
    predictions = Adapter().fit(source, target).predictions_
    assert first_line(predictions, False) is None
    predictions.label[:100] = "class 0"
    assert "one class, class 0, took 44%" in first_line(predictions, False)


def test_predict_says_when_a_batch_has_drifted(caplog):
    source, (target, _) = shifted_embeddings(per_class=40)
    adapter = Adapter().fit(source, target[::2])
    assert adapter.predict(target[1::2]).drift < 0.2 and "drifted" not in caplog.text
    assert adapter.predict(shifted_embeddings(seed=1)[1][0]).drift > 0.8 and "drifted" in caplog.text


def test_old_settings_of_auto_say_what_replaces_them():
    with pytest.raises(UnidaError, match=r"no longer has the setting 'threshold'.*--strictness"):
        Adapter(settings={"threshold": 0.7})


def test_each_method_has_its_own_default_backbone():
    assert "siglip2" in Adapter().plan().settings.backbone and "dinov2" in Adapter("dance").plan().settings.backbone


def test_the_deployed_files_hold_no_path(tiny, folders, weights, tmp_path):
    tiny("auto").fit(*folders).save(tmp_path)
    description = json.loads((tmp_path / "model.json").read_text())
    assert (description["format"], description["predictor"]) == (2, "anchors-1")
    assert "/" not in json.dumps(description)
    (tmp_path / "model.json").write_text(json.dumps(description | {"predictor": "anchors-9"}))
    with pytest.raises(UnidaError, match="Upgrade unida"):
        Adapter.load(tmp_path)


def test_a_loaded_adapter_takes_new_parameters(tiny, folders, weights, tmp_path):
    tiny("auto").fit(*folders).save(tmp_path)
    adapter = Adapter.load(tmp_path).set_params(backbone="test_vit", weights=weights["test_vit"], finetune="last")
    spec = adapter.fit(*folders).result_.model.spec
    assert (spec.name, spec.finetune, spec.size) == ("test_vit", "last", 32)


@pytest.mark.parametrize("options", [{"method": "auto"}, {"method": "auto", "finetune": "last"}, {"finetune": "all"}])
def test_a_fitted_vit_pickles_and_reloads(options, tiny, folders, tmp_path):
    adapter = tiny(backbone="test_vit", **options).fit(*folders)
    adapter.save(tmp_path)
    for copy in (pickle.loads(pickle.dumps(adapter)), Adapter.load(tmp_path, precision="float32")):
        np.testing.assert_allclose(copy.predict(folders[1]).confidence, adapter.predictions_.confidence, atol=1e-4)


def test_the_default_path_imports_nothing_heavy(tmp_path):
    program = """
import sys, numpy, unida, unida.cli.app
rows = numpy.random.default_rng(0).normal(size=(40, 8))
unida.Adapter(device="cpu").fit((rows, [0, 1] * 20), rows).save("run")
adapter = unida.Adapter.load("run", device="cpu").update(labels={0: 1})
adapter.suggest(3), adapter.accept({1: 1}, 0.9), adapter.predict(rows), adapter.save("next")
assert not {"torch", "timm", "sklearn", "pandas"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
