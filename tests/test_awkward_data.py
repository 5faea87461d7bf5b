"""Awkward data works, or is refused by name."""

import csv
import json
import shutil

import numpy as np
import pytest
from toys import shifted_embeddings

from unida import UnidaError, evaluate
from unida.methods import METHODS, find_method


def some(folder, pattern):
    files = sorted(folder.glob(pattern))
    return files, [file.parent.name for file in files]


@pytest.mark.parametrize("method", METHODS)
def test_small_and_degenerate_domains(method, tiny, folders):
    source, target = folders
    files, labels = some(source, "*/*")
    cases = {
        "two classes": (some(source, "[gr]*/*"), target),
        "one image a class": (some(source, "*/*0.png"), target),
        "a target of one image": (source, target / "red/red0.png"),
        "a last batch of one": ((files[:17], labels[:17]), some(target, "*/*")[0][:9]),
        "duplicates": ((files * 2, labels * 2), [target / "red/red0.png"] * 5),
        "source equal to target": (source, source),
    }
    for name, domains in cases.items():
        predictions = tiny(method).fit(*domains).predictions_
        assert np.isfinite([predictions.confidence, predictions.unknown_score]).all(), name


@pytest.mark.parametrize("method", METHODS)
def test_one_class(method, tiny, folders):
    domains = some(folders[0], "red/*"), folders[1]
    if find_method(method).least_classes > 1:
        with pytest.raises(UnidaError, match="at least 2 classes, and the source has only: red"):
            tiny(method).fit(*domains)
    else:
        assert set(tiny(method).fit(*domains).predictions_.label) <= {"red", "unknown"}


@pytest.mark.parametrize("method", ["dance", *{"auto"} & set(METHODS)])
@pytest.mark.parametrize("scale", [0, 1e-12, 1e12])
def test_embeddings_of_any_scale(method, scale, tiny):
    (source, labels), (target, _) = shifted_embeddings()
    predictions = tiny(method).fit((source * scale, labels), target * scale).predictions_
    assert np.isfinite(predictions.probabilities).all()


@pytest.mark.parametrize("recipe", ["supplement", "paper"])
def test_an_empty_side_of_the_ros_split(recipe, tiny, folders):
    adapter = tiny("ros", recipe=recipe).fit(folders[0], folders[1] / "red/red0.png")
    assert np.isfinite(adapter.predictions_.probabilities).all()
    assert any("no unknown-looking" in each for each in adapter.record_["warnings"]) == (recipe == "supplement")


def test_one_image_under_two_labels_is_named(tiny, folders, tmp_path):
    source = shutil.copytree(folders[0], tmp_path / "source")
    shutil.copy(source / "red/red1.png", source / "blue/copy.png")
    assert "blue/copy.png = red/red1.png" in tiny().fit(source, folders[1]).record_["warnings"][0]


def test_an_unreadable_image_costs_only_itself(unida, folders, tiny_options, tmp_path):
    source, target = (shutil.copytree(folder, tmp_path / folder.name) for folder in folders)
    (source / "red/cut.png").write_bytes((source / "red/red0.png").read_bytes()[:900])
    (source / "broken").mkdir()
    (source / "broken/empty.jpg").touch()
    (target / "gone.jpg").symlink_to("nowhere.jpg")
    options = (*tiny_options, "--precision", "float32")
    status, out, error = unida("adapt", source, target, "--out", target / "run", *options)
    assert status == 0 and "Unreadable images (3)" in out
    assert all(name in error for name in ("red/cut.png", "broken/empty.jpg", "gone.jpg"))
    skipped = list(csv.reader((target / "run/skipped.csv").read_text().splitlines()))
    assert [row[:2] for row in skipped[1:]] == [
        ["source", "broken/empty.jpg"],
        ["source", "red/cut.png"],
        ["target", "gone.jpg"],
    ]
    assert "truncated" in skipped[2][2]

    unida("adapt", *folders, "--out", tmp_path / "clean", *options)
    assert (target / "run/predictions.csv").read_text() == (tmp_path / "clean/predictions.csv").read_text()
    assert (
        "of 18 images" in unida("predict", target / "run", target, "--out", tmp_path / "new.csv")[1]
    )  # not the run's files
    assert "gone.jpg" in (tmp_path / "new.skipped.csv").read_text()
    assert (
        "None of these images can be read"
        in unida("predict", target / "run", source / "broken", "--out", tmp_path / "x.csv")[2]
    )


def test_classes_called_unknown_or_like_formulas(tiny, folders, tmp_path):
    source = shutil.copytree(folders[0], tmp_path / "source")
    for old, new in {"red": "Unknown", "green": "=1+1", "blue": "-007"}.items():
        (source / old).rename(source / new)
    tiny(settings={"steps": 200}).fit(source, source).save(tmp_path / "run")
    assert json.loads((tmp_path / "run/model.json").read_text())["classes"] == ["-007", "=1+1", "Unknown (class)"]
    assert "\n'=1+1/green0.png,'=1+1," in (tmp_path / "run/predictions.csv").read_text()
    result = evaluate(tmp_path / "run", source)
    assert (result.images, result.metrics["accuracy"], result.metrics["unk"]) == (18, 1, None)


def test_the_data_is_only_read(unida, folders, tiny_options, tmp_path):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in folders[0].parent.rglob("*")}

    before = stamps()
    assert unida("adapt", *folders, "--out", tmp_path / "run", *tiny_options)[0] == 0
    assert unida("evaluate", tmp_path / "run", folders[1])[0] == 0
    assert stamps() == before


def test_a_lenient_pillow_does_not_get_a_truncated_file_labelled(tiny, folders, tmp_path, monkeypatch):
    monkeypatch.setattr("PIL.ImageFile.LOAD_TRUNCATED_IMAGES", True)
    (tmp_path / "cut.png").write_bytes((folders[0] / "red/red0.png").read_bytes()[:900])
    predictions = tiny().fit(folders[0], [tmp_path / "cut.png", folders[1] / "red/red0.png"]).predictions_
    assert list(predictions.skipped) == [str(tmp_path / "cut.png")]


def test_classes_that_differ_only_in_case_are_named(tiny):
    (source, labels), (target, _) = shifted_embeddings()
    labels[0] = "Class_0"
    assert "'Class_0', 'class 0'" in tiny().fit((source, labels), target).record_["warnings"][0]
