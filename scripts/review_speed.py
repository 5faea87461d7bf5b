"""Time the review app in a browser, on generated embeddings of 100 classes with 640 x 480 JPEGs as their pictures.

python scripts/review_speed.py [--images 50000] [--labels 1000]
"""

import argparse
import csv
import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from reviewing import reviewing

from unida import Adapter
from unida.runs.fitting import finish
from unida.runs.state import State

CLASSES, KNOWN, DIMENSIONS, FILES = 100, 80, 768, 200

# Each runs in the page, and gives milliseconds from the user's act to the frame that shows its result.
WAIT = """const until = async (done) => { do await new Promise(requestAnimationFrame); while (!done()); };
    const text = (selector) => document.querySelector(selector).textContent, start = performance.now();"""
LABEL = f"""async () => {{ {WAIT}
    const before = text(".stage p.grow");
    document.querySelector(".picker input").dispatchEvent(new KeyboardEvent("keydown", {{key: "Enter"}}));
    await until(() => text(".message").startsWith("Saved") && (!window.version || window.version !== text(".tally")));
    window.version = text(".tally");
    const effect = performance.now() - start;
    await until(() => text(".stage p.grow") !== before && document.querySelector(".stage img").complete);
    return [effect, performance.now() - start];
}}"""
SCROLL = f"""async (share) => {{ {WAIT}
    const grid = document.querySelector(".grid"), old = grid.querySelector(".tile");
    grid.scrollTop = share * grid.scrollHeight;
    await until(() => !old.isConnected);
    const captions = performance.now() - start;
    await until(() => [...grid.querySelectorAll("img")].every((each) => each.complete && each.src.includes("jpeg")));
    return [captions, performance.now() - start];
}}"""


def make_run(folder, images, labels):
    random = np.random.default_rng(0)
    files = [folder / f"{number}.jpg" for number in range(FILES)]
    for file in files:
        Image.fromarray(random.integers(0, 256, (48, 64, 3), dtype=np.uint8)).resize((640, 480)).save(file)
    centres = random.standard_normal((CLASSES, DIMENSIONS), np.float32)
    kinds = np.arange(20 * KNOWN) % KNOWN, random.integers(CLASSES, size=images)
    source, target = (centres[each] + 2 * random.standard_normal((len(each), DIMENSIONS), np.float32) for each in kinds)
    given = {row: f"class {kinds[1][row]}" for row in range(labels)}
    adapter = Adapter().fit((source, [f"class {kind}" for kind in kinds[0]]), target, labels=given)
    result = adapter.result_
    domains = {"source": result.data.source, "target": result.data.target}
    pictured = {side: replace(each, pictures=(files * len(each))[: len(each)]) for side, each in domains.items()}
    adapter._state = State.of(finish(result.model, replace(result.data, **pictured), result.record, 0), False, [])
    adapter.save(folder / "run")


def measure(run, tries):
    with reviewing(run) as page:
        labels = []
        for _ in range(tries):
            page.wait_for_timeout(300)  # a person looks first
            labels.append(page.evaluate(LABEL))
        page.get_by_role("link", name="Browse").click()
        page.wait_for_selector(".grid img")
        page.wait_for_load_state("networkidle")
        pages = [page.evaluate(SCROLL, (1 + step) / (1 + tries)) for step in range(tries)]
    names = ("label's effect", "next image", "grid page's labels", "grid page's pictures")
    return dict(zip(names, [*zip(*labels, strict=True), *zip(*pages, strict=True)], strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in (("--images", 50_000), ("--labels", 1_000), ("--tries", 20)):
        parser.add_argument(option, type=int, default=default)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results/review_speed.csv")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        make_run(Path(scratch), options.images, options.labels)
        times = measure(Path(scratch, "run"), options.tries)
    options.out.parent.mkdir(exist_ok=True)
    with options.out.open("w", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(("images", "labels", "until", "milliseconds"))
        for name, each in times.items():
            writer.writerows((options.images, options.labels, name, round(value)) for value in each)
            print(f"{name}: median {statistics.median(each):.0f} ms, most {max(each):.0f} ms")
