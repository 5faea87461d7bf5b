"""The images that a page shows. Each is held once, and sections refer to it by number."""

from collections.abc import Iterable
from typing import Any

from unida.web.report_data import ReportData
from unida.web.thumbnails import thumbnails


class Album:
    def __init__(self, material: ReportData) -> None:
        self._material = material
        self._numbers: dict[tuple[str, int], int] = {}

    def target(self, rows: Iterable[int]) -> list[int]:
        return self._add("target", rows)

    def source(self, rows: Iterable[int]) -> list[int]:
        return self._add("source", rows)

    def images(self) -> list[dict[str, Any]]:
        """All that was added, in the order of the numbers."""
        pictures, source_pictures = self._material.pictures, self._material.source_pictures
        images = [self._describe(side, row) for side, row in self._numbers]
        if pictures is None or source_pictures is None:
            return images
        jpegs = thumbnails([(pictures if side == "target" else source_pictures)[row] for side, row in self._numbers])
        return [image | {"jpeg": jpeg} for image, jpeg in zip(images, jpegs, strict=True)]

    def _add(self, side: str, rows: Iterable[int]) -> list[int]:
        return [self._numbers.setdefault((side, int(row)), len(self._numbers)) for row in rows]

    def _describe(self, side: str, row: int) -> dict[str, Any]:
        if side == "source":
            return {"source": True, "label": self._material.source_labels[row]}
        predictions = self._material.predictions
        return {
            "path": predictions.path[row],
            "label": predictions.label[row],
            "closest": predictions.closest_class[row],
            "confidence": round(float(predictions.confidence[row]), 3),
            "score": float(predictions.unknown_score[row]),
            "group": predictions.group[row],
        }
