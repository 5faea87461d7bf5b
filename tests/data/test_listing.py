import shutil

import pytest

from unida import UnidaError
from unida.data.classes import loosely, ordered_classes
from unida.data.inputs import read_source, read_target
from unida.data.listing import list_labelled


def listed(tmp_path, text):
    (tmp_path / "list").write_text(text)
    return [(entry.name, entry.label) for entry in list_labelled(tmp_path / "list")]


def test_integer_labels_that_match_folders_take_their_names(tmp_path):
    assert listed(tmp_path, "a/mug/1.jpg 1\nb/mug/2.jpg 1\na/pen/3.jpg 0\n") == [
        ("a/mug/1.jpg", "mug"),
        ("b/mug/2.jpg", "mug"),
        ("a/pen/3.jpg", "pen"),
    ]


@pytest.mark.parametrize(
    "text", ["all/1.jpg 1\nall/2.jpg 0\n", "mug/1.jpg 1\ncup/2.jpg 1\npen/3.jpg 0\n", "1.jpg 1\n2.jpg 0\n"]
)
def test_other_integer_labels_stay(text, tmp_path):
    assert listed(tmp_path, text) == [tuple(line.split()) for line in text.splitlines()]


def test_a_list_gives_the_same_source_as_its_folder(folders, tmp_path):
    domain, labels = read_source(folders[0])
    (tmp_path / "list.csv").write_text(
        "label,path\n" + "".join(f"{a},{b}\n" for a, b in zip(labels, domain.names, strict=True))
    )
    with pytest.raises(UnidaError, match="--root"):
        read_source(tmp_path / "list.csv")
    from_list, list_labels = read_source(tmp_path / "list.csv", root=folders[0])
    assert (from_list.items, list_labels) == (domain.items, labels)


def test_a_target_may_be_flat_nested_or_one_image(folders):
    target = folders[1]
    assert read_target(target).names[0] == "green/green0.png"
    assert read_target(target / "red").names[0] == "red0.png"
    assert read_target(target / "red/red0.png").items == [target / "red/red0.png"]


def test_mistaken_places_are_explained(folders, tmp_path):
    for place, message in (
        (tmp_path / "gone", "does not exist"),
        (tmp_path, "no images"),
        (folders[0] / "red", "folder named for its class"),
    ):
        with pytest.raises(UnidaError, match=message):
            read_source(place)


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_litter_is_passed_over_and_odd_names_are_not(folders, tmp_path, caplog):
    images = ["a, b/x y.JPG", "pets/cat/1.HEIC", "pets/dog/1.jpeg", "猫/一.png"]
    touch(
        tmp_path,
        *images,
        ".DS_Store",
        "猫/._一.png",
        "猫/Thumbs.db",
        "__MACOSX/猫/一.png",
        "README.txt",
        "empty/notes.pdf",
    )
    shutil.copy(folders[0] / "red/red0.png", tmp_path / "猫/download")
    domain, labels = read_source(tmp_path)
    assert sorted(domain.names) == sorted([*images, "猫/download"])
    assert sorted(set(labels)) == ["a, b", "pets/cat", "pets/dog", "猫"]
    assert "not classes: empty." in caplog.text


def test_links_are_followed_but_not_round_in_circles(tmp_path):
    touch(tmp_path, "source/cat/1.jpg", "elsewhere/2.jpg")
    links = {"dog": "../elsewhere", "cat/again": ".", "cat/up": "../..", "cat/self": "self", "dog/back": "../source"}
    for name, destination in links.items():
        (tmp_path / "source" / name).symlink_to(destination)
    assert read_target(tmp_path / "source").names == ["cat/1.jpg", "dog/2.jpg"]


@pytest.mark.parametrize(("stored", "typed"), [("caf\u00e9", "cafe\u0301"), ("cafe\u0301", "caf\u00e9")])
def test_accents_and_backslashes_in_a_list(stored, typed, tmp_path):
    touch(tmp_path, f"{stored}/1.jpg")
    (tmp_path / "list.txt").write_text(f"{typed}\\1.jpg 0\n", encoding="utf-8")
    domain, labels = read_source([tmp_path / "list.txt"])
    assert domain.items[0].exists()
    assert labels == ["caf\u00e9"]


def test_numbers_keep_their_meaning_and_order():
    assert ordered_classes(["10", "b", "9", "007", "A"]) == ["007", "9", "10", "A", "b"]
    assert loosely("007") == loosely("7.0") != loosely("-7")
    assert loosely("1-12") != loosely("11-2")
