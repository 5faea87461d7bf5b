import json
import re
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from unida.web.contents import contents
from unida.web.page import add_evaluation
from unida.web.projection import project


def embedded(file, name):
    return json.loads(re.search(f'<script id="{name}"[^>]*>(.*?)</script>', file.read_text(encoding="utf-8"))[1])


def test_classes_show_their_most_and_least_confident_images(material):
    made = material()
    page, predictions = contents(made), made.predictions
    cup = next(each for each in page["classes"] if each["name"] == "cup")
    cups = predictions[predictions.label == "cup"]
    ranked = cups.path[np.argsort(cups.confidence)].tolist()
    assert [page["images"][number]["path"] for number in cup["unsure"]] == ranked[:4]
    assert [page["images"][number]["path"] for number in cup["sure"]] == ranked[::-1][:4]
    assert {page["images"][number]["label"] for number in cup["examples"]} == {"cup"}
    assert [each["name"] for each in page["classes"] if each["absent"]] == ["gone"]


def test_groups_come_largest_first_with_their_own_images(material):
    made = material(300, groups=3)
    page, sizes = contents(made), Counter(filter(None, made.predictions.group))
    groups = page["unknown"]["groups"]
    assert [(group["name"], group["count"]) for group in groups] == sizes.most_common()
    for group in groups:
        shown = group["typical"] + group["unusual"]
        assert len(set(shown)) == len(shown)
        assert {page["images"][number]["group"] for number in shown} == {group["name"]}


def test_the_spot_check_ignores_the_results_and_avoids_taught_images(material):
    def drawn(made):
        page = contents(made)
        return [page["images"][number]["path"] for number in page["spot"]]

    made = material()
    first, other_results = drawn(made), replace(made.predictions[::-1], path=made.predictions.path)
    assert len(set(first)) == 50 and drawn(replace(made, predictions=other_results)) == first
    made.record["target"]["taught"] = {first[0]: "cup"}
    assert drawn(made)[:49] == first[1:]


def test_a_huge_run_of_noisy_images_stays_small(material, written):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 2, (144, 144, 3), dtype=np.uint8) * 255)
    classes = [f"a class with a long name {number}" for number in range(2000)]
    made = material(100_000, classes, groups=300, pictures=[noise], path="a long folder name/" * 5 + "{}.jpg")
    file = written(made)
    assert file.stat().st_size < 15e6
    page = embedded(file, "data")
    assert sum(each["count"] for each in page["classes"]) + page["unknown"]["count"] == 100_000


def test_a_lost_file_and_an_undecodable_name_do_not_stop_the_report(material, written, tmp_path):
    file = written(material(1, pictures=[tmp_path / "deleted.png"], path="caf\udce9{}.png"))
    images = embedded(file, "data")["images"]
    assert {image["jpeg"] for image in images} == {None}
    assert {image["path"] for image in images if "path" in image} == {"caf?0.png"}


def test_the_page_does_not_tell_where_the_folders_were(material, written):
    text = written(material()).read_text(encoding="utf-8")
    assert "street" in text and "/private" not in text


def test_an_evaluation_replaces_the_last_and_nothing_else(material, written, tmp_path):
    file = written(material())
    before = embedded(file, "data")
    for scores in ({"truth": "</script>\\1"}, {"truth": "second"}):
        assert add_evaluation(file, scores)
        assert embedded(file, "evaluation") == scores
    assert embedded(file, "data") == before
    assert not add_evaluation(tmp_path / "missing.html", {})


def test_adding_an_evaluation_needs_no_torch():
    code = "import sys, unida.evaluation.recording; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_the_map_keeps_clusters_together():
    random, kinds = np.random.default_rng(0), np.arange(200) % 10
    points = random.normal(size=(10, 64))[kinds] + 0.7 * random.normal(size=(200, 64))
    places = project(points / np.linalg.norm(points, axis=1, keepdims=True))
    nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort(1)[:, 1:6]
    assert (kinds[nearest] == kinds[:, None]).mean() > 0.98


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("points", [np.eye(2), np.ones((5, 1)), np.zeros((40, 8))])
def test_the_map_of_degenerate_embeddings_is_in_range(points):
    places = project(points)
    assert ((places >= 0) & (places <= 1)).all()
