"""The data of a page. Counts cover every image; what is shown one by one is a bounded sample."""

import hashlib
import math
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import numpy as np

from unida.web.album import Album
from unida.web.galleries import class_galleries, source_counts, unknown_galleries
from unida.web.projection import project
from unida.web.report_data import ReportData

SPOT_CHECK = 50
MAP_TARGET, MAP_SOURCE = 450, 200
SCORE_BINS = 100  # also the slider's steps
TAUGHT = 5_000  # earlier labels that the page carries into its next download
SKIPPED = 20  # unreadable files named, for each domain


def contents(material: ReportData) -> dict[str, Any]:
    predictions, record, album = material.predictions, material.record, Album(material)
    # Drawn without a look at the results, so that the spot check's estimate is unbiased.
    shuffled, taught = np.random.default_rng(0).permutation(len(predictions)), record["target"]["taught"]
    untaught = [row for row in shuffled.tolist() if predictions.path[row] not in taught]
    return {
        "id": _identity(material),
        "source": _domain(record["source"], source_counts(material).total()),
        "target": _domain(record["target"], len(predictions)),
        "pictures": material.pictures is not None,
        "taught": list(taught.items()) if len(taught) <= TAUGHT else [],
        "taughtCount": len(taught),
        "unsure": int((predictions.confidence < 0.5).sum()),
        "findings": {name: value for name, value in record["findings"].items() if math.isfinite(value)},
        **{key: record[key] for key in ("method", "settings", "seed", "seconds", "versions", "warnings", "curves")},
        "classes": class_galleries(material, album),
        "unknown": unknown_galleries(material, album),
        "spot": album.target(untaught[:SPOT_CHECK]),
        "map": _map(material, shuffled[:MAP_TARGET], album),
        "threshold": _threshold(material, shuffled, album),
        "images": album.images(),  # last, once every section has chosen its own
    }


def _identity(material: ReportData) -> str:
    """Names the run in the browser's storage, so that edits never show in another run's report."""
    predictions = material.predictions
    text = "\n".join([*predictions.path, *predictions.label]).encode(errors="replace")
    return hashlib.sha256(text + predictions.unknown_score.tobytes()).hexdigest()[:16]


def _domain(record: Mapping[str, Any], count: int) -> dict[str, Any]:
    return {
        "names": [PurePath(place).name for place in record["places"]],  # a mailed page need not tell where
        "count": count,
        "skippedCount": len(record["skipped"]),
        "skipped": list(record["skipped"].items())[:SKIPPED],
    }


def _map(material: ReportData, target: np.ndarray, album: Album) -> list[tuple[int, float, float]]:
    assert material.predictions.embeddings is not None
    source = np.random.default_rng(0).permutation(len(material.source_labels))[:MAP_SOURCE]
    places = project(np.concatenate([material.source_embeddings[source], material.predictions.embeddings[target]]))
    numbers = album.source(source) + album.target(target)
    return [(number, round(x, 4), round(y, 4)) for number, (x, y) in zip(numbers, places.tolist(), strict=True)]


def _threshold(material: ReportData, shuffled: np.ndarray, album: Album) -> dict[str, Any]:
    scores = material.predictions.unknown_score
    # One image from each band of scores, so that the slider has some to show wherever it stands.
    _, firsts = np.unique((scores[shuffled] * SCORE_BINS).astype(int), return_index=True)
    album.target(shuffled[firsts])
    return {
        "strictness": material.strictness,
        "rejected": [int((scores > 1 - step / SCORE_BINS).sum()) for step in range(SCORE_BINS + 1)],
    }
