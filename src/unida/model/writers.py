"""Writing predictions in the format that a file's extension tells."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from unida.data.classes import UNKNOWN
from unida.data.formats import coco, jsonl, label_studio, parquet, text
from unida.data.formats.base import Results
from unida.data.tables import with_box_columns
from unida.errors import UnidaError
from unida.files import replacing

if TYPE_CHECKING:
    from unida.model.predictions import Predictions

WRITERS: dict[str, tuple[str, Callable[[Path, Results], None]]] = {  # the first of an extension is its default
    "csv": (".csv", text.write),
    "jsonl": (".jsonl", jsonl.write),
    "parquet": (".parquet", parquet.write),
    "label-studio": (".json", label_studio.write),
    "coco": (".json", coco.write),
}


def check_format(file: str | Path, format: str | None = None) -> str:
    """The format that the file will have. Call it before the work that a refusal would waste."""
    fitting = [name for name, (suffix, _) in WRITERS.items() if suffix == Path(file).suffix.lower()]
    if format is not None and format not in WRITERS:
        raise UnidaError(f"There is no format {format!r}. Choose from: {', '.join(WRITERS)}.")
    if format is not None and format not in fitting:
        raise UnidaError(f"{file} is not named as a file in the format {format} is. End it in {WRITERS[format][0]}.")
    if not fitting:
        raise UnidaError(f"The name {file} tells no format. End it in .csv, .jsonl, .parquet or .json.")
    if fitting == ["parquet"]:
        parquet.library()
    return format or fitting[0]


def written_files(file: str | Path, format: str | None = None) -> list[Path]:
    """Label Studio's tasks have their labelling configuration beside them."""
    tasks = format != "csv" and check_format(file, format) == "label-studio"
    return [Path(file), Path(file).with_suffix(".xml")] if tasks else [Path(file)]


def write_predictions(
    predictions: "Predictions", file: str | Path, format: str | None = None, top: int = 0
) -> list[Path]:
    """Returns the files written. The format "csv" takes a file of any name."""
    _, write = WRITERS["csv" if format == "csv" else check_format(file, format)]
    columns = {name: _values(each) for name, each in with_box_columns(predictions.columns(top)).items()}
    if write is parquet.write and len(set(map(type, columns["label"]))) > 1:  # integer classes, and unknown
        columns["label"] = list(map(str, columns["label"]))
    classes = list(dict.fromkeys(map(str, [*predictions.classes, UNKNOWN, *columns["label"]])))
    pictures = predictions.pictures
    results = Results(columns, classes, [None] * len(predictions) if pictures is None else list(pictures))
    files = written_files(file, format)
    for each, writer in zip(files, (write, label_studio.write_configuration), strict=False):
        with replacing(each) as draft:
            writer(draft, results)
    return files


def _values(column: Any) -> list[Any]:
    """As Python's own types, with None for NaN."""
    if not isinstance(column, np.ndarray):
        return list(column)
    if column.dtype.kind != "f":
        return column.tolist()
    return [None if each != each else each for each in column.astype(float).round(6).tolist()]
