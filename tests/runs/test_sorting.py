import os
import shutil
import sys

import pytest
from toys import shifted_embeddings

from unida import Adapter
from unida.data.tables import write_table


def contents(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def run(tiny, folders, tmp_path):
    """Five images that are all called 1.png, with chosen labels."""
    for number, name in enumerate("abcde"):
        (tmp_path / "target" / name).mkdir(parents=True)
        shutil.copy(folders[1] / f"red/red{number}.png", tmp_path / "target" / name / "1.png")
    tiny().fit(folders[0], tmp_path / "target").save(tmp_path / "run")
    rows = [("a", "red", ""), ("b", "red", ""), ("c", "unknown", "2"), ("d", "unknown", ""), ("e", "../up: 1/2", "")]
    write_table(
        tmp_path / "run/predictions.csv", ("path", "label", "group"), [(f"{a}/1.png", b, c) for a, b, c in rows]
    )
    return tmp_path / "run"


@pytest.mark.parametrize("link", [[], ["--link"]])
def test_every_image_arrives_and_the_originals_stay(link, run, unida, tmp_path):
    before = contents(tmp_path / "target")
    assert unida("sort", run, "--out", tmp_path / "sorted", *link)[0] == 0
    places = ["red/1.png", "red/1-2.png", "unknown/group 2/1.png", "unknown/1.png", "__/up_ 1/2/1.png"]
    assert contents(tmp_path / "sorted") == dict(zip(places, (before[name] for name in sorted(before)), strict=True))
    assert (tmp_path / "sorted/red/1.png").is_symlink() == bool(link)
    assert contents(tmp_path / "target") == before


def test_unsafe_folders_and_moved_targets(run, unida, tmp_path):
    assert "is inside" in unida("sort", run, "--out", tmp_path / "target/sorted")[2]
    assert "not an empty folder" in unida("sort", run, "--out", run)[2]
    moved = shutil.move(tmp_path / "target", tmp_path / "moved")
    assert "--root" in unida("sort", run, "--out", tmp_path / "sorted")[2]
    assert "is inside" in unida("sort", run, "--out", moved / "sorted", "--root", moved)[2]
    assert "Copied 5 images" in unida("sort", run, "--out", tmp_path / "sorted", "--root", moved)[1]


def test_embeddings_have_no_files(unida, tmp_path):
    source, (target, _) = shifted_embeddings()
    Adapter("dance", settings={"steps": 2}).fit(source, target).save(tmp_path / "run")
    assert "nothing to sort" in unida("sort", tmp_path / "run", "--out", tmp_path / "sorted")[2]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse these names")
def test_names_that_a_csv_cannot_spell(tiny, folders, unida, tmp_path):
    (tmp_path / "target").mkdir()
    names = {os.fsdecode(b"caf\xe9.png"), "trail.png ", " lead.png", "x" * 250 + ".png"}
    for name in names:
        shutil.copy(folders[1] / "red/red0.png", tmp_path / "target" / name)
    tiny().fit(folders[0], tmp_path / "target").save(tmp_path / "run")
    assert unida("sort", tmp_path / "run", "--out", tmp_path / "sorted")[0] == 0
    assert {file.name for file in tmp_path.glob("sorted/*/*")} == names


def test_names_that_windows_reserves(run, unida, tmp_path):
    labels = {"a": "CON", "b": "nul.txt", "c": "pets/com1", "d": "console", "e": "Aux "}
    write_table(run / "predictions.csv", ("path", "label"), [(f"{a}/1.png", label) for a, label in labels.items()])
    assert unida("sort", run, "--out", tmp_path / "sorted")[0] == 0
    folders = {name.removesuffix("/1.png") for name in contents(tmp_path / "sorted")}
    assert folders == {"CON_", "nul_.txt", "pets/com1_", "console", "Aux_"}
