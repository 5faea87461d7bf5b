"""The columns of a table that hold boxes."""

import logging
import math
import re
from typing import Any

from unida.data.boxes import FRACTIONS
from unida.data.classes import as_text, is_missing
from unida.data.formats.base import Table
from unida.data.headers import bare, called
from unida.errors import UnidaError

log = logging.getLogger(__name__)

SPELLINGS = {
    "xmin": ("xmin", "x1", "left", "minx", "xtl", "x"),
    "ymin": ("ymin", "y1", "top", "miny", "ytl", "y"),
    "xmax": ("xmax", "x2", "right", "maxx", "xbr"),
    "ymax": ("ymax", "y2", "bottom", "maxy", "ybr"),
    "x": ("xcenter", "xcentre", "centerx", "centrex", "cx", "xc"),
    "y": ("ycenter", "ycentre", "centery", "centrey", "cy", "yc"),
    "width": ("w", "width"),
    "height": ("h", "height"),
}
FORMS = (("xmin", "ymin", "xmax", "ymax"), ("x", "y", "width", "height"), ("xmin", "ymin", "width", "height"))
PACKED = ("bbox", "box", "boundingbox", "boxes", "bboxes", "objects")
ADVICE = "Give a row for each box, with the columns xmin, ymin, xmax and ymax"


def read_boxes(table: Table) -> tuple[list[Any], set[str]]:
    """Each row's corners with the size of photo that they are for, or None; and the columns that they took."""
    ordered = sorted(table.columns, key=lambda name: "box" in name.lower())  # bbox_width outranks the photo's width
    short = {re.sub(r"^(boundingbox|b?box|bb)", "", bare(name)): name for name in ordered}
    found = {role: short[name] for role, spellings in SPELLINGS.items() if (name := called(short, spellings))}
    if not (form := next((form for form in FORMS if set(form) <= found.keys()), None)):
        if len(found.keys() & set(FORMS[0])) == 3:
            raise UnidaError(f"{table.origin} has only part of a box: {', '.join(found.values())}. {ADVICE}.")
        return _packed(table)
    names = [found[role] for role in form]
    if bare(names[0]) == "x":
        log.info("%s: x and y are read as a box's top left corner. Call a centre x_center, y_center.", table.origin)
    size = [name for side in ("width", "height") if (name := called(table.columns, (f"image{side}", f"img{side}")))]
    rows = zip(*(table.columns[name] for name in (*names, *size)), strict=True)
    return _boxes(table, list(rows), form), {*found.values(), *size}


def _packed(table: Table) -> tuple[list[Any], set[str]]:
    """A box in one cell."""
    if not (name := called(table.columns, PACKED)):
        return [], set()
    rows = [re.findall(r"-?\d[\d.]*(?:e-?\d+)?", str(cell)) or [""] * 4 for cell in table.columns[name]]
    if bare(name) != "bbox" or any(len(row) != 4 for row in rows):
        if all(len(row) < 4 or not row[0] for row in rows):  # a storage box's number, say
            return [], set()
        raise UnidaError(f"{table.origin} has boxes in its column {name}, in an order that it does not tell. {ADVICE}.")
    log.info("%s: %s is read as COCO has it: x, y, width, height.", table.origin, name)
    return _boxes(table, rows, FORMS[2]), {name}


def _boxes(table: Table, rows: list[Any], form: tuple[str, ...]) -> list[Any]:
    _check_points(table, rows)
    boxes: list[Any] = []
    for row, cells in enumerate(rows):
        a, b, c, d, *size = map(_number, cells)
        if not math.isfinite(a + b + c + d):
            if not all(map(is_missing, cells[:4])):
                raise UnidaError(
                    f"{table.where(row)}: the box {', '.join(map(as_text, cells[:4]))} is not four plain numbers."
                )
            boxes.append(None)
            continue
        a, b = (a - c / 2, b - d / 2) if form[0] == "x" else (a, b)
        c, d = (a + c, b + d) if form[2] == "width" else (c, d)
        known = len(size) == 2 and all(0 < each < math.inf for each in size)
        boxes.append(((a, b, c, d), tuple(size) if known else ()))
    if all(max(box[0]) < 1.5 for box in boxes if box):
        return [box and (box[0], FRACTIONS) for box in boxes]
    return boxes


def _check_points(table: Table, rows: list[Any]) -> None:
    """1.200 may be twelve hundred, unless another number shows that the point is a decimal one."""
    pointed = [(row, cell) for row, cells in enumerate(rows) for cell in cells if isinstance(cell, str) and "." in cell]
    if pointed and all(re.fullmatch(r"[1-9]\.\d{3}", cell) for _, cell in pointed):
        row, cell = pointed[0]
        raise UnidaError(f"{table.where(row)}: {cell} may be in thousands. Save the numbers without separators.")


def _number(cell: Any) -> float:
    if isinstance(cell, str) and "," in cell and not re.fullmatch(r"[1-9],\d{3}", cell):  # which may be thousands
        cell = cell.replace(",", ".")
    try:
        return float(cell)
    except (TypeError, ValueError):
        return math.nan
