"""The app in a browser. Rows 0 to 19 are calculators, then come cups, pens, markup, phones and rulers."""

import re
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from unida import Adapter
from unida.web.review import questions, session


def said(page, text):
    expect(page.locator(".message")).to_contain_text(text)
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def offered(page):
    """Wait for the picker, and return the name of the image on the stage."""
    expect(page.locator(".option[aria-selected=true]")).to_be_visible()
    expect(page.get_by_role("combobox", name="Class", exact=True)).to_be_focused()
    return page.locator(".stage p.grow").inner_text()


def enter(page, text=""):
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def test_next_up_by_keyboard(app, visit):
    page = visit(app.address)
    first, predicted = offered(page), app.table("predictions.csv")
    enter(page)
    said(page, f"Saved: labelled 1 image as {predicted[first]}")
    second = offered(page)
    enter(page, "CALC")
    said(page, "as calculator")
    assert app.table() == {first: predicted[first], second: "calculator"}
    page.keyboard.press("Control+z")
    said(page, "Undone")
    assert offered(page) == second and list(app.table()) == [first]
    page.keyboard.press("ArrowRight")
    expect(page.locator(".stage p.grow")).not_to_have_text(second)


def test_a_kill_loses_no_saved_label_and_claims_no_other(command, serve, run, visit):
    process, address = command
    page = visit(address)
    first = offered(page)
    enter(page, "gadget")
    said(page, "Saved")
    offered(page)
    process.kill()
    process.wait()
    enter(page)
    said(page, "The app has stopped")
    again = serve(run)
    assert again.table() == {first: "gadget"}
    expect(visit(again.address).locator(".tally")).to_contain_text("1 label")


def test_browse_select_and_label_in_two_tabs(app, visit):
    other, page = visit(app.address), visit(f"{app.address}#browse?order=name")
    expect(page.locator(".actions")).to_contain_text("120 images")
    page.keyboard.press("/")
    enter(page, "PHONE/")
    expect(page.locator(".grid .tile")).to_have_count(20)
    page.locator("#image-81").click()
    page.locator("#image-84").click(modifiers=["Shift"])
    page.keyboard.press("Shift+ArrowRight")
    page.keyboard.press("l")
    enter(page, "<b>phone")
    said(page, re.compile(r"labelled 5 images as <b>phone\. \d+ other images changed"))
    assert set(app.table()) == {f"phone/{row}.png" for row in range(81, 86)}
    other.evaluate("dispatchEvent(new Event('focus'))")
    expect(other.locator(".tally")).to_contain_text("5 labels")
    page.reload()
    expect(page.locator(".grid .yours")).to_have_count(5)
    page.keyboard.press("Control+a")
    page.keyboard.press("c")
    expect(page.locator(".grid .yours")).to_have_count(20)


def test_search_by_likeness_and_words_and_open(app, visit, fitted, monkeypatch):
    monkeypatch.setattr(questions, "_embedded", lambda *_: fitted.result_.data.target.features[45])
    page = visit(f"{app.address}#browse?words=biro")
    expect(page.locator(".cursor")).to_have_attribute("title", "pen/45.png")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".cursor")).not_to_have_attribute("title", "pen/45.png")
    chosen = page.locator(".cursor").get_attribute("title")
    page.keyboard.press("s")
    expect(page.locator(".likeness")).to_be_visible()
    expect(page.locator(".tile[style*='top: 4px'][style*='left: 4px']")).to_have_attribute("title", chosen)
    page.keyboard.press("Enter")
    expect(page.locator(".viewer img")).to_have_js_property("naturalWidth", 40)
    page.keyboard.press("ArrowRight")
    expect(page.locator(".viewer a")).to_have_text(re.compile(f"^(?!{chosen})pen/"))


def test_the_grid_reaches_the_last_of_100_000_on_a_phone(app, visit):
    page = visit(app.address)
    page.set_viewport_size({"width": 360, "height": 700})
    for screen in ("Classes", "Check", "Finish", "Next up"):
        page.get_by_role("link", name=screen, exact=True).click()
        expect(page.locator("main .card").first).to_be_visible()
        assert page.evaluate("document.querySelector('main').scrollWidth") == 360
    page.route("**/api/rows", lambda route: route.fulfill(json=list(range(100_000))))
    image = app.ask("images", rows=[0])[0]
    page.route(
        "**/api/images",
        lambda route: route.fulfill(json=[image | {"row": row} for row in route.request.post_data_json["rows"]]),
    )
    page.get_by_role("link", name="Browse").click()
    expect(page.locator("#image-0")).to_be_visible()
    page.keyboard.press("Shift+End")
    expect(page.locator("#image-99999")).to_be_in_viewport()
    expect(page.locator(".actions")).to_contain_text("100,000 of 100,000 selected")
    assert page.locator(".grid .tile").count() < 30


def test_name_a_group_then_merge_and_drop(app, visit):
    page = visit(f"{app.address}#classes")
    page.get_by_role("checkbox").first.click()
    page.get_by_role("button", name="Name", exact=True).first.click()
    expect(page.locator(".option").nth(1)).to_contain_text("cup")  # the suggested "Cup" is a class already
    enter(page)
    said(page, "labelled 7 images as gadget")
    cup = page.locator(".card", has=page.get_by_role("heading", name="cup", exact=True))
    cup.get_by_role("button", name="Rename or merge").click()
    enter(page, "Pen")
    said(page, "cup is now pen")
    page.locator(".card", has=page.get_by_role("heading", name="gadget")).get_by_role("button", name="Drop").click()
    said(page, "dropped gadget")
    assert dict(app.ask("status")["classes"])["pen"] > 30 and set(app.table().values()) == {"unknown"}
    for undone in ("dropped gadget", "cup is now pen"):
        page.get_by_role("button", name="Undo").click()
        said(page, f"Undone: {undone}")
    expect(cup).to_be_visible()


def test_check_asks_about_a_near_miss_and_finish_keeps_the_cut(app, visit, run):
    page = visit(f"{app.address}#check")
    first = offered(page)
    enter(page, "calculater")
    expect(page.locator(".question")).to_contain_text("Did you mean")
    assert app.table("checks.csv") == {}
    page.keyboard.press("ArrowDown")
    enter(page)
    said(page, "checked 1 image as calculator")
    for _ in range(40):
        image = app.ask("sample", precision=0.9)["image"]
        app.ask("check", row=image["row"], name=image["name"].split("/")[0], new=True)
    assert app.table("checks.csv")[first] == "calculator"
    page.reload()
    page.locator("select").select_option("0.8")
    expect(page.locator(".columns")).to_contain_text(re.compile(r"\d+% to >?\d+% .*41 checks.*need no person"))
    page.get_by_role("link", name="Finish").click()
    expect(page.locator(".figures")).to_contain_text("measured on 41 images")
    page.get_by_role("button", name="Save as a run").click()
    expect(page.locator("form")).to_contain_text("Saved in")
    assert Adapter.load(run.with_name("run-2")).predictions_.accepted.any()
    expect(visit((run.with_name("run-2") / "report.html").as_uri()).locator("main")).to_contain_text("measured on 41")
    with page.expect_download() as download:
        page.get_by_role("link", name="predictions.csv").click()
    assert len(download.value.path().read_text().splitlines()) == 121


def test_without_the_images_names_stand_in(fitted, run, serve, visit, monkeypatch):
    data = fitted.result_.data
    lost = replace(data, target=replace(data.target, pictures=[run / "deleted.png"] * 120))
    monkeypatch.setattr(session.Run, "read_data", lambda _: lost)
    monkeypatch.setenv("UNIDA_CACHE", str(run / "empty"))
    page = visit(serve(run).address)
    expect(page.locator(".notice")).to_contain_text("The target is no longer where it was")
    expect(page.locator(".frame span")).to_have_text(offered(page))
    page.get_by_role("link", name="Browse").click()
    expect(page.locator(".grid span.picture").first).to_contain_text(".png")


def test_boxes_show_as_their_crops_and_take_labels(tiny, folders, serve, visit, tmp_path):
    photos = sorted(folders[1].glob("*/*0.png"))
    lines = (f"{photo},{box}\n" for photo in photos for box in ("0,0,20,30", "10,5,40,30"))
    (tmp_path / "boxes.csv").write_text("path,xmin,ymin,xmax,ymax\n" + "".join(lines))
    tiny("auto").fit(folders[0], tmp_path / "boxes.csv").save(tmp_path / "boxed")
    app = serve(tmp_path / "boxed")
    page = visit(f"{app.address}#browse?order=name")
    for row, width in enumerate((20, 30) * 3):
        expect(page.locator(f"#image-{row} img")).to_have_js_property("naturalWidth", width)
    page.locator("#image-1").click()
    page.keyboard.press("l")
    enter(page, "blue")
    said(page, "labelled 1 image as blue")
    (tmp_path / "labels.csv").write_bytes(app.get("files/labels.csv"))
    taught = Adapter.load(tmp_path / "boxed").update(labels=tmp_path / "labels.csv").record_["target"]["taught"]
    assert taught == {f"{photos[0]}#xywh=10,5,30,25": "blue"}
    report = visit((tmp_path / "boxed/report.html").as_uri())
    expect(report.locator("img[alt$='#xywh=0,0,20,30']").first).to_have_js_property("naturalWidth", 20)


def test_every_screen_in_firefox(app, run):
    firefox, driver = shutil.which("firefox") or shutil.which("firefox-esr"), shutil.which("geckodriver")
    if not (firefox and driver):
        pytest.skip("There is no Firefox and geckodriver on PATH.")
    from selenium import webdriver
    from selenium.webdriver import Keys
    from selenium.webdriver.support.wait import WebDriverWait

    options = webdriver.FirefoxOptions()
    options.add_argument("--headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as tab:

        def step(keys, selector, text=""):
            tab.switch_to.active_element.send_keys(keys)
            script = "return document.querySelector(arguments[0])?.textContent.includes(arguments[1])"
            WebDriverWait(tab, 20, 0.05).until(lambda _: tab.execute_script(script, selector, text))

        for place, ready, keys, done in (
            ("next", ".option", f"gadget{Keys.ENTER}", "as gadget"),
            ("browse", ".cursor", f" {Keys.RIGHT} c", "labelled 2 images"),
            ("check", ".option", Keys.ENTER, "checked 1 image"),
        ):
            tab.get(f"{app.address}#{place}")
            step("", ready)
            step(keys, ".message", done)
        for address, text in (
            (f"{app.address}#classes", "Rename or merge"),
            (f"{app.address}#finish", "Learn from the 1 check"),
            ((run / "report.html").as_uri(), "What the target holds"),
        ):
            tab.get(address)
            step("", "main", text)
