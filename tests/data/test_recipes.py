"""The recipes of docs/inputs.md, and boxes from one end of the product to the other."""

import json
import re
import shlex
from pathlib import Path

import pytest
from PIL import Image

from unida import Adapter
from unida.model.predictions import Predictions

PAGE = (Path(__file__).parents[2] / "docs/inputs.md").read_text()
NOTEBOOK, TO_FIFTYONE, FROM_FIFTYONE = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture
def run(tiny, folders, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("walls").symlink_to(folders[1])
    tiny("auto").fit(folders[0], "walls").save("run")


def test_label_studio(run, unida):
    predict, update = re.findall(r"^unida (.*)", PAGE, re.MULTILINE)
    assert unida(*shlex.split(predict))[0] == 0
    *_, task = tasks = json.loads(Path("tasks.json").read_text())
    task["annotations"] = [{"result": [task["predictions"][0]["result"][0] | {"value": {"choices": ["lemon"]}}]}]
    Path("export.json").write_text(json.dumps(tasks))
    assert unida(*shlex.split(update))[0] == 0
    corrected = Adapter.load("corrected").predictions_
    assert (corrected.path[-1], corrected.label[-1], corrected.labelled.sum()) == (task["data"]["path"], "lemon", 1)


def test_a_notebook(run):
    exec(NOTEBOOK, cell := {})
    for shown in (cell["model"], cell["predictions"]):
        assert "18 images" in shown._repr_html_()
        assert "<img" in shown._repr_html_()
    assert "0 images" in cell["predictions"][:0]._repr_html_()


def test_fiftyone(fiftyone, run, monkeypatch):
    monkeypatch.setattr(fiftyone, "launch_app", lambda dataset: None)
    exec(NOTEBOOK + TO_FIFTYONE, cell := {})
    assert cell["dataset"].values("unida.label") == list(cell["predictions"].label)
    sample = cell["dataset"].last()
    sample.unida.label, sample.tags = "lemon", ["checked"]
    sample.save()
    exec(FROM_FIFTYONE, cell)
    assert Adapter.load("checked").predictions_.label[-1] == "lemon"


def test_boxes_get_the_answers_of_their_crops(run, unida, folders):
    files, shelf = sorted(folders[1].glob("*/*")), Image.new("RGB", (48 * 18, 40))
    rows = ["file,kind,x,y,w,h"]
    for number, file in enumerate(files):
        shelf.paste(Image.open(file), (48 * number, 0))
        rows.append(f"shelf/1.png,{file.parent.name},{48 * number},0,48,40")
    Path("shelf").mkdir()
    shelf.save("shelf/1.png")
    Path("boxes.csv").write_text("\n".join(rows))
    Path("last.csv").write_text(f"{rows[0]}\nshelf/1.png,lemon,817,1,47,39")
    assert unida("predict", "run", "boxes.csv", "--out", "boxes.parquet")[0] == 0
    boxes, crops = Predictions.from_csv("boxes.parquet"), Adapter.load("run").predictions_
    assert (list(boxes.label), boxes.confidence) == (list(crops.label), pytest.approx(crops.confidence, abs=1e-3))

    Adapter.load("run").update(target="boxes.csv", labels="last.csv").save("both")
    assert Path("both/predictions.csv").read_text().splitlines()[-1].endswith(",816,0,864,40")
    assert Adapter.load("both").predictions_.label[-1] == "lemon"
    assert unida("evaluate", "both", "boxes.csv")[0] == unida("sort", "both", "--out", "sorted")[0] == 0
    assert Image.open(files[-1]).tobytes() in [Image.open(file).tobytes() for file in Path("sorted/lemon").iterdir()]
