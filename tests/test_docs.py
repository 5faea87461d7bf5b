"""The docs' commands and examples run, and their links lead somewhere."""

import csv
import re
import shlex
from pathlib import Path

import pytest
from PIL import Image
from toys import random_siglip, write_domain

from unida import Adapter

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """The guide's folders, with a colour for each product."""
    monkeypatch.chdir(tmp_path)
    products = {"green": "apple", "red": "juice", "blue": "milk", "yellow": "lemon"}
    for seed, (folder, count) in enumerate({"catalogue": 1, "week1": 12, "week2": 4}.items()):
        write_domain(Path(folder), list(products)[: 4 if seed else 3], seed, count)
        for each in list(Path(folder).iterdir()):
            each.rename(each.with_name(products[each.name]))
    for file in list(Path("week2").glob("*/*")):
        file.rename(file.with_stem(f"new-{file.stem}"))


def fill_in(file):
    """As a person would, who knows that a photo's folder is its product."""
    paths = [row["path"] for row in csv.DictReader(file.read_text().splitlines())]
    file.write_text("path,label\n" + "".join(f"{path},{Path(path).parent.name}\n" for path in paths))


def test_the_guide(shop, unida, tmp_path, capsys):
    Path("classes.csv").write_text(blocks("guide.md", "csv")[0])
    Path("siglip").mkdir()
    tiny = ["--weights", random_siglip(tmp_path / "siglip"), "--set", "size=32"]
    for command in "".join(blocks("guide.md", "sh")).splitlines():
        _, name, *arguments = shlex.split(command)
        status, _, error = unida(name, *arguments, *tiny * (name == "adapt"))
        assert status == 0, error
        if name == "suggest":
            fill_in(Path(arguments[-1]))
    third = Adapter.load("third")
    assert sorted(third.classes_) == ["kefir", "lemon", "milk", "orange_juice"] and len(third.predictions_) == 64
    assert any(Path("sorted/lemon").iterdir())
    Image.open("week2/milk/new-blue0.png").save("photo.jpg")
    exec(blocks("guide.md", "python")[0], {})
    (label, confidence), expected = capsys.readouterr().out.split(), third.predict("photo.jpg")
    assert (label, float(confidence)) == (expected.label[0], pytest.approx(expected.confidence[0], abs=0.01))


def test_the_reference(shop, weights, monkeypatch, capsys):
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
