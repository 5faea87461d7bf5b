import shutil

import numpy as np
import pytest

from unida import UnidaError
from unida.benchmark.catalogue import CATALOGUE
from unida.benchmark.class_counts import _starts
from unida.benchmark.datasets import draw_tasks, read_datasets

OFFICE = [f"{domain}/images" for domain in ("amazon", "dslr", "webcam")]
HOME = [f"OfficeHomeDataset_10072016/{domain}" for domain in ("Art", "Clipart", "Product", "Real World")]
# The makers' folders, and each split's shared, source-only and target-only classes.
LAYOUTS = {
    "office-31": (OFFICE, [(31, 0, 0), (10, 21, 0), (10, 0, 11), (10, 10, 11)]),
    "office-home": (HOME, [(65, 0, 0), (25, 40, 0), (15, 0, 50), (10, 5, 50)]),
    "visda-2017": (["VisDA2017/train", "VisDA2017/validation"], [(12, 0, 0), (6, 6, 0), (6, 0, 6), (6, 3, 3)]),
    "domainnet": (["painting", "real", "sketch"], [(150, 50, 145)]),
}


def lay_out(root, folders, classes):
    for folder in folders:
        for name in classes:
            (root / folder / name).mkdir(parents=True)
            (root / folder / name / "1.jpg").touch()


def classes_of(dataset):
    return next(iter(CATALOGUE[dataset].domains.values())).classes


def groups(task):
    source, target = set(task.source.classes), set(task.target.classes)
    return sorted(source & target), sorted(source - target), sorted(target - source)


def sizes(task):
    return tuple(map(len, groups(task)))


def drawn(name, root, splits=(), pairs=(), kind="listed", counts=()):
    return draw_tasks(read_datasets(str(name), root, splits, pairs), kind, counts, [])


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_makers_layouts(name, tmp_path, caplog):
    folders, expected = LAYOUTS[name]
    lay_out(tmp_path, folders, classes_of(name))
    tasks = drawn(name, tmp_path)
    assert len(tasks) == len(expected) * len(CATALOGUE[name].pairs)
    assert list(dict.fromkeys(map(sizes, tasks))) == expected
    if name != "domainnet":
        assert "published figures do not apply" in caplog.text and not any(task.official for task in tasks)


def test_where_the_splits_without_real_data_cut():
    visda, domainnet = CATALOGUE["visda-2017"].splits, CATALOGUE["domainnet"].splits["open-partial"]
    assert visda["open"].source == ["bicycle", "bus", "car", "motorcycle", "train", "truck"]
    assert visda["open-partial"].source[5:] == ["knife", "motorcycle", "person", "plant"]
    assert domainnet.source[149:151] == ["hot_air_balloon", "hot_dog"] and domainnet.source[-1] == "ocean"
    assert domainnet.target[150] == "octagon" and "The_Mona_Lisa" in domainnet.target[150:]


def test_all_of_caltech_256_gives_its_ten_classes_and_unknown_ones(tmp_path):
    lay_out(tmp_path / "office31", OFFICE, classes_of("office-31"))
    folders = [*CATALOGUE["office-caltech"].domains["caltech"].spellings, "001.ak47", "056.dog", "257.clutter"]
    lay_out(tmp_path, ["256_ObjectCategories"], folders)
    assert {sizes(task) for task in drawn("Office-Caltech", tmp_path)} == {(10, 21, 0)}
    study = drawn("office-caltech", tmp_path, ["10/0/0"], ["amazon:caltech"], "unknown-classes")
    assert [groups(task)[2] for task in study] == [["001.ak47"], ["001.ak47", "056.dog"]]


def test_mismatching_classes_are_refused_by_name(tmp_path):
    lay_out(tmp_path, OFFICE, classes_of("office-31"))
    shutil.move(tmp_path / "dslr/images/mug", tmp_path / "dslr/images/cup")
    with pytest.raises(UnidaError, match=r"dslr lacks the classes: mug; it has classes that do not belong: cup\."):
        drawn("office-31", tmp_path)
    assert len(drawn("office-31", tmp_path, pairs=["amazon:webcam"])) == 4


@pytest.mark.parametrize(
    ("split", "expected"),
    [
        ("3/2/1", ([0, 1, 2], [3, 4], [7])),
        ("3//rest", ([0, 1, 2], [], [3, 4, 5, 6, 7])),
        ("2/class 0/class 1, class 5", ([2, 3], [0], [1, 5])),
        ("rest/1/2", ([1, 2, 3, 4, 5], [0], [6, 7])),
    ],
)
def test_a_folder_with_the_users_split(split, expected, toy):
    tasks = drawn(toy, toy.parent, [split])
    assert [task.pair for task in tasks] == ["a>b", "b>a"]
    assert groups(tasks[0]) == tuple([f"class {number}" for number in group] for group in expected)


def test_studies_change_only_their_own_count(toy):
    def study(kind, *counts):
        return [(sizes(task), task.point.x) for task in drawn(toy, toy, ["3/1/2"], ["a:b"], kind, counts)]

    assert study("unknown-classes") == [((3, 1, count), count) for count in (1, 2, 3, 4)]
    assert study("source-private") == [((3, count, 2), count) for count in (0, 1, 2, 3)]
    assert study("openness", 6, 2) == [((6, 0, 2), 0.25)] * 3 + [((2, 0, 6), 0.75)] * 3


def test_openness_chooses_classes_as_ros_does():
    assert [_starts(count, 65) for count in (40, 25, 10, 5)] == [[0, 15, 25], [0, 25, 40], [0, 10, 20], [0, 5, 10]]


@pytest.mark.parametrize(
    "arrays", [{"x": np.ones((2, 2))}, {"embeddings": np.ones((2, 2)), "labels": np.ones(3)}], ids=["names", "shapes"]
)
def test_bad_embeddings_are_explained(arrays, toy):
    np.savez(toy / "a", **arrays)
    with pytest.raises(UnidaError, match=r"a\.npz .*labels"):
        drawn(toy, toy, ["2/2/2"])
