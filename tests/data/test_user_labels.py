import pytest

from unida import Adapter, UnidaError
from unida.data.user_labels import read_user_labels
from unida.methods import METHODS

NAMES, CLASSES = ["a/1.jpg", "a/2.jpg", "café.jpg", "4.jpg", "5.jpg"], ["Desk lamp", "unknown (class)"]


def test_names_are_matched_as_people_type_them(tmp_path):
    text = "path,label\na\\1.jpg,desk_lamp\n./a/2.jpg,Unknown\ncafe\u0301.jpg,Tea pot\n4.jpg,teapot \n5.jpg,\n"
    (tmp_path / "labels.csv").write_text(text, encoding="utf-8")
    assert read_user_labels(tmp_path / "labels.csv", NAMES, CLASSES) == {
        0: "Desk lamp",
        1: "unknown",
        2: "Tea pot",
        3: "Tea pot",
    }


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"9.jpg": "mug"}, "not in the target: 9.jpg"),
        ({"4.jpg": "mug", "./4.jpg": "pen"}, "both"),
        ({"4.jpg": ""}, "no image"),
    ],
)
def test_unusable_labels_are_explained(labels, message):
    with pytest.raises(UnidaError, match=message):
        read_user_labels(labels, NAMES, CLASSES)


@pytest.mark.parametrize("method", METHODS)
def test_the_users_word_holds_in_the_saved_model(method, tiny, folders, tmp_path):
    labels = {"red/red0.png": "green", "yellow/yellow0.png": "lemon", "green/green0.png": "unknown"}
    tiny(method).fit(*folders, labels=labels).save(tmp_path)
    loaded = Adapter.load(tmp_path, precision="float32")
    predictions = loaded.predict([folders[1] / path for path in labels])
    assert sorted(loaded.classes_) == ["blue", "green", "lemon", "red"]
    assert list(predictions.label) == list(labels.values())
    assert set(loaded.predictions_.path[loaded.predictions_.labelled]) == set(labels)
    assert (loaded.predictions_.unknown_score == 1).sum() < 18


def test_missing_labels_and_minus_one_are_not_classes():
    assert read_user_labels({"4.jpg": None, "5.jpg": float("nan"), "a/1.jpg": -1}, NAMES, ["0", "1"]) == {0: "unknown"}


def test_slips_and_strangers_are_named(caplog):
    assert read_user_labels({"4.jpg": "Desk lamb", "9.jpg": "mug"}, NAMES, CLASSES) == {3: "Desk lamb"}
    assert "'Desk lamb' (or 'Desk lamp'?)" in caplog.text
    assert "not in the target: 9.jpg" in caplog.text
    with pytest.raises(UnidaError, match="any of pen, Pen"):
        read_user_labels({"4.jpg": "PEN"}, NAMES, ["pen", "Pen"])


def test_ids_longer_paths_and_a_class_called_na(tmp_path):
    (tmp_path / "labels.csv").write_text("id,region\n4,NA\n/home/me/a/1.jpg,EU\n5,#N/A\n")
    assert read_user_labels(tmp_path / "labels.csv", NAMES, ["EU", "NA"]) == {3: "NA", 0: "EU"}


def test_another_file_of_the_same_name_gives_no_label(plain, tmp_path, caplog):
    (tmp_path / "labels.csv").write_text("path,label\nplain/café/1.png,old\nplain/mug/1.png,new\n", encoding="utf-8")
    for given in (tmp_path / "labels.csv", {plain.folder / "café/1.png": "old", plain.folder / "mug/1.png": "new"}):
        assert read_user_labels(given, ["1.png"], [], pictures=[plain.folder / "mug/1.png"]) == {0: "new"}
    assert caplog.text.count("1 labelled images are not in the target") == 2
    pictures = [plain.folder / name for name in plain.names[1::-1]]
    assert read_user_labels(plain.folder, ["a/1.png", "b/1.png"], [], pictures=pictures) == {0: "mug", 1: "café"}


def test_predictions_as_labels_get_a_warning(tmp_path, caplog):
    (tmp_path / "corrected.csv").write_text("path,label,unknown_score\na.png,mug,0.1\n")
    assert read_user_labels(tmp_path / "corrected.csv", ["a.png"], ["mug"]) == {0: "mug"}
    assert "every row counts as your word" in caplog.text
