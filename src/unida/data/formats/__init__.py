"""Every format of table or annotations, by its file's extension. Each reads into a `Table`, and writes `Results`."""

import json
from collections.abc import Callable
from xml.etree import ElementTree

from unida.data.archives import File
from unida.data.formats import coco, cvat, excel, jsonl, label_studio, parquet, text, voc
from unida.data.formats.base import Table, read_bytes, read_text, understood
from unida.errors import UnidaError

REFUSED = {
    ".tar .gz .tgz .bz2 .xz .zst .7z .rar": "an archive of a kind that is not read. Unpack it, or pack it as a zip",
    ".zip": "a zip inside a zip. Unpack the outer one",
    ".mp4 .mov .avi .mkv .webm .m4v": "a video. Save its frames as images",
    ".npy .npz .pt .pth .safetensors .pkl .h5": "a file of arrays. Load it in Python, and give them to Adapter",
    ".arrow .feather .tfrecord .numbers .db .sqlite": "in a format that is not read. Export it as CSV or Parquet",
    ".raf .orf .rw2 .svg .pdf .docx": "not an image in a supported format. Convert it to JPEG or PNG",
}


def read(file: File) -> Table:
    suffix = file.suffix.lower()
    for suffixes, reason in REFUSED.items():
        if suffix in suffixes.split():
            raise UnidaError(f"{file} is {reason}.")
    return label_studio.unflattened(READERS.get(suffix, text.read)(file))


def _json(file: File) -> Table:
    with understood(file, "JSON"):
        try:
            content = json.loads(read_text(file))
        except json.JSONDecodeError as error:
            if error.msg == "Extra data":  # as `datasets` writes a .json file
                return jsonl.read(file)
            raise
    for kind in (coco, label_studio):
        if kind.recognises(content):
            return kind.read(file, content)
    if not isinstance(content, list) or not all(isinstance(each, dict) for each in content):
        raise UnidaError(f"{file} is JSON, but not COCO, a Label Studio export or a list with an object for each row.")
    if {"image_id", "category_id", "bbox"} <= content[0].keys():
        raise UnidaError(f"{file} holds COCO results, which name no files. Put them in a COCO file as its annotations.")
    return Table.of(file, content)


def read_xml(file: File, photo: str | None = None) -> Table:
    with understood(file, "XML"):
        root = ElementTree.fromstring(read_bytes(file).lstrip())
    if root.tag not in ("annotation", "annotations"):
        raise UnidaError(f"{file} is XML, but neither Pascal VOC nor CVAT: it starts with <{root.tag}>.")
    return voc.read(file, root, photo) if root.tag == "annotation" else cvat.read(file, root)


READERS: dict[str, Callable[[File], Table]] = {
    ".json": _json,
    ".xml": read_xml,
    ".parquet": parquet.read,
    **dict.fromkeys((".jsonl", ".ndjson"), jsonl.read),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), excel.read),
}
