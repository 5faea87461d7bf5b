"""Each box is the image that a ready-made crop of it is."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from unida import UnidaError
from unida.data import images
from unida.data.boxes import overlap
from unida.data.images import Unreadable, digest
from unida.data.inputs import read_target
from unida.data.listing import list_truth
from unida.data.pictures import Box, picture_at, reference
from unida.data.user_labels import read_user_labels
from unida.data.views import Framing

FRAMING = Framing("whole", 16)
Turn = Image.Transpose


def fractions(a, b, c, d):
    return (a + c) / 160, (b + d) / 80, (c - a) / 80, (d - b) / 40


def write_coco(file, boxes, size=(80, 40)):
    photos = list(dict.fromkeys(name for name, _, _ in boxes))
    content = {
        "images": [{"id": n, "file_name": each, "width": size[0], "height": size[1]} for n, each in enumerate(photos)],
        "categories": [{"id": 5, "name": "mug"}, {"id": 9, "name": "pen"}],
        "annotations": [
            {"image_id": photos.index(name), "category_id": 5 if label == "mug" else 9, "bbox": [a, b, c - a, d - b]}
            for name, label, (a, b, c, d) in boxes
        ],
    }
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(content))


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("xmin,ymin,xmax,ymax", lambda *corners: corners),
        ("width,height,X1,Y1,X2,Y2", lambda *corners: (80, 40, *corners)),
        ("bbox_x,bbox_y,bbox_width,bbox_height,width,height", lambda a, b, c, d: (a, b, c - a, d - b, 80, 40)),
        ("x_center,y_center,w,h", fractions),
        ("bbox", lambda a, b, c, d: [f'"[{a}, {b}, {c - a}.0, {d - b}]"']),
    ],
)
def test_tables_with_box_columns(header, cells, shelf, seen):
    rows = [",".join(map(str, [name, label, *cells(*corners)])) for name, label, corners in shelf.boxes]
    (file := shelf.folder / "boxes.csv").write_text("\n".join([f"file,class,{header}", rows[0], rows[2], rows[1]]))
    assert seen(file) == shelf.seen
    assert read_target(file, shelf.folder / "images").names == shelf.names  # photo by photo


def test_coco(shelf, seen, tmp_path):
    write_coco(file := shelf.folder / "annotations/instances_default.json", shelf.boxes)
    zipped = shutil.make_archive(tmp_path / "a", "zip", shelf.folder)
    assert seen(file) == seen(shelf.folder) == seen(zipped) == shelf.seen


def test_voc(shelf, seen):
    for photo in ("a b", "c"):
        objects = "".join(
            f"<object><name>{label}</name><bndbox><xmin>{a}</xmin><ymin>{b}</ymin><xmax>{c}</xmax><ymax>{d}</ymax>"
            "</bndbox></object>"
            for name, label, (a, b, c, d) in shelf.boxes
            if name == f"{photo}.png"
        )
        text = f"<annotation><filename>old.jpg</filename><size><width>0</width></size>{objects}</annotation>"
        (shelf.folder / f"images/{photo}.xml").write_text(text)
    assert seen(shelf.folder) == shelf.seen


@pytest.mark.parametrize(
    "numbers",
    [fractions, lambda *c: (*fractions(*c), 0.9), lambda a, b, c, d: (a / 80, b / 40, c / 80, b / 40, a / 80, d / 40)],
)
def test_yolo_boxes_detections_and_outlines(numbers, shelf, seen):
    (shelf.folder / "labels").mkdir()
    for name, label, corners in shelf.boxes:
        with (shelf.folder / "labels" / name).with_suffix(".txt").open("a") as file:
            print(int(label == "pen"), *numbers(*corners), file=file)
    (shelf.folder / "data.yaml").write_text("names:\n  0: mug\n  1: pen\n")
    assert seen(shelf.folder) == seen(shelf.folder / "data.yaml") == shelf.seen
    assert read_target(shelf.folder / "images").names == ["a b.png", "c.png"]
    (shelf.folder / "data.yaml").write_text("names: [mug]")
    with pytest.raises(UnidaError, match="line 2: there is no class 1"):
        seen(shelf.folder)


def test_captions_are_not_boxes(plain, seen):
    (plain.folder / "mug/1.txt").write_text("2 mugs in a café", encoding="cp1252")
    assert seen(plain.folder) == plain.seen


@pytest.mark.parametrize(
    ("orientation", "turn"), [(5, Turn.TRANSPOSE), (6, Turn.ROTATE_90), (7, Turn.TRANSVERSE), (8, Turn.ROTATE_270)]
)
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_boxes_drawn_upright_on_the_stored_pixels_or_at_another_size(orientation, turn, suffix, shelf, seen):
    photo, exif = Image.open(shelf.folder / "images/c.png"), Image.Exif()
    exif[0x0112] = orientation
    photo.transpose(turn).save(shelf.folder / f"a.{suffix}", exif=exif)
    mask = Image.new("1", photo.size)
    mask.paste(1, corners := (8, 4, 40, 20))
    for box, size in ((corners, (80, 40)), (mask.transpose(turn).getbbox(), (40, 80)), ((16, 8, 80, 40), (160, 80))):
        write_coco(shelf.folder / "a.json", [(f"a.{suffix}", "mug", box)], size)
        assert seen(shelf.folder / "a.json") == [("mug", photo.crop(corners).tobytes())]


def test_a_photo_is_decoded_once_and_a_box_does_not_depend_on_its_company(shelf, monkeypatch):
    photo, opened = shelf.folder / "a.jpg", []
    Image.open(shelf.folder / "images/c.png").resize((800, 400)).save(photo)
    boxes = [
        Box(photo, corners) for corners in ((0, 0, 400, 400), (5, 5, 20, 20), (700, 300, 900, 500), (800, 0, 810, 9))
    ]
    alone = [FRAMING.load(box) for box in boxes[:3]]
    monkeypatch.setattr(images, "shown", lambda image, shown=images.shown: opened.append(image) or shown(image))
    *together, outside, gone = FRAMING.load_all([*boxes, Box(shelf.folder / "gone.jpg", (0, 0, 9, 9))])
    assert np.array_equal(together, alone)
    assert len(opened) == 1
    assert isinstance(outside, Unreadable)
    assert (str(outside), str(gone)) == ("the box covers nothing of the 800 x 400 photo", "No such file or directory")


def test_many_pictures_come_in_order():
    pictures = [Image.new("L", (2, 2), shade) for shade in range(200)]
    assert [pixels[0, 0, 0] for pixels in FRAMING.load_all(pictures)] == list(range(200))


def test_a_boxs_digest_follows_its_photo_and_its_place(shelf):
    box = Box(photo := shelf.folder / "images/c.png", (0, 0, 9, 9))
    before = digest(box)
    assert digest(picture_at(json.loads(json.dumps(reference(box))))) == before != digest(Box(photo, (0, 0, 9, 8)))
    Image.new("L", (80, 40)).save(photo)
    assert digest(box) != before


def test_labels_and_truths_find_boxes_that_were_drawn_again(shelf, tmp_path):
    assert overlap((0, 0, 4, 4), (2, 0, 6, 4)) == 1 / 3
    drawn = [
        ("a b.png", "pen", (31, 11, 78, 40)),
        ("a b.png", "mug", (30, 20, 80, 40)),
        ("c.png", "mug", (50, 0, 60, 9)),
    ]
    write_coco(file := tmp_path / "elsewhere/a.json", drawn)
    assert read_user_labels(file, shelf.names, []) == {1: "pen"}
    assert [entry.name in shelf.names for entry in list_truth(file, shelf.names)] == [True, False, False]
    assert read_user_labels({shelf.names[2]: "cup"}, shelf.names, []) == {2: "cup"}
