"""Label Studio: its JSON, JSON-MIN and CSV exports in; tasks with predictions, and their configuration, out."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

from unida.data.boxes import upright_size
from unida.data.formats.base import Record, Results, Table, around, box_record, understood, write_json
from unida.data.headers import PATHS, called, names_image
from unida.data.pictures import BOX_COLUMNS, Box
from unida.errors import UnidaError

BOOKKEEPING = ("id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement", "state")


def recognises(content: Any) -> bool:
    return isinstance(content, list) and all(
        isinstance(each, dict) and isinstance(each.get("data"), dict) for each in content[:1]
    )


def read(file: object, tasks: Any) -> Table:
    """A column for each control. Predictions give boxes, and never labels."""
    with understood(file, "Label Studio JSON"):
        records: list[Record] = []
        for task in tasks:
            data = task["data"]
            key = called(data, PATHS) or next((key for key in data if names_image(data[key])), None)
            if key is None:
                raise UnidaError(f"{file} has a task without an image: its data are {', '.join(data)}.")
            done = [each for each in task.get("annotations") or () if not each.get("was_cancelled")]
            done.sort(key=lambda each: (bool(each.get("ground_truth")), each.get("updated_at") or ""))
            guesses = [each for each in task.get("predictions") or () if isinstance(each, dict)]
            record, boxes = {"path": data[key]}, []
            for result in (done or guesses or [{"result": []}])[-1]["result"]:
                value = result.get("value", {})
                if "rectanglelabels" in value:
                    boxes.append(_box(data[key], result | value) | ({} if done else {"label": None}))
                elif done and ("choices" in value or "taxonomy" in value):
                    record[str(result["from_name"])] = value.get("choices") or [
                        "/".join(way) for way in value["taxonomy"]
                    ]
            records += boxes or [record]
        return Table.of(file, _boxes_if_any(records))


def unflattened(table: Table) -> Table:
    """The CSV and JSON-MIN exports have a row for each annotation, and JSON in the cells that need it."""
    if not {"id", "annotation_id", "annotator"} <= table.columns.keys():
        return table
    with understood(table.origin, "as a Label Studio export"):
        rows = sorted(table.records(), key=lambda row: row.get("updated_at") or "")
        latest = dict.fromkeys(table.columns["id"], rows[0]) | {row["id"]: row for row in rows} if rows else {}
        return Table.of(table.origin, _boxes_if_any([each for row in latest.values() for each in _records(row)]))


def write(file: Path, results: Results) -> None:
    tasks: dict[str, Record] = {}
    sizes: dict[str, tuple[int, int]] = {}
    for number, (record, picture) in enumerate(zip(results.records(), results.pictures, strict=True)):
        path, photo = record["path"], picture.photo if isinstance(picture, Box) else picture
        if not isinstance(photo, Path):
            raise UnidaError(f"Label Studio shows image files, and {path} is not one. Predict on a folder of them.")
        data = {
            "image": f"/data/local-files/?d={quote(photo.absolute().as_posix().lstrip('/'), errors='replace')}",
            "path": path,
        }
        task = tasks.setdefault(path, {"data": data, "predictions": [{"model_version": "unida", "result": []}]})
        scores = {"score": record["confidence"], "meta": {"text": [f"unknown_score {record['unknown_score']}"]}}
        result = {"id": f"unida{number}", "to_name": "image", **scores}
        if record.get("xmin") is None:
            result |= {"from_name": "label", "type": "choices", "value": {"choices": [str(record["label"])]}}
        else:
            sizes[path] = width, height = sizes.get(path) or upright_size(photo, path)
            xmin, ymin, xmax, ymax = (100 * record[n] / s for n, s in zip(BOX_COLUMNS, 2 * sizes[path], strict=True))
            value = {"x": xmin, "y": ymin, "width": xmax - xmin, "height": ymax - ymin, "rotation": 0}
            result |= {"from_name": "box", "type": "rectanglelabels", "original_width": width}
            result |= {"original_height": height, "value": value | {"rectanglelabels": [str(record["label"])]}}
        prediction = task["predictions"][0]
        prediction["result"].append(result)
        prediction["score"] = min(prediction.get("score", 1), record["confidence"] or 0)  # the least sure come first
    write_json(file, list(tasks.values()))


def write_configuration(file: Path, results: Results) -> None:
    view = ElementTree.Element("View")
    view.append(ElementTree.Comment(" Made by unida, for tasks with a score and an unknown_score "))
    ElementTree.SubElement(view, "Image", name="image", value="$image")
    boxed = {xmin is not None for xmin in results.columns.get("xmin", [None])}
    for box in sorted(boxed):
        tag, option, name = ("RectangleLabels", "Label", "box") if box else ("Choices", "Choice", "label")
        control = ElementTree.SubElement(view, tag, name=name, toName="image")
        for each in results.classes:
            ElementTree.SubElement(control, option, value=each)
    ElementTree.indent(view)
    ElementTree.ElementTree(view).write(file, encoding="utf-8")


def _records(row: Record) -> Iterator[Record]:
    record, regions = {}, []
    for name, cell in row.items():
        value = json.loads(cell) if isinstance(cell, str) and cell.startswith(('[{"', '{"')) else cell
        if isinstance(value, list) and value and isinstance(value[0], dict):
            regions += [each for each in value if "rectanglelabels" in each]
        elif name not in BOOKKEEPING:
            record[name] = value.get("choices") if isinstance(value, dict) else value
    path = record.get(called(record, PATHS) or "")
    yield from [_box(str(path), region) for region in regions] or [record]


def _box(path: str, region: Record) -> Record:
    """It is in percent, and turns about its first corner."""
    size = region.get("original_width", 1), region.get("original_height", 1)
    x, y, width, height = (region[n] * s / 100 for n, s in zip(("x", "y", "width", "height"), 2 * size, strict=True))
    turn = complex(math.cos(angle := math.radians(region.get("rotation") or 0)), math.sin(angle))
    points = [complex(x, y) + turn * complex(across, down) for across in (0, width) for down in (0, height)]
    corners = around([point.real for point in points], [point.imag for point in points])
    return box_record(path, region["rectanglelabels"], corners, size)


def _boxes_if_any(records: list[Record]) -> list[Record]:
    """Among photos with boxes, one with neither a box nor a label shows nothing."""
    if not any("xmin" in record for record in records):
        return records
    return [record for record in records if "xmin" in record or record.get("label")]
