import json
import re
from collections import Counter
from dataclasses import replace

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from unida.web.report import add_evaluation, contents, write_report


def embedded(file, name):
    return json.loads(re.search(f'<script id="{name}"[^>]*>(.*?)</script>', file.read_text(encoding="utf-8"))[1])


def with_target(result, **changes):
    return replace(result, data=replace(result.data, target=replace(result.data.target, **changes)))


def test_classes_show_their_most_and_least_sure_images(fitted):
    page, predictions = contents(fitted.result_), fitted.predictions_
    cup = next(each for each in page["classes"] if each["name"] == "cup")
    ranked = np.sort(predictions.confidence[predictions.label == "cup"]).tolist()
    assert [predictions.confidence[image["row"]] for image in cup["unsure"]] == ranked[:4]
    assert [predictions.confidence[image["row"]] for image in cup["sure"]] == ranked[::-1][:4]
    assert {image["label"] for image in cup["examples"] + cup["sure"]} == {"cup"}


def test_a_class_seems_absent_at_15_percent_of_the_usual_size(fitted):
    labels = np.repeat(np.array(["cup", "pen", "calculator", "gone"], dtype=object), [60, 50, 9, 1])
    classes = contents(replace(fitted.result_, predictions=replace(fitted.predictions_, label=labels)))["classes"]
    assert [each["name"] for each in classes if not each["absent"]] == ["cup", "pen", "calculator"]


def test_groups_come_largest_first_with_their_own_images(fitted):
    groups, members = contents(fitted.result_)["groups"], fitted.predictions_.group
    assert [(group["name"], group["count"]) for group in groups] == Counter(filter(None, members)).most_common()
    for group in groups:
        shown = [image["row"] for image in group["typical"] + group["unusual"]]
        assert len(set(shown)) == len(shown) and set(members[shown]) == {group["name"]}


def test_a_huge_run_of_noisy_images_stays_small(fitted, tmp_path):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 2, (128, 128, 3), dtype=np.uint8) * 255)
    result, rows = fitted.result_, np.arange(100_000) % 120
    classes = np.array([f"a class with a long name {number}" for number in range(2000)], dtype=object)
    predictions = replace(result.predictions[rows], label=classes[np.arange(100_000) % 2000], classes=list(classes))
    target = replace(result.data.target.take(rows), pictures=[noise] * len(rows))
    write_report(replace(result, predictions=predictions, data=replace(result.data, target=target)), tmp_path / "r")
    assert (tmp_path / "r").stat().st_size < 10e6
    assert sum(each["count"] for each in embedded(tmp_path / "r", "data")["classes"]) == 100_000


def test_thumbnails_outlast_their_files(fitted, tmp_path):
    lost = with_target(fitted.result_, pictures=[tmp_path / "deleted.png"] * 120, names=["caf\udce9.png"] * 120)
    pages = []
    for result in (lost, fitted.result_, lost):
        write_report(result, tmp_path / "report.html")
        pages.append(embedded(tmp_path / "report.html", "data"))
    assert "a name stands in" in pages[0]["notice"] and not any("target" in key for key in pages[0]["thumbnails"])
    assert pages[2]["thumbnails"] == pages[1]["thumbnails"] and "notice" not in pages[2]


def test_the_page_does_not_tell_where_the_folders_were(run):
    text = (run / "report.html").read_text(encoding="utf-8")
    assert "street" in text and "/private" not in text and str(run.parent.parent) not in text


def test_an_evaluation_replaces_the_last_and_nothing_else(run):
    file = run / "report.html"
    before = embedded(file, "data")
    for scores in ({"truth": "</script>\\1"}, {"truth": "second"}):
        assert add_evaluation(file, scores)
        assert embedded(file, "evaluation") == scores
    assert embedded(file, "data") == before
    assert not add_evaluation(run / "missing.html", {})


def test_a_new_cut_reaches_the_report_which_keeps_the_rest(fitted, run, unida):
    file, checks = run / "report.html", run.parent / "checks.csv"
    add_evaluation(file, {"truth": "kept"})
    before, sample = embedded(file, "data"), fitted.suggest(60, random=True).path
    checks.write_text("path,label\n" + "".join(f"{name},{name.split('/')[0]}\n" for name in sample))
    found = json.loads(unida("accept", run, checks, "--precision", 0.7, "--json")[1])
    after = embedded(file, "data")
    assert after["accepted"]["cut"] == found["cut"] and after["measured"]["images"] == 60
    assert after | {"accepted": None, "measured": None} == before and embedded(file, "evaluation") == {"truth": "kept"}


def test_the_report_shows_what_the_run_found(fitted, tmp_path, visit):
    names = fitted.result_.data.source.names
    record = fitted.record_ | {
        "first_line": "Label some images first.",
        "expected_accuracy": {"value": 0.7, "low": 0.6, "high": 0.8},
        "unknown_share": {"value": 0.3, "low": 0.2, "high": 0.45},
        "suspects": [{"path": names[0], "looks_like": "cup"}],
        "duplicates": [names[1:3]],
    }
    predictions = replace(fitted.predictions_, classes=[*fitted.classes_, *(f"extra {number}" for number in range(9))])
    write_report(replace(fitted.result_, record=record, predictions=predictions), tmp_path / "report.html")
    page = visit((tmp_path / "report.html").as_uri())
    expect(page.locator("h1")).to_have_text("Label some images first.")
    expect(page.locator(".figures")).to_contain_text(re.compile("70%.*60% to 80%.*30%.*20% to 45%"))
    expect(page.locator("#groups")).to_contain_text("Suggested names: gadget")
    expect(page.locator("#source")).to_contain_text(re.compile("looks like cup.*near copies"))
    expect(page.locator("h3", has_text="<img src=x")).to_be_visible()
    page.get_by_role("button", name=re.compile(r"^\d more$")).click()
    expect(page.locator(".advice")).to_contain_text("extra 8")
    page.locator("#slider").fill("1")
    expect(page.locator("#strictness")).to_contain_text("would be unknown")


def test_a_measured_accuracy_heads_the_report_with_its_interval_on_a_phone(fitted, run, unida, visit):
    truth = run.parent / "truth.csv"
    truth.write_text("path,label\n" + "".join(f"{name},{name.split('/')[0]}\n" for name in fitted.predictions_.path))
    assert unida("evaluate", run, truth)[0] == 0
    page = visit((run / "report.html").as_uri())
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.locator("#summary .figures")).to_contain_text(re.compile(r"\d+% to >?\d+%, measured on 120 images"))
    expect(page.locator(".matrix")).to_contain_text("new: phone")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("[...document.querySelectorAll('.number')].every((each) => each.getClientRects().length < 2)")
