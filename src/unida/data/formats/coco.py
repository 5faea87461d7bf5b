"""COCO: images, and annotations that point at them and at categories."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from unida.data.boxes import upright_size
from unida.data.formats.base import Record, Results, Table, box_record, understood, write_json
from unida.data.pictures import BOX_COLUMNS, Box
from unida.errors import UnidaError


def recognises(content: Any) -> bool:
    return isinstance(content, dict) and "images" in content and ("annotations" in content or "categories" in content)


def read(file: object, content: Any) -> Table:
    with understood(file, "COCO"):
        images = {image["id"]: image for image in content["images"]}
        names = {category["id"]: category["name"] for category in content.get("categories", ())}
        boxes, tags = [], defaultdict(list)
        for each in content.get("annotations", ()):
            if each["image_id"] not in images:
                raise UnidaError(f"{file} annotates the image {each['image_id']}, which is not among its images.")
            image, label = images[each["image_id"]], names.get(each.get("category_id"), each.get("category_id"))
            if not each.get("bbox"):
                tags[image["id"]].append(label)
            elif not each.get("iscrowd"):
                x, y, width, height = map(float, each["bbox"])
                size = image.get("width"), image.get("height")
                record = box_record(image["file_name"], label, (x, y, x + width, y + height), size)
                boxes.append(record | {"coco": (image, each)})
        whole = ({"path": image["file_name"], "label": tags[key]} for key, image in images.items())
        return Table.of(file, boxes or whole)


def write(file: Path, results: Results) -> None:
    """Boxes that came from one COCO file keep their ids, outlines and the rest. A whole image is one box."""
    records = list(results.records())
    pairs: list[Any] = [picture.coco if isinstance(picture, Box) else None for picture in results.pictures]
    if not all(pairs) or len({annotation.get("id") for _, annotation in pairs}) < len(pairs):
        pairs = _described(records, results)
    categories = {name: number for number, name in enumerate(results.classes, 1)}
    annotations = []
    for record, (_, annotation) in zip(records, pairs, strict=True):
        rest = {name: value for name, value in record.items() if name not in ("path", "label", *BOX_COLUMNS)}
        answer = {"category_id": categories[str(record["label"])], "score": rest.pop("confidence")}
        annotations.append(annotation | answer | {"attributes": (annotation.get("attributes") or {}) | rest})
    content = {
        "info": {"description": "Labelled by unida"},
        "images": list({image["id"]: image for image, _ in pairs}.values()),
        "categories": [{"id": number, "name": name} for name, number in categories.items()],
        "annotations": annotations,
    }
    write_json(file, content)


def _described(records: list[Record], results: Results) -> list[tuple[Record, Record]]:
    images: dict[str, Record] = {}
    pairs = []
    for number, (record, picture) in enumerate(zip(records, results.pictures, strict=True), 1):
        if (path := record["path"]) not in images:
            width, height = upright_size(picture, path)
            images[path] = {"id": len(images) + 1, "file_name": path, "width": width, "height": height}
        image = images[path]
        whole = record.get("xmin") is None
        xmin, ymin, xmax, ymax = (0, 0, image["width"], image["height"]) if whole else [record[n] for n in BOX_COLUMNS]
        box = {"bbox": [xmin, ymin, xmax - xmin, ymax - ymin], "area": (xmax - xmin) * (ymax - ymin), "iscrowd": 0}
        pairs.append((image, {"id": number, "image_id": image["id"], **box}))
    return pairs
