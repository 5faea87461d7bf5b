"""A model's answers for some images, as one table."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from unida.data.classes import UNKNOWN
from unida.data.names import composed
from unida.data.tables import Row, read_table, with_box_columns
from unida.errors import UnidaError
from unida.guard import check_output, seal
from unida.model.notebook import predictions_html
from unida.model.writers import write_predictions, written_files

COLUMNS = ("path", "label", "closest_class", "confidence", "unknown_score", "group")
FLAGS = ("accepted", "labelled")  # columns that are there only where they say something


@dataclass(frozen=True, eq=False)
class Predictions:
    """One entry for each readable image, in the order given. The first six fields are the CSV's columns."""

    path: np.ndarray
    label: np.ndarray
    closest_class: np.ndarray
    confidence: np.ndarray
    unknown_score: np.ndarray
    group: np.ndarray  # text; empty where there is none
    classes: Sequence[str] = ()  # the source's, where they are known
    embeddings: np.ndarray | None = None  # adapted, of unit length
    probabilities: np.ndarray | None = None  # images x (classes, then unknown)
    accepted: np.ndarray | None = None  # whether each needs no person; None without a cut
    labelled: np.ndarray | None = None  # whether the user labelled each, so that evaluation leaves it out
    skipped: dict[str, str] = field(default_factory=dict)  # unreadable images, with the reason
    drift: float | None = None  # the share of these images that are unlike the run's target
    pictures: np.ndarray | None = None  # where each image is
    places: Sequence[str] = ()  # the folders and lists that they were read from

    def __len__(self) -> int:
        return len(self.path)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        """The labels, so that scikit-learn's metrics take predictions as they are. Among integers, unknown is -1."""
        if self.classes and isinstance(self.classes[0], int):
            return np.where(self.label == UNKNOWN, -1, self.label).astype(dtype or int)
        return np.array(self.label, dtype=dtype or str)

    def __getitem__(self, rows: np.ndarray | slice | int) -> Self:
        rows = np.array([rows]) if isinstance(rows, int | np.integer) else rows
        arrays: dict[str, Any] = {name: each[rows] for name, each in vars(self).items() if isinstance(each, np.ndarray)}
        return replace(self, **arrays)

    def typed(self, kind: type) -> Self:
        """With the class names as `int`, or as `str`."""
        names = {UNKNOWN: UNKNOWN} | {name: kind(name) for name in self.classes}
        convert = np.vectorize(lambda name: names.get(name, name), otypes=[object])
        classes = tuple(map(kind, self.classes))
        return replace(self, label=convert(self.label), closest_class=convert(self.closest_class), classes=classes)

    def columns(self, top: int = 0) -> dict[str, np.ndarray]:
        """The table, with each image's `top` likeliest classes and their probabilities."""
        columns = {name: getattr(self, name) for name in (*COLUMNS, *FLAGS) if getattr(self, name) is not None}
        if top <= 0:
            return columns
        if self.probabilities is None:
            raise UnidaError("These predictions were read from a file without probabilities. Call predict for them.")
        order = np.argsort(-self.probabilities[:, :-1], axis=1, kind="stable")[:, :top]
        for rank, chosen in enumerate(order.T, 1):
            columns[f"class_{rank}"] = np.array(self.classes, dtype=object)[chosen]
            columns[f"probability_{rank}"] = self.probabilities[np.arange(len(self)), chosen]
        return columns

    def to_pandas(self, top: int = 0) -> Any:
        import pandas  # the caller's own; unida does not depend on it

        return pandas.DataFrame(with_box_columns(self.columns(top)))

    def to_csv(self, file: str | Path, top: int = 0) -> None:
        self.to_file(file, "csv", top)

    def to_file(self, file: str | Path, format: str | None = None, top: int = 0) -> None:
        """In the format of the extension. A .json file is for "label-studio", unless `format` is "coco"."""
        for each in written_files(file, format):
            check_output(each, reads=self.places)
        for each in write_predictions(self, file, format, top):
            seal(each)

    def _repr_html_(self) -> str:
        return predictions_html(self)

    @classmethod
    def from_csv(cls, file: str | Path) -> Self:
        """Read ours or another program's. Only `path` and `label` are needed; absent numbers become NaN."""
        rows = read_table(Path(file))
        if not rows:
            raise UnidaError(f"{file} holds no predictions.")
        if unlabelled := [row.line for row in rows if not row.cells.get("label")]:
            raise UnidaError(f"{file}, line {unlabelled[0]}: there is no label. Each prediction needs one.")

        def text(column: str) -> np.ndarray:
            return np.array([row.cells.get(column, "") for row in rows], dtype=object)

        def labels(column: str) -> np.ndarray:
            names = (UNKNOWN if name.lower() == UNKNOWN else composed(name) for name in text(column))
            return np.array(list(names), dtype=object)

        def numbers(column: str) -> np.ndarray:
            return np.array([_number(file, row, column) for row in rows])

        def flags(column: str) -> Any:
            return np.array([cell.lower() in ("true", "1") for cell in text(column)])

        return cls(
            text("path"),
            labels("label"),
            labels("closest_class"),
            numbers("confidence"),
            numbers("unknown_score"),
            text("group"),
            **{name: flags(name) for name in FLAGS if name in rows[0].cells},
        )


def _number(file: str | Path, row: Row, column: str) -> float:
    cell = row.cells.get(column) or "nan"
    try:
        return float(cell.replace(",", "."))  # a score has no thousands, so a comma is a decimal one
    except ValueError:
        raise UnidaError(f"{file}, line {row.line}: {column} is {cell!r}. Make it a number.") from None
