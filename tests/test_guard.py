"""No command writes over what it reads, or over what unida did not make."""

import os
import shutil
from pathlib import Path

import pytest

from unida import Adapter, UnidaError


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def here(tiny, folders, weights, tmp_path, monkeypatch):
    """A working folder with a run, its inputs, and some files of the user's."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(folders[0], "source")
    shutil.copytree(folders[1], "target")
    for folder in ("w", "notes", "catalogue"):
        Path(folder).mkdir()
    shutil.copy(weights["test_resnet"], "w/model.safetensors")
    Path("notes/metrics.json").write_text("{}")
    Path("notes/results.csv").write_text("mine")
    Path("list.csv").write_text("path,label\ntarget/red/red0.png,red\ntarget/green/green0.png,green\n")
    Path("filled.csv").write_text("path,label,predicted\nred/red0.png,red,red\n")
    adapter = tiny("auto").fit("source", "target")
    adapter.save("run")
    adapter.predict("list.csv").to_csv("ours.csv")
    for name in ("corrected.csv", "tasks.json"):
        adapter.predictions_.to_file(name)
        Path(name).write_text(Path(name).read_text().replace("green", "lime"))
    Path("link.csv").symlink_to("ours.csv")
    Path("alias").symlink_to("run")
    os.link("ours.csv", "hard.csv")
    return tmp_path


REFUSED = {
    "is an input": [
        "predict run list.csv --out list.csv",
        "predict run ours.csv --out link.csv",
        "predict run ours.csv --out hard.csv",
        "predict run link.csv --out target/../ours.csv",
        "adapt source target --labels run/predictions.csv --out run",
        "adapt source target --labels run/predictions.csv --out alias",
        "adapt source target --weights w/model.safetensors --out w",
    ],
    "did not write": [
        "predict run target --out list.csv",
        "predict run target --out filled.csv",
        "predict run target --out corrected.csv",
        "predict run target --out tasks.json",
        "suggest run --out filled.csv",
        "export run --out target/red/red0.png",
    ],
    "belongs to a finished run": [
        "predict run target --out alias/predictions.csv",
        "export run --out notes/../run/model.json",
    ],
    "is not part of a run": ["adapt source target --out notes", "update run --drop red --out w"],
    "is being read": ["update run --drop red --out alias"],
}


def test_commands_refuse_with_or_without_overwrite(here, unida):
    before = contents(here)
    for message, commands in REFUSED.items():
        for command in commands:
            for flag in ([], ["--overwrite"]):
                status, _, error = unida(*command.split(), *flag)
                assert status == 1 and message in error and "--overwrite" not in error, (command, error)
    assert "is not the demo's" in unida("demo", "--out", ".")[2]
    assert "is not a benchmark's" in unida("benchmark", ".", "--out", "notes")[2]
    assert "is an input" in unida("accept", "run", "run/predictions.csv")[2]
    assert contents(here) == before


def test_python_refuses_too(here, tiny):
    before, loaded = contents(here), Adapter.load("run")
    attempts = [
        lambda: loaded.predict("ours.csv").to_csv("hard.csv"),
        lambda: loaded.predictions_.to_csv("list.csv"),
        lambda: loaded.export("w/model.safetensors"),
        lambda: loaded.save("notes", overwrite=True),
        lambda: tiny("auto").fit("source", "target", labels="run/predictions.csv").save("alias", overwrite=True),
        lambda: Adapter.load("run").update(drop="red").save("run", overwrite=True),
    ]
    for attempt in attempts:
        with pytest.raises(UnidaError, match="Choose another"):
            attempt()
    assert contents(here) == before


def test_our_own_files_are_replaced_on_request(here, unida):
    for command in ("predict run target --out ours.csv", "suggest run --out next.csv"):
        unida(*command.split())
        assert "add --overwrite" in unida(*command.split())[2]
        assert unida(*command.split(), "--overwrite")[0] == 0


def test_corrections_in_a_runs_predictions_are_kept(here, unida, tiny_options):
    for name in ("old", "untouched"):
        shutil.copytree(Path(__file__).parent / "format1/auto", name)
    for run in ("run", "old"):
        with Path(run, "predictions.csv").open("a") as file:
            file.write("mine.png,red,green\n")
    before, adapt = contents(here), ("adapt", "source", "target", *tiny_options, "--overwrite", "--out")
    for command in (("accept", "run", "filled.csv"), (*adapt, "run"), (*adapt, "old")):
        assert "has been edited" in unida(*command)[2]
    assert contents(here) == before
    Path("run/predictions.csv").rename("mine.csv")
    assert unida(*adapt, "run")[0] == unida(*adapt, "untouched")[0] == 0


def test_sort_stays_out_of_a_target_that_was_a_list(here, tiny, unida):
    tiny("auto").fit("source", "list.csv").save("listed")
    Path("pictures").symlink_to("target")
    for out in ("target/sorted", "target/red/sorted", "pictures/sorted"):
        assert "is inside" in unida("sort", "listed", "--out", out)[2]
    assert unida("sort", "listed", "--out", "sorted")[0] == 0
