"""Choosing the few images that stand for each class and each group of unknown images."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from unida.data.classes import UNKNOWN
from unida.web.album import Album
from unida.web.report_data import ReportData

CLASS_IMAGES = 1200  # for all classes together
STRIP = 4  # images in each of a class's three strips, where the budget allows
GROUPS = 40
TYPICAL, UNUSUAL = 8, 4  # images of a group
UNGROUPED = 60
RARE = 0.15  # of a usual class's size; a class with no more images than that seems absent


def source_counts(material: ReportData) -> Counter[str]:
    """The record counts taught target images with the source; a reader would not."""
    return Counter(material.record["source"]["counts"]) - Counter(material.record["target"]["taught"].values())


def class_galleries(material: ReportData, album: Album) -> list[dict[str, Any]]:
    """Every class, largest first. With very many, the smallest go without images."""
    predictions, counts = material.predictions, source_counts(material)
    members, examples = _rows_by(predictions.label), _rows_by(material.source_labels)
    names = sorted(predictions.classes, key=lambda name: -len(members[name]))
    usual = _usual_size([len(members[name]) for name in names])
    width, galleries = int(np.clip(CLASS_IMAGES // (3 * len(names)), 1, STRIP)), []
    for rank, name in enumerate(names):
        rows = np.array(members[name], dtype=int)
        rows = rows[np.argsort(-predictions.confidence[rows], kind="stable")]
        shown = width if rank < CLASS_IMAGES // 3 else 0
        sure = min(shown, (len(rows) + 1) // 2)
        galleries.append(
            {
                "name": name,
                "count": len(rows),
                "sourceCount": counts[name],
                "absent": counts[name] > 0 and len(rows) <= RARE * usual,
                "confidence": round(float(predictions.confidence[rows].mean()), 3) if len(rows) else None,
                "examples": album.source(examples[name][:shown]),
                "sure": album.target(rows[:sure]),
                "unsure": album.target(rows[sure:][::-1][:shown]),
            }
        )
    return galleries


def unknown_galleries(material: ReportData, album: Album) -> dict[str, Any]:
    """The largest groups, and a sample of the unknown images that are in none."""
    predictions = material.predictions
    members = _rows_by(predictions.group)
    loose = np.array([row for row in members.pop("", []) if predictions.label[row] == UNKNOWN], dtype=int)
    shown = np.random.default_rng(0).permutation(loose)[:UNGROUPED]
    largest = sorted(members, key=lambda name: -len(members[name]))[:GROUPS]
    return {
        "count": int((predictions.label == UNKNOWN).sum()),
        "groupCount": len(members),
        "groups": [_group(name, np.array(members[name]), material, album) for name in largest],
        "looseCount": len(loose),
        "loose": album.target(sorted(shown, key=lambda row: (predictions.closest_class[row], row))),
    }


def _group(name: str, rows: np.ndarray, material: ReportData, album: Album) -> dict[str, Any]:
    predictions = material.predictions
    assert predictions.embeddings is not None
    embeddings = predictions.embeddings[rows].astype(np.float32)
    rows = rows[np.argsort(-embeddings @ embeddings.mean(0), kind="stable")]
    # Spread over the inner half: the very nearest are often copies of one photo, and would teach little.
    inner = rows[: max(TYPICAL, len(rows) // 2)]
    typical = inner[np.linspace(0, len(inner) - 1, min(TYPICAL, len(inner))).astype(int)]
    return {
        "name": name,
        "count": len(rows),
        "closest": Counter(predictions.closest_class[rows]).most_common(1)[0][0],
        "typical": album.target(typical),
        "unusual": album.target(rows[len(inner) :][::-1][:UNUSUAL]),
    }


def _usual_size(sizes: list[int]) -> float:
    """The size of the median image's class, which stays put however many classes are nearly empty."""
    return float(np.median(np.repeat(sizes, sizes))) if any(sizes) else 0.0


def _rows_by(names: Iterable[str]) -> defaultdict[str, list[int]]:
    rows = defaultdict(list)
    for row, name in enumerate(names):
        rows[name].append(row)
    return rows
