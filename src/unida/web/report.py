"""report.html: one file to mail. Its counts cover every image; its pictures are a bounded sample."""

import base64
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from unida.data.classes import UNKNOWN
from unida.files import write_bytes
from unida.model.domain import Domain
from unida.runs.result import Result
from unida.web.overview import Json, Overview, measured
from unida.web.page import inert, page
from unida.web.thumbnails import thumbnails

CLASS_IMAGES = 400  # for all classes together
GROUPS, UNGROUPED, SUSPECTS = 12, 24, 24
STEPS = 100  # of the strictness slider
SKIPPED = 20  # unreadable files named, for each domain


def write_report(result: Result, file: Path) -> None:
    data, content = result.data, contents(result)
    domains, shown = {"source": data.source, "target": data.target}, dict.fromkeys(_images_in(content))
    keys = [(side, row) for side, row in shown if domains[side].pictures is not None]
    jpegs = thumbnails([(domains[side], row) for side, row in keys])
    content["thumbnails"] = {
        f"{side}/{row}": base64.b64encode(jpeg).decode() for (side, row), jpeg in zip(keys, jpegs, strict=True) if jpeg
    }
    if not all(jpegs) or not keys:
        content["notice"] = "Where there is no picture to show, a name stands in for it."
    write_bytes(file, page("report", content))


def add_evaluation(file: Path, evaluation: Mapping[str, Any]) -> bool:
    """Put scores in a report, in place of earlier ones. False if there is no report to put them in."""
    return _amend(file, "evaluation", lambda _: evaluation)


def add_acceptance(result: Result, file: Path) -> None:
    """Put a new cut in a report, which keeps its pictures and scores."""
    _amend(file, "data", lambda content: content | _acceptance(result.record))


def contents(result: Result) -> Json:
    data, predictions, record = result.data, result.predictions, result.record
    overview = Overview(data, predictions, record)
    shuffled = np.random.default_rng(0).permutation(len(predictions))
    ungrouped = shuffled[((predictions.label == UNKNOWN) & (predictions.group == ""))[shuffled]][:UNGROUPED]
    return {
        **overview.summary(),
        **overview.doubtful_source(SUSPECTS),
        **{key: record[key] for key in ("method", "settings", "seed", "seconds", "versions", "warnings", "curves")},
        "alarm": record.get("first_line"),
        "expected": record.get("expected_accuracy"),
        "unknownShare": record.get("unknown_share"),
        **_acceptance(record),
        "findings": {name: value for name, value in record["findings"].items() if math.isfinite(value)},
        "reviewable": result.model.anchors is not None,
        "source": _domain(data.source),
        "target": _domain(data.target),
        "classes": overview.classes(CLASS_IMAGES),
        "groups": overview.groups(GROUPS),
        "ungrouped": overview.images(sorted(ungrouped, key=lambda row: predictions.closest_class[row])),
        "threshold": {"strictness": result.model.strictness, **_threshold(overview, shuffled)},
    }


def _amend(file: Path, name: str, change: Callable[[Any], Any]) -> bool:
    text = file.read_bytes() if file.is_file() else b""
    if slot := re.search(f'(?<=<script id="{name}" type="application/json">)[^<]*'.encode(), text):
        write_bytes(file, text[: slot.start()] + inert(change(json.loads(slot[0]))).encode() + text[slot.end() :])
    return slot is not None


def _acceptance(record: Mapping[str, Any]) -> Json:
    found = record.get("acceptance") or {}
    accepted = None if found.get("cut") is None else found
    return {"measured": measured(found.get("right", 0), found.get("checks", 0)), "accepted": accepted}


def _domain(domain: Domain) -> Json:
    return {
        "folders": [PurePath(place).name for place in domain.places],
        "count": len(domain.names),
        "skippedCount": len(domain.skipped),
        "skipped": list(domain.skipped.items())[:SKIPPED],
    }


def _threshold(overview: Overview, shuffled: np.ndarray) -> Json:
    scores = overview.predictions.unknown_score
    # One image from each band of scores, so that the slider has some to show wherever it stands.
    rows = shuffled[np.unique((scores[shuffled] * 40).astype(int), return_index=True)[1]]
    examples = zip(overview.images(rows), scores[rows].tolist(), strict=True)
    return {
        "rejected": [int((scores > 1 - step / STEPS).sum()) for step in range(STEPS + 1)],
        "examples": [image | {"score": score} for image, score in examples],
    }


def _images_in(content: Any) -> Iterator[tuple[str, int]]:
    if isinstance(content, dict) and "side" in content:
        yield content["side"], content["row"]
    elif isinstance(content, dict | list):
        for each in content.values() if isinstance(content, dict) else content:
            yield from _images_in(each)
