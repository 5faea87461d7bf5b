"""What both pages say of a run: its figures, and the few images that stand for each class and group."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np

from unida.data.classes import UNKNOWN
from unida.evaluation.intervals import wilson
from unida.model.predictions import Predictions
from unida.runs.data import RunData

Json = dict[str, Any]

STRIP = 4  # images in a row of a class's card
TYPICAL = 8  # images that stand for a group
RARE = 0.15  # of a usual class's size; a class with no more images than that seems absent


class Overview:
    def __init__(self, data: RunData, predictions: Predictions, record: Mapping[str, Any]) -> None:
        self.data, self.predictions, self.record = data, predictions, record
        self.sizes = Counter(predictions.label.tolist())
        self.group_sizes = Counter(filter(None, predictions.group.tolist()))

    def images(self, rows: Iterable[int]) -> list[Json]:
        predictions, target = self.predictions, self.data.target
        return [
            {
                "side": "target",
                "row": int(row),
                "name": target.names[row],
                "label": predictions.label[row],
                "closest": predictions.closest_class[row],
                "confidence": round(float(predictions.confidence[row]), 3),
                "yours": target.digests[row] in self.data.labels,
            }
            for row in rows
        ]

    def source_images(self, rows: Iterable[int]) -> list[Json]:
        source = self.data.source
        return [{"side": "source", "row": row, "name": source.names[row], "label": source.labels[row]} for row in rows]

    def examples(self, name: str, count: int) -> list[Json]:
        """A class's source images, and where those are few the user's."""
        rows = self._source_rows[name]
        spread = self.source_images(rows[:: max(1, len(rows) // max(1, count))][:count])
        return spread + self.images(self._labelled_rows[name][: count - len(spread)])

    def summary(self) -> Json:
        places = self.data.target.places
        return {
            "title": PurePath(places[0]).name if places else "run",  # a mailed page need not tell where
            "images": len(self.predictions),
            "unknown": self.sizes[UNKNOWN],
            "groupCount": len(self.group_sizes),
            "labelled": int(self.data.labelled.sum()),
        }

    def classes(self, most_images: int) -> list[Json]:
        """Every class, largest first. With very many, each has fewer images and the smallest have none."""
        members, confidence = _rows_by(self.predictions.label), self.predictions.confidence
        names = sorted(self.predictions.classes, key=lambda name: -self.sizes[name])
        usual = _usual_size([self.sizes[name] for name in names])
        width, cards = int(np.clip(most_images // (3 * max(1, len(names))), 1, STRIP)), []
        for rank, name in enumerate(names):
            everyone = np.array(members[name], dtype=int)
            rows = everyone[~self.data.labelled[everyone]]
            rows = rows[np.argsort(-confidence[rows], kind="stable")]
            shown = width if rank < most_images // 3 else 0
            sure = min(shown, (len(rows) + 1) // 2)
            cards.append(
                {
                    "name": name,
                    "count": len(everyone),
                    "sourceCount": len(self._source_rows[name]),
                    "absent": not self._labelled_rows[name] and len(rows) <= RARE * usual,
                    "confidence": round(float(confidence[everyone].mean()), 3) if len(everyone) else None,
                    "examples": self.examples(name, shown),
                    "sure": self.images(rows[:sure]),
                    "unsure": self.images(rows[sure:][::-1][:shown]),
                }
            )
        return cards

    def groups(self, most: int | None = None) -> list[Json]:
        """The groups of unknown images, largest first."""
        members = _rows_by(self.predictions.group)
        return [self._group(name, np.array(members[name])) for name, _ in self.group_sizes.most_common(most)]

    def doubtful_source(self, most: int) -> Json:
        suspects, duplicates = self.record.get("suspects") or [], self.record.get("duplicates") or []
        source = self.data.source
        rows = {name: row for row, name in enumerate(source.names)}  # a dropped class takes its rows along
        suspects = [
            self.source_images([rows[each["path"]]])[0] | {"resembles": resembles}
            for each in suspects
            if each["path"] in rows
            and (resembles := self.data.former.get(each["looks_like"], each["looks_like"]))
            not in (source.labels[rows[each["path"]]], UNKNOWN)
        ]
        copies = [kept for names in duplicates if len(kept := [rows[name] for name in names if name in rows]) > 1]
        return {
            "suspects": suspects[:most],
            "suspectCount": len(suspects),
            "duplicates": [self.source_images(each[:STRIP]) for each in copies[: most // 2]],
            "duplicateCount": len(copies),
        }

    @cached_property
    def _source_rows(self) -> defaultdict[str, list[int]]:
        return _rows_by(self.data.source.labels)

    @cached_property
    def _labelled_rows(self) -> defaultdict[str, list[int]]:
        rows = defaultdict(list)
        for row in np.flatnonzero(self.data.labelled).tolist():
            rows[self.predictions.label[row]].append(row)
        return rows

    def _group(self, name: str, rows: np.ndarray) -> Json:
        features = self.data.target.features[rows]
        features = features / np.linalg.norm(features, axis=1, keepdims=True).clip(1e-12)
        rows = rows[np.argsort(-(features @ features.mean(0)), kind="stable")]
        # Spread over the inner half: the very nearest are often copies of one photo, and would teach little.
        inner = rows[: max(TYPICAL, len(rows) // 2)]
        return {
            "name": name,
            "count": len(rows),
            "closest": Counter(self.predictions.closest_class[rows]).most_common(1)[0][0],
            "names": (self.record.get("group_names") or {}).get(name, []),
            "typical": self.images(inner[np.linspace(0, len(inner) - 1, min(TYPICAL, len(inner))).astype(int)]),
            "unusual": self.images(rows[len(inner) :][::-1][:STRIP]),
        }


def measured(right: int, images: int) -> Json | None:
    """The accuracy of a random sample, with its interval."""
    if not images:
        return None
    low, high = wilson(right, images)
    return {"value": right / images, "low": low, "high": high, "images": images}


def _usual_size(sizes: list[int]) -> float:
    """The size of the median image's class, which stays put however many classes are nearly empty."""
    return float(np.median(np.repeat(sizes, sizes))) if any(sizes) else 0.0


def _rows_by(names: Iterable[str]) -> defaultdict[str, list[int]]:
    rows = defaultdict(list)
    for row, name in enumerate(names):
        rows[name].append(row)
    return rows
