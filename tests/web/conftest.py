import shutil
import warnings

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from unida import Predictions
from unida.web.page import write_report
from unida.web.report_data import ReportData

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture
def material():
    """Make the material of a run that never took place. Its last class is absent from the target."""

    def make(images=80, classes=("cup", "hat", "gone"), groups=2, pictures=None, path="{}.png", **record):
        random, names = np.random.default_rng(0), np.array(classes, dtype=object)
        scores = random.beta(0.5, 0.7, images).astype(np.float32)
        unknown, closest = scores > 0.5, np.arange(images) % (len(classes) - 1)
        group = np.sqrt(random.random(images) * groups**2).astype(int)  # the last is the largest
        centres = random.normal(size=(len(classes) + groups + 1, 16))
        examples = np.arange(max(len(classes), min(1000, 5 * len(classes)))) % len(classes)

        def embeddings(kinds):
            points = centres[kinds] + 0.2 * random.normal(size=(len(kinds), 16))
            return (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32)

        def cycled(count):
            return pictures and [pictures[row % len(pictures)] for row in range(count)]

        predictions = Predictions(
            path=np.array([path.format(row) for row in range(images)], dtype=object),
            label=np.where(unknown, "unknown", names[closest]),
            closest_class=names[closest],
            confidence=np.maximum(scores, 1 - scores),
            unknown_score=scores,
            group=np.where(unknown & (groups > 0), (group + 1).astype(str), "").astype(object),
            classes=classes,
            embeddings=embeddings(np.where(unknown, len(classes) + group, closest)),
        )
        record = {"findings": {}, "warnings": [], "curves": {}} | record
        record |= {"method": "made-up", "settings": {}, "seed": 0, "seconds": 1, "versions": {}}
        record["source"] = {"places": ["/private/shop"], "skipped": {}, "counts": dict.fromkeys(classes, 5)}
        record["target"] = {"places": ["/private/street"], "skipped": {}, "taught": {}}
        source = (names[examples].tolist(), cycled(len(examples)), embeddings(examples))
        return ReportData(predictions, cycled(images), *source, 0.5, record)

    return make


@pytest.fixture
def written(tmp_path):
    def write(material):
        write_report(material, tmp_path / "report.html")
        return tmp_path / "report.html"

    return write


@pytest.fixture(scope="module")
def browser():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not found:
        reason = "The report's browser tests are skipped: there is no Chromium on PATH."
        warnings.warn(reason, stacklevel=1)  # pytest prints this unasked, but not a skip's reason
        pytest.skip(reason)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=QUIET)


@pytest.fixture
def visit(browser):
    """Open a report. The test fails if the page then logs an error or asks for anything outside itself."""
    context, problems = browser.new_context(offline=True), []
    page = context.new_page()
    page.on("pageerror", problems.append)
    page.on("console", lambda message: message.type in ("error", "warning") and problems.append(message.text))
    page.on("request", lambda request: request.url.endswith("report.html") or problems.append(request.url))

    def open_report(file):
        page.goto(file.as_uri())
        return page

    yield open_report
    context.close()
    assert [each for each in problems if not str(each).startswith(("data:", "blob:"))] == []
