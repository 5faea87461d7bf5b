import json
import re
from dataclasses import replace

import pytest
from PIL import Image
from playwright.sync_api import expect

from unida import Predictions, evaluate
from unida.data.tables import read_table
from unida.evaluation.recording import record_evaluation
from unida.runs.folder import Run

GREY = [Image.new("RGB", (8, 8), "grey")]


def download(page, name, folder):
    with page.expect_download() as started:
        page.get_by_role("main").get_by_role("button", name=f"Download {name}").click()
    started.value.save_as(folder / name)
    return {row.cells["path"]: row.cells["label"] for row in read_table(folder / name)}


def answer(page, label):
    page.get_by_label("What is it?").fill(label)
    page.keyboard.press("Enter")


def correct(page, tile, label):
    tile.click()
    answer(page, label)
    return tile.get_attribute("title")


def test_name_a_group_correct_an_image_and_adapt_again(visit, written, tiny, tiny_options, unida, folders, tmp_path):
    fitted = tiny("source-only").fit(*folders)._material
    # A backbone of random weights finds no groups, so the test says what it found.
    predictions = fitted.predictions
    for row, path in enumerate(predictions.path):
        colour = path.split("/")[0]
        predictions.label[row], predictions.group[row] = ("unknown", "1") if colour == "yellow" else ("red", "")
    page = visit(written(fitted))
    page.get_by_label("Name of group 1").fill("lemon")
    mistake = correct(page, page.locator("#classes button[title^=green]").first, "Green")
    page.reload()
    expect(page.get_by_label("Name of group 1")).to_have_value("lemon")
    lemons = {f"yellow/yellow{number}.png": "lemon" for number in range(6)}
    assert download(page, "labels.csv", tmp_path) == lemons | {mistake: "green"}

    run, options = tmp_path / "run", [*tiny_options, "--method", "source-only", "--set", "steps=20"]
    assert unida("adapt", *folders, "--out", run, "--labels", tmp_path / "labels.csv", *options)[0] == 0
    again = Predictions.from_csv(run / "predictions.csv")
    assert set(again.path[again.label == "lemon"]) >= set(lemons)
    page = visit(run / "report.html")
    expect(page.locator("#classes h3", has_text="lemon")).to_be_visible()
    expect(page.locator("#details").get_by_role("img", name="classification loss")).to_be_visible()
    assert download(page, "labels.csv", tmp_path) == lemons | {mistake: "green"}  # the next round keeps this one's


def test_a_groups_name_spares_unseen_and_corrected_images(visit, written, material, tmp_path):
    page = visit(written(material(200, groups=1, pictures=GREY)))
    typical = page.locator("#groups .gallery").first.get_by_role("button")
    odd = correct(page, typical.nth(0), "cup")
    page.get_by_label("Name of group 1").fill("sock")
    typical.nth(1).click()
    page.get_by_role("button", name="Remove my label").click()
    socks = {typical.nth(number).get_attribute("title"): "sock" for number in range(2, 8)}
    assert download(page, "labels.csv", tmp_path) == socks | {odd: "cup"}
    expect(visit(written(material(100))).get_by_label("Name of group 1")).to_have_value("")  # another run


def test_the_spot_check_agrees_with_evaluate(visit, written, material, tmp_path):
    made = material(pictures=GREY)
    page = visit(written(made))
    correct(page, page.locator("#classes button.tile").first, "hat")
    for number in range(4):
        page.get_by_role("button", name="Right").nth(number).click()
    page.get_by_role("button", name="Next").click()
    page.get_by_role("button", name="Wrong").first.click()
    answer(page, "gone")
    assert len(download(page, "spot-check.csv", tmp_path)) == 5
    assert len(download(page, "labels.csv", tmp_path)) == 1
    result = evaluate(made.predictions, tmp_path / "spot-check.csv")
    low, high = result.intervals["accuracy"]
    assert result.metrics["accuracy"] == 0.8
    expect(page.locator("#spot").get_by_role("status")).to_contain_text(f"between {low:.0%} and {high:.0%}")


def test_evaluate_adds_scores_to_the_page(visit, tiny, unida, folders, tmp_path):
    tiny("source-only").fit(*folders).save(tmp_path)
    expect(visit(tmp_path / "report.html").locator("#scores")).to_have_count(0)
    assert unida("evaluate", tmp_path, folders[1])[0] == 0
    scores, saved = visit(tmp_path / "report.html").locator("#scores"), (tmp_path / "metrics.json").read_text()
    expect(scores).to_contain_text(f"{json.loads(saved)['metrics']['auroc']:.1%}")
    expect(scores.get_by_role("img", name="ROC curve").locator("polyline")).to_have_count(1)
    assert sum(int(cell or 0) for cell in scores.locator(".matrix tbody td").all_inner_texts()) == 18


def test_the_slider_counts_what_its_option_would_reject(visit, written, material):
    made = material(500)
    section = visit(written(made)).locator("#threshold")
    for strictness in ("0", "0.07", "0.83", "1"):
        section.get_by_role("slider").fill(strictness)
        rejected = (made.predictions.unknown_score > 1 - float(strictness)).sum()
        expect(section.get_by_role("status")).to_contain_text(re.compile(f"^{rejected} images"))
        expect(section).to_contain_text(f"--strictness {strictness} --overwrite")


def test_names_stay_text_in_the_page_and_in_the_file(visit, written, material, tmp_path):
    markup = '</script><!--<marquee>"$script",é'
    made = material(30, (markup, "__proto__", "gone"), pictures=GREY, path="={}" + markup, warnings=[markup])
    file = written(made)
    record_evaluation(Run(tmp_path), evaluate(made.predictions, made.predictions.closest_class), markup)
    page = visit(file)
    expect(page.locator("#classes h3", has_text=markup)).to_have_text(markup)
    path = correct(page, page.locator("#classes button.tile").first, "@" + markup)
    expect(page.locator("marquee")).to_have_count(0)
    assert path in made.predictions.path and download(page, "labels.csv", tmp_path) == {path: "@" + markup}
    assert (tmp_path / "labels.csv").read_text(encoding="utf-8").splitlines()[1].startswith("\"'=")


def test_a_keyboard_reaches_galleries_and_the_map(visit, written, material, tmp_path):
    made = material(pictures=GREY)
    page = visit(written(replace(made, source_labels=[])))  # so that the arrow key finds a target image
    page.get_by_label("Name of group 2").focus()
    for key in ("Tab", "ArrowRight", "Enter", *"sock", "Enter"):
        page.keyboard.press(key)
    second = page.locator("#groups button.tile").nth(1)
    expect(second).to_be_focused()
    assert download(page, "labels.csv", tmp_path) == {second.get_attribute("title"): "sock"}
    page.get_by_role("application").press("ArrowLeft")
    path = page.locator(".tip img").get_attribute("alt")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text(path)


def test_pointing_at_the_map_shows_the_image(visit, written, material):
    page = visit(written(material(pictures=GREY)))
    page.locator("#map circle.mark").last.hover(force=True)
    expect(page.locator(".tip img")).to_be_visible()


@pytest.mark.parametrize("options", [{"pictures": GREY}, {"groups": 0}, {"images": 1}])
def test_every_kind_of_run_fits_a_phone(options, visit, written, material, tmp_path):
    made = material(classes=("w" * 90, "hat", "gone"), **options)
    file = written(made)
    record_evaluation(Run(tmp_path), evaluate(made.predictions, made.predictions.label), "truth")
    page = visit(file)
    page.set_viewport_size({"width": 360, "height": 700})
    page.reload()
    expect(page.locator("#details table").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert not re.search("NaN|undefined|null|false", page.inner_text("main"))
