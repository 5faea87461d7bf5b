"""A page is one file: the template with its styles, scripts and data inside it."""

import base64
import hashlib
import json
from collections.abc import Mapping
from importlib.resources import files
from string import Template
from typing import Any

# The scripts share one scope, so each comes after those it uses.
SCRIPTS = {
    "report": ("charts", "scores", "strictness", "details", "report"),
    "review": ("api", "picker", "labelling", "grid", "browse", "classes", "finish", "start"),
}


def page(kind: str, data: Mapping[str, Any]) -> bytes:
    names = ["shared/basics", "shared/cards", *(f"{kind}/{name}" for name in SCRIPTS[kind])]
    script = "\n".join(_asset(f"{name}.js") for name in names)
    text = Template(_asset("page.html")).substitute(
        style=_asset("shared/page.css") + _asset(f"{kind}/{kind}.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        origin="'self'" if kind == "review" else "data:",  # all that the page may ask for
        data=inert(data),
    )
    return text.encode()


def inert(content: Any) -> str:
    """JSON without a `<`, so that no name can end its script element."""
    return json.dumps(content, allow_nan=False, separators=(",", ":")).replace("<", "\\u003c")


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")
