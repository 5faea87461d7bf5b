import csv
import json

import numpy as np
import pytest
from toys import shifted_embeddings

from unida import UnidaError
from unida.benchmark import runner
from unida.benchmark.suite import read_suite
from unida.benchmark.variations import generated_task, stress_tasks, unlisted_tasks

NAMES = [f"class {number}" for number in range(8)]
SHIFTS = {"open-partial": {"source": NAMES[:5], "target": NAMES[2:]}, "closed": {"source": NAMES, "target": NAMES}}


@pytest.fixture
def suite(tmp_path):
    (tmp_path / "toy").mkdir()
    for name, (embeddings, labels) in zip("ab", shifted_embeddings(shared=8, gone=0, new=0, per_class=40), strict=True):
        np.savez(tmp_path / "toy" / name, embeddings=embeddings, labels=labels)
    (tmp_path / "suite.json").write_text(json.dumps({"toy": {"pairs": [["a", "b"], ["b", "a"]], "shifts": SHIFTS}}))
    return tmp_path / "suite.json"


def test_a_benchmark_scores_tabulates_and_resumes(suite, unida, tmp_path, monkeypatch):
    command = (
        "benchmark",
        suite,
        "--root",
        tmp_path,
        "--out",
        tmp_path / "out",
        "--method",
        "dance",
        "--set",
        "steps=20",
    )
    status, first, _ = unida(*command)
    results = list(csv.DictReader((tmp_path / "out/results.csv").read_text().splitlines()))
    assert status == 0 and len(results) == 4
    assert [row["score"] for row in results] == [
        row["h_score" if row["shift"] != "closed" else "accuracy"] for row in results
    ]
    universal = 100 * np.mean([float(row["score"]) for row in results])
    assert f"| universal score | {universal:.1f} |" in (tmp_path / "out/results.md").read_text()
    monkeypatch.setattr(runner, "_run", None)
    assert unida(*command)[1] == first


def test_images_in_class_folders(folders, unida, tiny_options, tmp_path):
    shift = {"source": ["blue", "green", "red"], "target": ["red", "yellow", "blue"]}
    (tmp_path / "suite.json").write_text(
        json.dumps({folders[0].parent.name: {"pairs": [["source", "target"]], "shifts": {"s": shift}}})
    )
    assert (
        unida("benchmark", tmp_path / "suite.json", "--root", folders[0].parents[1], "--out", tmp_path, *tiny_options)[
            0
        ]
        == 0
    )
    assert json.loads(next(tmp_path.glob("runs/*.json")).read_text())["unknown_share"] == 0.5


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"toy": {"pairs": [["a", "b"]]}}, "At toy/shifts"),
        ({"toy": {"pairs": [["a", "c"]], "shifts": SHIFTS}}, "c.npz"),
        (
            {"toy": {"pairs": [["a", "b"]], "shifts": {"s": {"source": ["cat"], "target": []}}}},
            "classes of the suite: cat",
        ),
    ],
)
def test_bad_suites_are_explained(content, message, suite):
    suite.write_text(json.dumps(content))
    with pytest.raises(UnidaError, match=message):
        read_suite(suite, suite.parent)


def test_unlisted_tasks_have_their_shift(suite):
    tasks = list(unlisted_tasks(read_suite(suite, suite.parent)[0]))
    assert len(tasks) == 8
    for task in tasks:
        source, target = set(task.source.classes), set(task.target.classes)
        assert (bool(target - source), bool(source - target)) == ("open" in task.shift, "partial" in task.shift)


def test_stress_tasks_are_what_they_say(suite):
    tasks = {task.shift: task for task in stress_tasks(read_suite(suite, suite.parent)[0])}
    assert len(tasks["2 classes"].source.classes) == 2
    assert len(tasks["5 source images a class"].source) == 25
    assert len(tasks["50-image target"].target) == 50
    assert len(tasks["single-class target"].target.classes) == 1
    sizes = np.unique(tasks["imbalanced 20 to 1"].target.labels, return_counts=True)[1]
    assert sizes.max() == 20 * sizes.min()
    for share in (0, 30, 90):
        task = tasks[f"{share}% unknown"]
        assert 1 - np.isin(task.target.labels, task.source.classes).mean() == pytest.approx(share / 100, abs=0.01)
    assert len(generated_task().source.classes) == 1000
