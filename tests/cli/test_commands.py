import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from unida import Adapter


def rows(file):
    with file.open(newline="") as stream:
        return list(csv.DictReader(stream))


@pytest.fixture
def run(unida, folders, tiny_options, tmp_path):
    status, out, _ = unida("adapt", *folders, "--out", tmp_path / "run", *tiny_options, "--precision", "float32")
    assert status == 0
    assert "of 18 images are unknown" in out and "green" in out and str(tmp_path / "run/predictions.csv") in out
    return tmp_path / "run"


def test_help_does_not_import_torch():
    program = "import sys\ntry: import unida.__main__\nfinally: assert 'torch' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", program, "--help"], capture_output=True, text=True, check=True)
    assert "adapt" in done.stdout


def test_predict_in_a_new_process_repeats_the_run(run, folders, tmp_path, monkeypatch):
    monkeypatch.setenv("UNIDA_CACHE", str(tmp_path / "empty"))
    command = ["predict", run, folders[1], "--out", tmp_path / "new.csv", "--batch-size", "5", "--precision", "float32"]
    subprocess.run([sys.executable, "-m", "unida", *command], check=True, capture_output=True)
    ours, again = rows(run / "predictions.csv"), rows(tmp_path / "new.csv")
    assert list(ours[0])[:6] == ["path", "label", "closest_class", "confidence", "unknown_score", "group"]
    assert [(row["path"], row["label"]) for row in again] == [(row["path"], row["label"]) for row in ours]


def test_evaluate_a_run_and_its_file(run, unida, folders, tmp_path):
    status, out, _ = unida("evaluate", run, folders[1])
    assert status == 0 and all(word in out for word in ("yellow", "OS*", "H-score", "AUROC", "OSCR"))
    copy = tmp_path / "copy.csv"
    copy.write_bytes((run / "predictions.csv").read_bytes())
    from_file = json.loads(unida("evaluate", copy, folders[1], "--source", folders[0], "--json")[1])
    assert from_file == json.loads((run / "metrics.json").read_text())
    assert [each["name"] for each in from_file["classes"] if not each["known"]] == ["yellow"]


def test_nothing_is_replaced_unasked(run, unida, folders, tiny_options, tmp_path):
    (run / "notes.txt").write_text("mine")
    unida("evaluate", run, folders[1])
    adapt = ("adapt", *folders, "--out", run, *tiny_options)
    assert "holds a finished run" in unida(*adapt)[2]
    assert "belongs to a finished run" in unida("predict", run, folders[1], "--out", run / "predictions.csv")[2]
    assert unida(*adapt, "--overwrite")[0] == 0
    assert (run / "notes.txt").read_text() == "mine"
    assert not (run / "metrics.json").exists()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("adapt {source} --out {new}", "a source and then a target"),
        ("adapt {source} missing --out {new}", "missing does not exist"),
        ("adapt {source} {source} --out {source}", "holds other files"),
        ("adapt {source} {source} --out {new} --set size", "KEY=VALUE"),
        ("adapt {source} {source} --out {new} --set colour=red", "Choose from: backbone"),
        ("predict {source} {source} --out {new}.csv", "not a finished run"),
        ("evaluate {new} {source}", "does not exist"),
        ("benchmark {new} --root {source}", "no dataset"),
    ],
)
def test_a_mistake_is_one_line(command, message, unida, folders, tmp_path):
    status, _, error = unida(*(word.format(source=folders[0], new=tmp_path / "new") for word in command.split()))
    assert status == 1 and message in error
    assert error.count("\n") == 1
    assert not (tmp_path / "new").exists()


def test_demo_prints_its_score(unida, weights, tmp_path):
    status, out, _ = unida("demo", "--out", tmp_path, "--backbone", "test_resnet", "--weights", weights["test_resnet"])
    assert status == 0 and "H-score" in out and "crescent" in out


def test_cache_shows_and_clears(run, unida):
    assert ": 0 entries" not in unida("cache")[1]
    assert ": 0 entries" in unida("cache", "--clear")[1]


def test_the_command_and_the_api_have_one_default(run):
    assert Adapter.load(run).method == Adapter().method == "auto"


def test_boxes_go_through_a_run_and_out_in_other_formats(unida, folders, tiny_options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    photo, header = folders[1] / "red/red0.png", "photo,scan,xmin,ymin,xmax,ymax\n"
    Path("boxes.csv").write_text(header + f"{photo},{photo},0,0,20,20\n{photo},{photo},10,10,40,30\n")
    column = ("--path-column", "scan")
    assert unida("adapt", folders[0], "boxes.csv", "--out", "run", *tiny_options, *column)[0] == 0
    assert [row["xmax"] for row in rows(Path("run/predictions.csv"))] == ["20", "40"]
    assert unida("sort", "run", "--out", "sorted")[0] == 0
    assert sorted(Image.open(file).size for file in Path("sorted").rglob("*.*")) == [(20, 20), (30, 20)]
    out = unida("predict", "run", "boxes.csv", "--out", "coco.json", "--format", "coco", "--json", *column)[1]
    assert json.loads(out)["images"] == len(json.loads(Path("coco.json").read_text())["annotations"]) == 2
    assert Adapter.load("run")._repr_html_().count("<img") == 2
