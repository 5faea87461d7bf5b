"""`unida review` in a process of its own, open in headless Chromium."""

import shutil
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def reviewing(run, width=1280, height=800):
    command = [sys.executable, "-m", "unida", "review", run, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as app, sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
            page = browser.new_page(viewport={"width": width, "height": height})
            page.set_default_timeout(300_000)
            page.goto(app.stdout.readline().split()[1])
            page.wait_for_selector(".option")
            yield page
        finally:
            app.terminate()
