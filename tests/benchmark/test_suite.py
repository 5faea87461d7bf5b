import json
import shutil

import numpy as np
import pytest

from unida import UnidaError
from unida.benchmark import runner
from unida.benchmark.configurations import Configuration
from unida.benchmark.suite import read_suite
from unida.benchmark.variations import generated_task, stress_tasks, unlisted_tasks

NAMES = [f"class {number}" for number in range(8)]
SHIFTS = {"open-partial": {"source": NAMES[:5], "target": NAMES[2:]}, "closed": {"source": NAMES, "target": NAMES}}


@pytest.fixture
def suite(toy):
    file = toy.parent / "suite.json"
    file.write_text(json.dumps({"toy": {"pairs": [["a", "b"], ["b", "a"]], "shifts": SHIFTS}}))
    return file


def test_a_benchmark_scores_tabulates_and_resumes(suite, bench, rows, markdown, monkeypatch):
    status, first, _ = bench(suite, "--method", "dance")
    assert status == 0 and len(rows()) == 4
    assert all(row["score"] == row["h_score" if row["shift"] != "closed" else "accuracy"] for row in rows())
    universal = 100 * np.mean([float(row["score"]) for row in rows()])
    assert f"| universal score | {universal:.1f} |" in markdown()
    monkeypatch.setattr(runner, "_run", None)
    assert bench(suite, "--method", "dance")[1] == first
    assert bench(suite, "--method", "dance", "--only", "closed/b>")[0] == 0
    assert [(row["shift"], row["pair"]) for row in rows()] == [("closed", "b>a")]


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


def test_a_suite_of_two_datasets_ends_with_their_mean(suite, unida, rows, markdown, tmp_path):
    shutil.copytree(tmp_path / "toy", tmp_path / "other")
    suite.write_text(json.dumps({name: {"pairs": [["a", "b"]], "shifts": SHIFTS} for name in ("toy", "other")}))
    assert unida("benchmark", suite, "--root", tmp_path, "--out", tmp_path / "out", "--method", "auto no-names")[0] == 0
    assert f"| mean of the datasets | {100 * np.mean([float(row['score']) for row in rows()]):.1f} |" in markdown()
    assert "| accuracy range held |" in markdown() and "| unknown share range held |" in markdown()
    assert Configuration.parse("auto no-names").adapter().names is False
