"""Labels, updates and acceptance, from Python and from the command line."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from toys import assert_same_model, shifted_embeddings, write_domain

from unida import Adapter, UnidaError, evaluate
from unida.model import model
from unida.runs.learning import ActiveLearner

SOURCE, (TARGET, TRUTH) = shifted_embeddings()
LAST = len(TRUTH) - 1


def rows(file):
    with Path(file).open(newline="") as stream:
        return list(csv.DictReader(stream))


@pytest.fixture
def fitted():
    return Adapter().fit(SOURCE, TARGET)


def test_updating_in_steps_gives_the_model_of_one_fit(tmp_path):
    labels, (source, names) = {3: TRUTH[3], LAST: "new"}, SOURCE
    Adapter().fit((source[:120], names[:120]), TARGET[:100], labels={3: TRUTH[3]}).save(tmp_path)
    stepwise = Adapter.load(tmp_path).update(source=(source[120:], names[120:]), target=TARGET[100:])
    stepwise.update(labels={LAST: "new"})
    assert_same_model(stepwise, Adapter().fit(SOURCE, TARGET, labels=labels))
    assert stepwise.record_["changes"][:2] == ["New classes: new.", "New or changed labels: 1."]


def test_labels_follow_their_classes_and_old_names_stay_gone(fitted, caplog):
    old = {0: "class 0", 25: "class 1", 50: "class 2", 75: "class 3"}
    fitted.update(labels=old).update(rename={"class 0": "zero", "Class_1": "class 2"}, drop="class 3")
    expected = {"0": "zero", "25": "class 2", "50": "class 2", "75": "unknown"}
    assert fitted.record_["target"]["taught"] == expected
    assert fitted.update(labels=old, source=SOURCE).record_["target"]["taught"] == expected
    assert fitted.classes_ == [f"class {number}" for number in (2, 4, 5, 6, 7)] + ["zero"]
    assert "class 0 is now zero" in caplog.text and "class 3 is left out" in caplog.text


def test_two_classes_can_swap_names(fitted):
    fitted.update(rename={"class 0": "class 1", "class 1": "class 0"})
    assert list(fitted.predictions_.label[[0, 25]]) == ["class 1", "class 0"]
    assert not fitted.result_.data.former


def test_a_later_label_wins_and_says_so(caplog):
    adapter = Adapter().fit(SOURCE, TARGET, labels=[{0: "class 1", 1: "class 0"}, {0: "class 2"}])
    assert adapter.predictions_.label[0] == "class 2" and "0 (class 1 is now class 2)" in caplog.text
    assert adapter.update(labels={0: "class 0"}).predictions_.label[0] == "class 0"
    assert "0 (class 2 is now class 0)" in caplog.text


def test_a_label_against_its_neighbours_is_listed(fitted):
    fitted.update(labels=dict.fromkeys(range(6), "class 0") | {6: "class 4"})
    assert [each["path"] for each in fitted.record_["contradictions"]] == ["6"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({}, "nothing to update"),
        ({"drop": "class0 s"}, "no class 'class0 s'"),
        ({"rename": {"class 0": " "}}, "one new name"),
        ({"drop": [f"class {number}" for number in range(7)]}, "at least 2 classes"),
        ({"classes": ["no picture"]}, "have no picture"),
        ({"target": TARGET[:, :5]}, "of 48 dimensions"),
    ],
)
def test_a_refused_update_changes_nothing(change, message, fitted):
    before = fitted.result_
    with pytest.raises(UnidaError, match=message):
        fitted.update(**change)
    assert fitted.result_ is before


def test_new_photos_need_no_old_ones_and_only_they_are_embedded(tiny, folders, unida, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source, target = (shutil.copytree(folder, folder.name) for folder in folders)
    tiny("auto").fit(source, target, labels={"yellow/yellow0.png": "lemon"}).save("run")
    write_domain(Path("week2"), ["red"], seed=5, per_class=2)  # under names that the target has too
    shutil.copy("target/yellow/yellow0.png", "week2/moved.png")
    shutil.rmtree(source), shutil.rmtree(target)
    embedded, real = [], model.embed_images
    monkeypatch.setattr(model, "embed_images", lambda items, *rest: embedded.extend(items) or real(items, *rest))

    status, out, _ = unida("update", "run", "--target", "week2", "--rename", "lemon=citrus", "--out", "next")
    assert status == 0 and "New target images: 3." in out and "lemon to citrus" in out
    assert [file.name for file in embedded] == ["red0.png", "red1.png"]
    new = {row["path"]: row for row in rows("next/predictions.csv")[18:]}
    assert list(new) == ["moved.png", "week2/red/red0.png", "week2/red/red1.png"]
    assert (new["moved.png"]["label"], new["moved.png"]["labelled"].lower()) == ("citrus", "true")
    assert len(Adapter.load("next").update(target="week2").predictions_) == 21

    Path("unclear.csv").write_text("path,label\nred/red0.png,green\n")
    error = unida("update", "run", "--target", "week2", "--labels", "unclear.csv", "--out", "other")[2]
    assert "both an old image and a new one" in error


def test_labelled_images_are_left_out_however_the_predictions_come(tiny, folders, unida, tmp_path):
    tiny("auto").fit(*folders, labels={"red/red0.png": "red", "green/green0.png": "green"}).save(tmp_path / "run")
    copy = shutil.copytree(folders[1], tmp_path / "copy")
    (copy / "red/red0.png").rename(copy / "red/renamed.png")
    unida("predict", tmp_path / "run", copy, "--out", tmp_path / "new.csv")
    shutil.copy(tmp_path / "run/predictions.csv", tmp_path / "copied.csv")
    given = {"run": folders[1], "copied.csv": folders[1], "new.csv": copy}
    assert [evaluate(tmp_path / name, truth, h3=False).images for name, truth in given.items()] == [16, 16, 16]


def test_suggest_check_accept_and_lose_the_cut(unida, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Adapter().fit(SOURCE, TARGET, labels={0: TRUTH[0]}).save("run")
    assert unida("suggest", "run", "--count", "100", "--random", "--out", "check.csv")[0] == 0
    sample = rows("check.csv")
    assert list(sample[0]) == ["path", "label", "predicted"] and not any(row["label"] for row in sample)
    assert len({row["path"] for row in sample} - {"0"}) == 100

    def fill(count):
        """The person agrees with the model."""
        cells = (f"{row['path']},{row['predicted'] * (number < count)}\n" for number, row in enumerate(sample))
        Path("check.csv").write_text(f"path,label\n0,{TRUTH[0]}\n" + "".join(cells))

    fill(10)
    _, out, error = unida("accept", "run", "check.csv", "--precision", "0.9")
    assert "more checks might do" in out and "do not count: 1." in error and "guarantee" not in error
    Path("chosen.csv").write_text(f"path,label\n{sample[5]['path']},unknown\n")
    assert "none was skipped" in unida("accept", "run", "chosen.csv")[2]
    assert "accepted" not in rows("run/predictions.csv")[0]
    fill(100)
    found = json.loads(unida("accept", "run", "check.csv", "--precision", "0.9", "--json")[1])
    loaded = Adapter.load("run")
    assert found["checks"] == 100 and found["share"] == pytest.approx(loaded.predictions_.accepted[1:].mean())
    assert list(loaded.predict(TARGET).accepted) == list(loaded.predictions_.accepted)
    assert loaded.predict(TARGET, strictness=0.7).accepted is None

    assert "lost its acceptance cut" in unida("update", "run", "--labels", "check.csv", "--out", "next")[2]
    assert "accepted" not in rows("next/predictions.csv")[0]
    assert "cannot test it" in unida("accept", "next", "check.csv")[2]


@pytest.mark.parametrize("method", ["auto", "source-only"])
def test_suggestions_are_new_and_distinct(method, tiny):
    adapter = tiny(method).fit(SOURCE, TARGET, labels={row: TRUTH[row] for row in range(0, LAST, 50)})
    chosen = adapter.suggest(20)
    assert len(set(chosen.path)) == 20 and not chosen.labelled.any()


@pytest.mark.parametrize("unknowns", [True, False])
def test_the_live_learner_answers_as_the_saved_model_will(unknowns):
    adapter = Adapter(unknowns=unknowns).fit(SOURCE, TARGET)
    data = adapter.result_.data
    learner = ActiveLearner(adapter.result_.model, data)
    learner.learn(data.with_labels({data.target.digests[LAST]: "new"}).renamed("class 0", "class 1"))
    live = learner.predictions()
    saved = adapter.update(labels={LAST: "new"}, rename={"class 0": "class 1"}).predictions_
    assert (list(live.label), list(live.group)) == (list(saved.label), list(saved.group))
    np.testing.assert_allclose(live.confidence, saved.confidence, atol=1e-3)
