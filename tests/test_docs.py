"""The docs' commands and examples run, and their links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from unida import Adapter
from unida.benchmark.demo import draw_demo

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.fixture(autouse=True)
def demo_folder(tmp_path, monkeypatch):
    draw_demo(tmp_path, per_class=4)
    monkeypatch.chdir(tmp_path)


def test_the_guide(unida, tiny_options):
    Path("labels.csv").write_text(blocks("guide.md", "csv")[0])
    for command in blocks("guide.md", "sh"):
        _, name, *arguments = shlex.split(command)
        status, _, error = unida(name, *arguments, *[*tiny_options, "--precision", "float32"] * (name == "adapt"))
        assert status == 0, error
    assert Path("walls/crescent/00.jpg").read_bytes() in [file.read_bytes() for file in Path("sorted/moon").iterdir()]
    program = blocks("guide.md", "python")[0] + "import sys; assert 'torch' not in sys.modules"
    label, confidence = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    expected = Adapter.load("second", precision="float32").predict("walls/heart/00.jpg")
    assert (label, float(confidence)) == (expected.label[0], pytest.approx(expected.confidence[0], abs=0.01))


def test_the_reference(weights, monkeypatch, capsys):
    fit, tiny = Adapter.fit, {"backbone": "test_resnet", "weights": weights["test_resnet"]}
    monkeypatch.setattr(Adapter, "fit", lambda self, *domains: fit(self.set_params(**tiny), *domains))
    exec("\n".join(blocks("reference.md", "python")), {})
    assert capsys.readouterr().out.endswith("[ 0  1  2 -1]\n")


def test_links():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / name if name else page
            assert linked.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w\- ]", "", each.lower()).replace(" ", "-") for each in headings], anchor
