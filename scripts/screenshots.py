"""Take the docs' pictures of the review app and the report, from the run that `unida demo` makes.

python scripts/screenshots.py RUN
"""

import shutil
import sys
import tempfile
from pathlib import Path

from reviewing import reviewing

IMAGES = Path(__file__).parents[1] / "docs/images"

with tempfile.TemporaryDirectory() as scratch:
    run = shutil.copytree(sys.argv[1], Path(scratch, "run"))  # the demo's own run gains no label
    with reviewing(run, 1100, 760) as page:
        page.keyboard.type(Path(page.inner_text(".stage p.grow")).parent.name)  # the demo's folders are the truth
        page.keyboard.press("Enter")
        page.get_by_text("Saved:").wait_for()
        page.wait_for_timeout(2000)
        page.screenshot(path=IMAGES / "review.png")
        page.goto((run / "report.html").as_uri())
        page.screenshot(path=IMAGES / "report.png")
