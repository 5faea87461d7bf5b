import json
from xml.etree import ElementTree

import pandas
import pytest

from unida import UnidaError
from unida.data.inputs import read_target
from unida.data.tables import read_table
from unida.data.user_labels import read_user_labels
from unida.model.notebook import predictions_html
from unida.model.writers import check_format, write_predictions

LABELS = ["mug", "unknown", "<b>&"]
READERS = {
    "csv": pandas.read_csv,
    "jsonl": lambda file: pandas.read_json(file, lines=True),
    "parquet": pandas.read_parquet,
}


@pytest.fixture(params=["whole", "boxes"])
def images(request, plain, shelf):
    return read_target(plain.folder) if request.param == "whole" else read_target(shelf.names, shelf.folder / "images")


@pytest.mark.parametrize("suffix", READERS)
def test_tables_read_back(suffix, images, shelf, predicted, tmp_path):
    (file,) = write_predictions(predicted(images, LABELS), tmp_path / f"out.{suffix.upper()}")
    frame = READERS[suffix](file)
    assert (list(frame.label), list(frame.confidence)) == (LABELS, [0.25, 0.5, 0.75])
    if images.names == shelf.names:
        assert frame[["path", "xmin", "ymin", "xmax", "ymax"]].values.tolist() == [
            [n, *box] for n, _, box in shelf.boxes
        ]
    assert [(row.cells["path"], row.cells["label"]) for row in read_table(file)] == list(
        zip(images.names, LABELS, strict=True)
    )


def test_label_studio_tasks_come_back_corrected(images, predicted, tmp_path):
    file, configuration = write_predictions(predicted(images, LABELS), tmp_path / "tasks.json", "label-studio")
    assert {each.get("value") for each in ElementTree.parse(configuration).getroot()[1]} == set(LABELS)
    assert read_target(file).items == images.items
    tasks = json.loads(file.read_text().replace('["unknown"]', '["pen"]'))
    file.write_text(json.dumps([task | {"annotations": task["predictions"]} for task in tasks]))
    assert read_user_labels(file, images.names, ["mug"]) == {0: "mug", 1: "pen", 2: "<b>&"}


def test_coco_reads_back_and_keeps_what_it_came_with(shelf, predicted, seen, tmp_path):
    labels, file = [label for _, label, _ in shelf.boxes], shelf.folder / "first.json"
    write_predictions(predicted(read_target(shelf.names, shelf.folder / "images"), labels), file, "coco")
    assert seen(file) == shelf.seen
    first = json.loads(file.read_text())
    first["annotations"][0] |= {"id": 77, "segmentation": [[8, 4, 40, 4, 8, 20]]}
    file.write_text(json.dumps(first))
    write_predictions(predicted(read_target(file), LABELS), tmp_path / "second.json", "coco")
    second = json.loads((tmp_path / "second.json").read_text())
    names = {category["id"]: category["name"] for category in second["categories"]}
    assert second["images"] == first["images"]
    assert [(each["id"], names[each["category_id"]]) for each in second["annotations"]] == [
        (77, "mug"),
        (2, "unknown"),
        (3, "<b>&"),
    ]
    assert second["annotations"][0]["segmentation"] == [[8, 4, 40, 4, 8, 20]]


@pytest.mark.parametrize(
    ("name", "format", "message"),
    [
        ("a.xlsx", None, "tells no format"),
        ("a", None, r"\.csv, "),
        ("a.csv", "coco", r"End it in \.json"),
        ("a.json", "voc", "no format 'voc'"),
    ],
)
def test_an_unknown_format_is_refused(name, format, message):
    with pytest.raises(UnidaError, match=message):
        check_format(name, format)


def test_a_notebook_shows_pictures_and_text_as_text(images, predicted):
    html = predictions_html(predicted(images, LABELS))
    assert "3 images, 1 of them unknown" in html
    assert (html.count("<img"), html.count("&lt;b&gt;&amp;"), html.count("<b>")) == (3, 1, 0)
