"""The app without a browser. Rows 0 to 19 are calculators, then come cups, pens, markup, phones and rulers."""

import io
import shutil
from dataclasses import replace
from pathlib import Path
from urllib.error import HTTPError

import pytest
from PIL import Image
from toys import shifted_embeddings

from unida import Adapter
from unida.data.pictures import Box
from unida.web.review.pictures import missing_pictures, pictures
from unida.web.review.server import listen


def refusal(call, *arguments, **details):
    with pytest.raises(HTTPError) as raised:
        call(*arguments, **details)
    return raised.value.code, raised.value.read().decode()


def test_only_the_apps_own_page_is_answered(app):
    root, key = app.address.rstrip("/").rsplit("/", 1)
    assert root.startswith("http://127.0.0.1:")
    for path in ("/", f"/{key[:-1]}/", "/%C3%A9/files/labels.csv", f"/x/files/labels.csv?{key}"):
        assert refusal(type(app)(root).get, path)[0] == 403
    for headers in ({"Origin": "http://127.0.0.1:1"}, {"Host": "other.test"}, {"Sec-Fetch-Site": "same-site"}):
        assert refusal(app.get, "api/status", b"{}", **headers)[0] == 403
    assert app.get("api/status", b"{}", Host="localhost:9", Origin="http://localhost:9")  # as through SSH


def test_only_the_runs_images_are_served(app):
    assert Image.open(io.BytesIO(app.get("pictures/target/0/full"))).size == (40, 30)
    for path in ("pictures/target/120/full", "pictures/run/0/full", "files/run.json", "files/..%2Frun.json"):
        assert refusal(app.get, path)[0] in (400, 404)


def test_bad_requests_change_nothing(app):
    for details in (
        {"rows": [120], "name": "cup"},
        {"rows": [-1], "name": "cup"},
        {"rows": [0], "name": " ", "new": True},
    ):
        assert refusal(app.ask, "label", **details)[0] == 400
    assert refusal(app.ask, "drop", name="nothing")[0] == refusal(app.ask, "undo", version=0)[0] == 400
    assert refusal(app.ask, "save", name="../elsewhere")[0] == refusal(app.ask, "save", name="run")[0] == 400
    assert refusal(app.get, "api/label", b"[1")[0] == 400
    assert app.ask("status")["undo"] is None


def test_names_are_matched_as_the_command_matches_them(app):
    for row, name in enumerate(("007", "12", "1-2")):
        app.ask("label", rows=[row], name=name, new=True)
    for row, name in enumerate(("7", " PEN ", "Unknown"), 3):
        app.ask("label", rows=[row], name=name, new=True)
    assert list(app.table().values()) == ["007", "12", "1-2", "007", "pen", "unknown"]
    assert "Did you mean 'calculator'" in refusal(app.ask, "check", row=80, name="calculater")[1]


def test_checks_follow_their_class_and_teach_nothing(app):
    before = app.table("predictions.csv")
    for row, name in ((0, "calculator"), (20, "pen"), (80, "phone")):
        status = app.ask("check", row=row, name=name, new=True)["status"]
    assert status["measured"]["value"] == pytest.approx(2 / 3) and app.table("predictions.csv") == before
    assert app.ask("rename", old="cup", name="pen")["status"]["measured"]["value"] == 1
    assert app.ask("label", rows=[0], name="calculator")["status"]["measured"]["images"] == 2


def test_the_last_classes_cannot_be_dropped(app, serve, run):
    for name in ("gone", "lost", "cup", "pen"):
        app.ask("drop", name=name)
    assert "at least 2 classes" in refusal(app.ask, "drop", name="calculator")[1]
    assert len(serve(run).ask("status")["classes"]) == 2


def test_labels_outlast_an_overwrite_and_reach_another_process(app, serve, run, fitted):
    app.ask("label", rows=[80, 81], name="phone", new=True)
    fitted.save(run, overwrite=True)
    other = serve(run)
    assert other.table() == {"phone/80.png": "phone", "phone/81.png": "phone"}
    seen = other.ask("status")["version"]
    app.ask("label", rows=[0], name="cup")
    assert "Another tab" in refusal(other.ask, "undo", version=seen)[1]
    assert len(other.table()) == 3


def test_a_saved_run_answers_as_the_app_did(app, run):
    app.ask("label", rows=[80, 81, 82], name="phone", new=True)
    app.ask("rename", old="cup", name="mug", new=True)
    app.ask("drop", name="gone")
    saved = Adapter.load(app.ask("save", name=app.ask("free_name"))["path"]).predictions_
    assert dict(zip(saved.path, saved.label, strict=True)) == app.table("predictions.csv")
    (run.parent / "labels.csv").write_bytes(app.get("files/labels.csv"))
    assert Adapter.load(run).update(labels=run.parent / "labels.csv").predictions_.label[80] == "phone"


def test_everything_can_be_labelled(app):
    app.ask("confirm", rows=list(range(120)), version=0)
    assert app.ask("suggest", skipped=[]) == [] and app.ask("sample", precision=0.9)["image"] is None


def test_a_box_is_shown_as_its_crop_and_missing_files_are_named(fitted, tmp_path):
    data = fitted.result_.data
    held = [Box(data.target.pictures[0], (5, 5, 25, 15)), tmp_path / "deleted.png", *data.target.pictures[2:]]
    changed = replace(data, target=replace(data.target, pictures=held))
    lost, box, beyond = pictures(changed, "target", [1, 0, 120], "full")
    assert Image.open(io.BytesIO(box)).size == (20, 10) and lost is beyond is None
    assert "deleted.png" in missing_pictures(changed) and missing_pictures(data) is None


def test_runs_that_cannot_be_reviewed_get_an_answer(unida, run, tmp_path):
    source, (target, _) = shifted_embeddings()
    Adapter("source-only", settings={"steps": 2}).fit(source, target).save(tmp_path / "paper")
    old = shutil.copytree(Path(__file__).parents[1] / "format1/embeddings/auto", tmp_path / "old")
    with listen(0) as taken:
        for arguments, cause in (
            ([tmp_path / "paper"], "made by source-only"),
            ([old], "has format 1"),
            ([tmp_path], "not a finished run"),
            ([run, "--port", taken.getsockname()[1]], "Choose another with --port"),
        ):
            status, _, error = unida("review", *arguments, "--no-browser")
            assert status == 1 and cause in error
