"""The example of docs/adding-a-method.md, as the page has it."""

import re
import sys
from pathlib import Path

import pytest
from toys import shifted_embeddings

from unida import Adapter, UnidaError, evaluate
from unida.methods import find_method

PAGE = Path(__file__).parents[2] / "docs/adding-a-method.md"


@pytest.fixture(autouse=True)
def example_in_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "coral.py").write_text(re.search(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)[1])
    monkeypatch.chdir(tmp_path)
    yield
    sys.modules.pop("coral", None)


def test_from_python():
    coral, (source, (target, truth)) = find_method("coral:Coral"), shifted_embeddings()
    adapter = Adapter(method=coral, settings={"steps": 100}).fit(source, target)
    metrics = evaluate(adapter.predictions_, truth, h3=False).metrics
    assert min(metrics["os_star"], metrics["auroc"]) > 0.9

    adapter.save("run")
    assert list(Adapter.load("run", method=coral).predict(target).label) == list(adapter.predictions_.label)
    with pytest.raises(UnidaError, match="not built in"):
        Adapter.load("run")


def test_from_the_command_line(unida, folders, tiny_options):
    own = ["--method", "coral:Coral"]
    assert unida("adapt", *folders, "--out", "run", *own, "--set", "steps=4", *tiny_options)[0] == 0
    assert unida("predict", "run", folders[1], "--out", "new.csv", *own)[0] == 0
    assert len(Path("new.csv").read_text().splitlines()) == 1 + 18
