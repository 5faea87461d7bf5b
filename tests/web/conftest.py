"""A small run whose embeddings are made up, so that no backbone is needed and every true class is known."""

import json
import shutil
import subprocess
import sys
import threading
import urllib.request
import warnings
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from unida import Adapter
from unida.runs.fitting import finish
from unida.runs.state import State
from unida.web.review.server import listen, make_server
from unida.web.review.session import Session

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
MARKUP = "<img src=x onerror=alert(1)>"
SOURCE = ("calculator", "cup", "pen", MARKUP, "gone", "lost")
TARGET = ("calculator", "cup", "pen", MARKUP, "phone", "ruler")

expect.set_options(timeout=20_000)  # for a busy machine


@pytest.fixture(scope="session")
def fitted(tmp_path_factory):
    """An adapter whose target has 20 images of each class, named "class/number.png"."""
    folder, random = tmp_path_factory.mktemp("pictures"), np.random.default_rng(0)
    directions = 7 * np.linalg.qr(random.normal(size=(48, 48)))[0]  # at right angles, so that any rule gets them right
    centres = dict(zip(dict.fromkeys(SOURCE + TARGET), directions, strict=False))
    labels = [np.repeat(SOURCE, 8).tolist(), np.repeat(TARGET, 20).tolist()]
    source, target = (np.array([centres[name] + 0.3 * random.normal(size=48) for name in each]) for each in labels)
    for name, centre in centres.items():
        Image.new("RGB", (40, 30), tuple((128 + 60 * centre[:3]).astype(int))).save(folder / f"{name[1:3]}.png")

    def pictured(domain, labels):
        names = [f"{name}/{row}.png" for row, name in enumerate(labels)]
        pictures = [folder / f"{name[1:3]}.png" for name in labels]
        return replace(domain, names=names, pictures=pictures, places=["/private/street"])

    adapter = Adapter().fit((source, labels[0]), target)
    data = adapter.result_.data
    data = replace(data, source=pictured(data.source, labels[0]), target=pictured(data.target, labels[1]))
    adapter._state = State.of(finish(adapter.result_.model, data, adapter.record_, 0), False, [])
    adapter.record_["group_names"] = {group: ["gadget", "Cup"] for group in adapter.predictions_.group if group}
    return adapter


@pytest.fixture
def run(fitted, tmp_path):
    fitted.save(tmp_path / "run")
    return tmp_path / "run"


class App:
    def __init__(self, address):
        self.address = address

    def get(self, path="", body=None, **headers):
        request = urllib.request.Request(self.address + path, body, headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return response.read()

    def ask(self, question, /, **details):
        return json.loads(self.get(f"api/{question}", json.dumps(details).encode()))

    def table(self, name="labels.csv"):
        return dict(line.split(",")[:2] for line in self.get(f"files/{name}").decode("utf-8-sig").splitlines()[1:])


@pytest.fixture
def serve():
    """Serve a run from a thread."""
    started = []

    def start(folder):
        listener = listen(0)
        server, address = make_server(Session(folder), listener)
        started.append((server, thread := threading.Thread(target=server.run, args=[[listener]])))
        thread.start()
        return App(address)

    yield start
    for server, thread in started:
        server.should_exit = server.force_exit = True
        thread.join()


@pytest.fixture
def app(serve, run):
    return serve(run)


@pytest.fixture
def command(run):
    """`unida review` in a process of its own, and its address."""
    arguments = [sys.executable, "-m", "unida", "review", run, "--no-browser"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        yield process, process.stdout.readline().split()[1]
        process.kill()


@pytest.fixture(scope="module")
def browser():
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not found:
        reason = "The browser tests are skipped: there is no Chromium on PATH."
        warnings.warn(reason, stacklevel=1)  # pytest prints this unasked, but not a skip's reason
        pytest.skip(reason)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=QUIET)


@pytest.fixture
def visit(browser):
    """Open a tab. The test fails if a page throws, breaks its policy, or asks for anything outside itself."""
    context, problems = browser.new_context(), []

    def open_tab(address):
        page, own = context.new_page(), (address.partition("#")[0], "data:")
        page.on("pageerror", lambda error: "has stopped" in error.message or problems.append(error))
        page.on("console", lambda message: "Content Security" in message.text and problems.append(message.text))
        page.on("request", lambda request: request.url.startswith(own) or problems.append(request.url))
        page.goto(address)
        return page

    yield open_tab
    context.close()
    assert problems == []
