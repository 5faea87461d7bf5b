import json

import numpy as np
import pytest
from toys import shifted_embeddings

from unida import Adapter, Predictions, evaluate
from unida.web.recording import _matrix


@pytest.fixture
def run(tmp_path):
    """A run that was taught its first two images, and its target's true labels."""
    source, (target, truth) = shifted_embeddings()
    adapter = Adapter("source-only", settings={"steps": 4}).fit(source, target, labels={0: truth[0], 1: truth[1]})
    adapter.save(tmp_path / "run")
    return tmp_path / "run", truth


def write_truth(folder, labels):
    (folder / "truth.csv").write_text("path,label\n" + "".join(f"{row},{name}\n" for row, name in enumerate(labels)))
    return folder / "truth.csv"


def test_taught_images_are_not_scored(run, unida, tmp_path):
    folder, truth = run
    status, out, error = unida("evaluate", folder, write_truth(tmp_path, truth[:10]))
    assert status == 0 and "On 8 images" in out and "95% interval" in out
    assert "2 images whose labels" in error
    status, _, error = unida("evaluate", folder, write_truth(tmp_path, truth[:2]))
    assert status == 1 and "a label for every image" in error


def test_a_run_without_its_report_is_still_scored(run, unida, tmp_path):
    folder, truth = run
    (folder / "report.html").unlink()
    status, _, error = unida("evaluate", folder / "predictions.csv", write_truth(tmp_path, truth))
    assert status == 0 and "missing or damaged" in error
    assert json.loads((folder / "metrics.json").read_text())["images"] == len(truth) - 2


def test_a_large_matrix_keeps_the_classes_with_mistakes():
    truth = np.array([f"class {number:03}" for number in range(200)], dtype=object)
    labels, zeros = np.array([*truth[:-1], truth[100]], dtype=object), np.zeros(200)
    matrix = _matrix(evaluate(Predictions(truth, labels, labels, zeros, zeros, truth, list(truth)), truth).classes)
    worst = matrix["rows"][-1]
    assert (len(matrix["rows"]), matrix["classCount"], worst["name"]) == (50, 200, "class 199")
    assert matrix["columns"][worst["cells"].index(1)] == "class 100"
