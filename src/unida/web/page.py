"""Writing report.html: the template with its styles, scripts and data inside it."""

import base64
import hashlib
import json
import re
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from unida.files import write_bytes
from unida.web.contents import contents
from unida.web.report_data import ReportData

STYLES = ("page", "pictures", "charts")
# They share one scope, so each comes after those it uses.
SCRIPTS = (
    *("basics", "edits", "editor", "gallery", "charts"),
    *("summary", "scores", "groups", "classes", "spot", "map", "threshold", "details", "labels", "start"),
)

_EVALUATION = re.compile(rb'(?<=<script id="evaluation" type="application/json">)[^<]*')


def write_report(material: ReportData, file: Path) -> None:
    script = "\n".join(_asset(f"scripts/{name}.js") for name in SCRIPTS)
    page = Template(_asset("page.html")).substitute(
        style="\n".join(_asset(f"styles/{name}.css") for name in STYLES),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=_inert(contents(material)),
    )
    write_bytes(file, _encoded(page))


def add_evaluation(file: Path, evaluation: Mapping[str, Any]) -> bool:
    """Put scores in a report, in place of earlier ones. False if there is no report to put them in."""
    page = file.read_bytes() if file.is_file() else b""
    if slot := _EVALUATION.search(page):
        write_bytes(file, page[: slot.start()] + _encoded(_inert(evaluation)) + page[slot.end() :])
    return slot is not None


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _inert(content: Mapping[str, Any]) -> str:
    """JSON without a `<`, so that no name can end its script element."""
    return json.dumps(content, ensure_ascii=False, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c")


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")  # a file name that is not Unicode is spelt as in predictions.csv
