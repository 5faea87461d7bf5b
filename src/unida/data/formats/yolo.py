"""YOLO: a text file of boxes for each photo, beside it or under `labels` where the photo is under `images`."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from unida.data.archives import File
from unida.data.formats.base import Record, Table, around, box_record, read_bytes, read_text, understood
from unida.errors import UnidaError

NAME_FILES = ("data.yaml", "dataset.yaml", "data.yml", "classes.txt", "labels/classes.txt", "obj.names")

_LINE = re.compile(r"\d+(\.0*)?(\s+-?[\d.]+(e-?\d+)?){4,}")


def label_files(images: Sequence[str], others: Collection[str]) -> dict[str, str]:
    """By photo."""
    found = {}
    for image in images:
        beside = f"{image.rpartition('.')[0]}.txt"
        under = re.sub(r"^(.*/|)images/", r"\1labels/", beside)
        if name := under if under in others else beside in others and beside:
            found[image] = name
    return found


def recognises(folder: File, files: dict[str, str]) -> bool:
    """The text files may be something else, such as captions."""
    texts = (read_bytes(folder / name).decode("ascii", "ignore").replace("\0", "").strip() for name in files.values())
    return bool(_LINE.fullmatch(next((each.splitlines()[0].strip() for each in texts if each), "")))


def read(folder: File, files: dict[str, str]) -> Table:
    settings = _settings(folder, folder / next(iter(files.values())))
    records = [
        _record(photo, line, f"{folder / files[photo]}, line {number}", settings)
        for photo in files
        for number, line in enumerate(map(str.strip, read_text(folder / files[photo]).splitlines()), 1)
        if line
    ]
    return Table.of(folder, records)


def _record(photo: str, line: str, where: str, settings: dict[str, Any]) -> Record:
    with understood(where, "YOLO"):
        if not _LINE.fullmatch(line):
            raise UnidaError(f"{where}: not a YOLO box, which is a class number and four fractions.")
        number, *values = map(float, line.split())
    if len(values) < 6 or "kpt_shape" in settings:  # a confidence or key points may follow
        x, y, width, height = values[:4]
        corners = around((x - width / 2, x + width / 2), (y - height / 2, y + height / 2))
    else:  # an outline
        corners = around(values[:-1:2], values[1::2])
    if max(corners) > 2:
        raise UnidaError(f"{where}: the box is in pixels. YOLO's are fractions of the photo's size.")
    names = settings.get("names")
    if names and str(int(number)) not in names:
        raise UnidaError(f"{where}: there is no class {int(number)} among the {len(names):,} in {settings['file']}.")
    return box_record(photo, names[str(int(number))] if names else int(number), corners, (1, 1))


def _settings(folder: File, labels: File) -> dict[str, Any]:
    """From the nearest file that names the classes; a split's is in the folder above."""
    import yaml

    folders = labels.parent, folder, folder.absolute().parent
    for file in (each / name for each in folders for name in NAME_FILES):
        if file.is_file():
            with understood(file, "YOLO settings"):
                text = read_text(file)
                yml = file.suffix.startswith(".y")  # all as text, or a class "no" would be False
                settings = yaml.load(text, yaml.BaseLoader) if yml else {"names": text.strip().splitlines()}
                names = (
                    settings["names"].items() if isinstance(settings["names"], dict) else enumerate(settings["names"])
                )
                return settings | {"file": file, "names": {str(number): name.strip() for number, name in names}}
    return {}
