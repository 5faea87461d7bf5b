"""Pascal VOC: an XML file for each photo."""

from pathlib import PurePosixPath
from xml.etree.ElementTree import Element

from unida.data.formats.base import Table, box_record, understood
from unida.data.pictures import BOX_COLUMNS


def read(file: object, root: Element, photo: str | None = None) -> Table:
    """`photo` is the image that is named as the file is, which outranks the name inside: renaming leaves that stale."""
    with understood(file, "Pascal VOC"):
        path = photo or root.findtext("filename") or PurePosixPath(str(file)).stem
        size = root.findtext("size/width"), root.findtext("size/height")
        records = []
        for each in root.iterfind("object"):
            box = {side.tag: side.text for side in each.iterfind("bndbox/*")}
            xmin, ymin, xmax, ymax = (float(box[name] or "") for name in BOX_COLUMNS)
            corners = max(xmin - 1, 0), max(ymin - 1, 0), xmax, ymax  # it counts pixels from 1, and includes the last
            records.append(box_record(path, each.findtext("name"), corners, size))
        return Table.of(file, records)
