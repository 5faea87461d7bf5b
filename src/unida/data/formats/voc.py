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
            # As written: the first VOC files counted pixels from 1, and most tools since count from 0.
            records.append(box_record(path, each.findtext("name"), (box[name] for name in BOX_COLUMNS), size))
        return Table.of(file, records)
