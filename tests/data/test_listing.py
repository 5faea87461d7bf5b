import shutil

import pytest

from unida import UnidaError
from unida.data.inputs import read_domains, read_source, read_target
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


def test_files_that_are_passed_over_are_counted_by_kind(tmp_path, caplog):
    touch(tmp_path, "a/1.jpg", "raw/1.RAF", "raw/2.raf", "raw/3.orf", "raw/IM0001", "raw/1.2.840.113", "a/Thumbs.db")
    assert read_target(tmp_path).names == ["a/1.jpg"]
    assert "passed over 5 files that are not readable images (2 without an extension, 2 .raf, 1 .orf)" in caplog.text
    with pytest.raises(UnidaError, match=r"only other files .*2 \.raf"):
        read_target(tmp_path / "raw")


def test_one_domain_inside_the_other_is_left_out_of_it(tmp_path, caplog):
    touch(tmp_path, "source/mug/1.jpg", "source/pen/2.jpg", "source/new/3.jpg", "4.jpg")
    (tmp_path / ".link").symlink_to("source/new")
    for target in ("source/new", "source/mug/../new", ".link"):
        _, labels, images = read_domains(tmp_path / "source", tmp_path / target)
        assert (labels, images.names) == (["mug", "pen"], ["3.jpg"])
    assert read_domains(tmp_path / "source", tmp_path)[2].names == ["4.jpg"]
    assert caplog.text.count("left out of the outer") == len(caplog.records) == 4
    source, _, target = read_domains(tmp_path / "source", tmp_path / "source")
    assert source.names == target.names


@pytest.mark.parametrize(
    ("folders", "classes", "said"),
    [
        ("train/mug valid/mug test/pen", "mug pen", "below test, train, valid are pooled"),
        ("all/Train/pets/cat all/val/pets/dog", "pets/cat pets/dog", "pooled"),
        ("train/mug train/pen test", "mug pen", "no class and are left out: test/1.jpg"),
        ("pets/cat pets/dog", "pets/cat pets/dog", ""),
        ("car train", "car train", ""),
        ("car/red train/steam", "car/red train/steam", ""),
        ("mug pen #recycle @Recycle/mug", "mug pen", ""),
        ("mug pen no_label Unlabeled", "mug pen", "2 images have no class"),
        ("NA none", "NA none", ""),
    ],
)
def test_folders_that_are_no_classes(folders, classes, said, tmp_path, caplog):
    touch(tmp_path, *(f"{folder}/1.jpg" for folder in folders.split()))
    assert sorted(set(read_source(tmp_path)[1])) == classes.split()
    assert said in caplog.text if said else not caplog.text


def test_missing_labels_are_no_classes(tmp_path, caplog):
    text = "path,label\n1.jpg,mug\n2.jpg,NA\n3.jpg,#N/A\n4.jpg,\n5.jpg,None\n"
    assert listed(tmp_path, text) == [("1.jpg", "mug"), ("5.jpg", "None")]
    assert "3 images have no class and are left out: 2.jpg, 3.jpg, 4.jpg" in caplog.text


def test_a_flat_folder_points_to_its_table(tmp_path):
    touch(tmp_path, "1.jpg", "train.csv")
    with pytest.raises(UnidaError, match=r"or give .*train\.csv"):
        read_source(tmp_path)


def test_ids_find_their_files(tmp_path):
    touch(tmp_path, "train_images/7.png", "train_images/a.b.JPG", "test_images/7.png")
    for name in ("train.csv", "labels.csv"):
        (tmp_path / name).write_text("id,species\n7,oak\na.b,elm\n9,ash\n")
    images, labels = read_source(tmp_path / "train.csv")
    assert (images.names, labels) == (["train_images/7.png", "train_images/a.b.JPG", "9"], ["oak", "elm", "ash"])
    with pytest.raises(UnidaError, match=r"could be any of test_images/7\.png, train_images/7\.png.*--root"):
        read_source(tmp_path / "labels.csv")
    assert read_source(tmp_path / "labels.csv", tmp_path / "train_images")[0].items[:2] == images.items[:2]


def test_a_missing_image_is_not_taken_from_another_split(tmp_path):
    touch(tmp_path, "training/1.png", "test/2.png")
    (tmp_path / "train.csv").write_text("id,label\n1,oak\n2,elm\n")
    assert read_source(tmp_path / "train.csv")[0].names == ["training/1.png", "2"]


def test_two_paths_are_never_taken_for_one_file(tmp_path):
    touch(tmp_path, "1.jpg")
    with pytest.raises(UnidaError, match=r"both could be 1\.jpg"):
        listed(tmp_path, "mug/1.jpg mug\npen/1.jpg pen\n")
