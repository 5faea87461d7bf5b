"""CVAT for images 1.1: an XML file with each image's tags or boxes."""

from xml.etree.ElementTree import Element

from unida.data.formats.base import Table, box_record, understood
from unida.errors import UnidaError


def read(file: object, root: Element) -> Table:
    if root.find("track") is not None:
        raise UnidaError(f"{file} holds tracks in a video. Export the task as CVAT for images.")
    with understood(file, "CVAT"):
        tagged, boxes = [], []
        for image in root.iterfind("image"):
            path, size = image.attrib["name"], (image.get("width"), image.get("height"))
            tagged.append({"path": path, "label": [tag.attrib["label"] for tag in image.iterfind("tag")]})
            for box in image.iterfind("box"):
                corners = (box.attrib[name] for name in ("xtl", "ytl", "xbr", "ybr"))
                boxes.append(box_record(path, box.attrib["label"], corners, size))
        return Table.of(file, boxes or tagged)
