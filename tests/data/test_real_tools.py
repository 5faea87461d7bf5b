"""Files that the other tools' own libraries write and read. These need the extra `interop`, and skip without it."""

import json
import shutil

import numpy as np
import pytest

from unida import UnidaError
from unida.data.inputs import read_source, read_target
from unida.data.user_labels import read_user_labels
from unida.model.writers import write_predictions


@pytest.fixture
def datasets(monkeypatch, tmp_path):
    for name, value in {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_HOME": tmp_path / "hub"}.items():
        monkeypatch.setenv(name, str(value))
    return pytest.importorskip("datasets")


def test_hugging_face(datasets, plain, seen, predicted, tmp_path):
    def load(kind, **where):
        return datasets.load_dataset(kind, cache_dir=str(tmp_path / "cache"), **where)

    splits = load("imagefolder", data_dir=str(plain.folder))
    with pytest.raises(UnidaError, match=r"splits \(train\)"):
        read_source(splits)
    assert seen(splits["train"]) == seen(splits["train"].shuffle(0)) == plain.seen
    rows = [
        {"image": {"bytes": (plain.folder / name).read_bytes(), "path": "1.png"}, "label": name.split("/")[0]}
        for name in plain.names
    ]
    inside = datasets.Dataset.from_list(rows, splits["train"].features)
    inside.to_parquet(tmp_path / "one.parquet")
    for shard in range(2):
        inside.shard(2, shard).to_parquet(tmp_path / f"repository/data/train-{shard}.parquet")
    assert seen(inside) == seen(tmp_path / "one.parquet") == seen(tmp_path / "repository") == plain.seen
    assert len(set(read_target(tmp_path / "repository").names)) == 3

    metadata = datasets.Dataset.from_dict({"file_name": plain.names, "label": ["x", "y", "z"]})
    for write, name in ((metadata.to_csv, "csv"), (metadata.to_json, "jsonl"), (metadata.to_parquet, "parquet")):
        write(file := plain.folder / f"metadata.{name}")
        assert read_source(plain.folder)[1] == ["x", "y", "z"]
        file.unlink()
    for kind, name in (("json", "a.jsonl"), ("parquet", "a.parquet")):
        write_predictions(predicted(read_target(plain.folder), plain.labels), tmp_path / name)
        assert list(load(kind, data_files=str(tmp_path / name))["train"]["label"]) == plain.labels


@pytest.mark.parametrize("boxes", [False, True])
def test_label_studio(boxes, plain, shelf, seen, predicted, tmp_path):
    sdk = pytest.importorskip("label_studio_sdk.label_interface")
    converter = pytest.importorskip("label_studio_sdk.converter")
    images = read_target(shelf.names, shelf.folder / "images") if boxes else read_target(plain.folder)
    labels = [label for _, label, _ in shelf.boxes] if boxes else plain.labels
    file, configuration = write_predictions(predicted(images, labels), tmp_path / "tasks.json")
    interface, tasks = sdk.LabelInterface(configuration.read_text()), json.loads(file.read_text())
    interface.validate()
    for number, task in enumerate(tasks):
        assert interface.validate_prediction(task["predictions"][0], return_errors=True) == []
        done = {"id": number, "completed_by": 1, "result": task["predictions"][0]["result"]}
        assert interface.validate_annotation(done)
        task |= {"id": number, "annotations": [done]}
    for uploaded in (False, True):
        if uploaded:  # by hand, so that only the server's name for each is left
            for task in tasks[0 if boxes else 2 :]:
                name = task["data"]["path"].split("/")[-1].replace(" ", "_").replace("(", "").replace(")", "")
                task["data"]["image"] = f"/data/upload/1/0a1b2c3d-{name}"
            tasks = [task | {"data": {"image": task["data"]["image"]}} for task in tasks]
        file.write_text(json.dumps(tasks))
        for kind, name in (("JSON", "result.json"), ("JSON_MIN", "result.json"), ("CSV", "result.csv")):
            tool = converter.Converter(configuration.read_text(), str(tmp_path), download_resources=False)
            tool.convert(str(file), str(tmp_path / kind), kind, is_dir=False)
            assert read_user_labels(tmp_path / kind / name, images.names, []) == dict(enumerate(labels))
            assert seen(tmp_path / kind / name, (shelf if boxes else plain).folder) == (shelf if boxes else plain).seen


def test_supervision(shelf, seen, predicted, tmp_path):
    sv = pytest.importorskip("supervision")
    classes, detections = ["mug", "pen"], {}
    for photo in ("a b.png", "c.png"):
        own = [(corners, classes.index(label)) for name, label, corners in shelf.boxes if name == photo]
        corners, numbers = map(np.array, zip(*own, strict=True))
        detections[str(shelf.folder / "images" / photo)] = sv.Detections(corners.astype(float), class_id=numbers)
    dataset = sv.DetectionDataset(classes, list(detections), detections)
    dataset.as_coco(str(tmp_path / "coco/train"), str(tmp_path / "coco/train/_annotations.coco.json"))
    dataset.as_yolo(*(str(tmp_path / "yolo" / each) for each in ("train/images", "train/labels", "data.yaml")))
    dataset.as_pascal_voc(str(tmp_path / "voc/JPEGImages"), str(tmp_path / "voc/Annotations"))
    zipped = shutil.make_archive(tmp_path / "yolo", "zip", tmp_path / "yolo")
    assert (
        seen(tmp_path / "coco")
        == seen(tmp_path / "yolo")
        == seen(tmp_path / "yolo/train")
        == seen(zipped)
        == shelf.seen
    )
    images, labels = read_source(tmp_path / "voc")  # where supervision counts pixels from 1
    assert labels == [label for _, label, _ in shelf.boxes]
    assert np.allclose([box.corners for box in images.items], [box for _, _, box in shelf.boxes], atol=1)

    images = read_target(tmp_path / "coco")
    write_predictions(predicted(images, ["pen", "unknown", "mug"]), tmp_path / "out.json", "coco")
    back = sv.DetectionDataset.from_coco(str(tmp_path / "coco/train"), str(tmp_path / "out.json"))
    merged = sv.Detections.merge(list(back.annotations.values()))
    assert [back.classes[number] for number in merged.class_id] == ["pen", "unknown", "mug"]
    assert merged.xyxy.tolist() == [list(corners) for _, _, corners in shelf.boxes]


def test_fiftyone(fiftyone, plain, shelf, seen, predicted, tmp_path):
    fo, tagged, boxed = fiftyone, fiftyone.Dataset(), fiftyone.Dataset()
    for name, label in zip(plain.names, plain.labels, strict=True):
        tagged.add_sample(fo.Sample(str(plain.folder / name), truth=fo.Classification(label=label)))
    for photo in ("a b.png", "c.png"):
        boxes = [
            fo.Detection(label=label, bounding_box=[a / 80, b / 40, (c - a) / 80, (d - b) / 40])
            for name, label, (a, b, c, d) in shelf.boxes
            if name == photo
        ]
        boxed.add_sample(fo.Sample(str(shelf.folder / "images" / photo), truth=fo.Detections(detections=boxes)))
    tagged.export(str(tmp_path / "tree"), fo.types.ImageClassificationDirectoryTree)
    tagged.export(str(tmp_path / "csv"), fo.types.CSVDataset, fields={"filepath": "path", "truth.label": "kind"})
    assert seen(tmp_path / "tree") == seen(tmp_path / "csv/labels.csv") == plain.seen
    for kind in ("COCODetectionDataset", "VOCDetectionDataset", "YOLOv4Dataset", "YOLOv5Dataset", "CVATImageDataset"):
        boxed.export(str(tmp_path / kind), getattr(fo.types, kind))
        assert seen(tmp_path / kind) == shelf.seen, kind

    photos = shelf.folder / "images"
    write_predictions(
        predicted(read_target(shelf.names, photos), ["pen", "unknown", "mug"]), tmp_path / "out.json", "coco"
    )
    back = fo.Dataset.from_dir(
        None, fo.types.COCODetectionDataset, str(photos), str(tmp_path / "out.json"), label_types="detections"
    )
    assert back.values("ground_truth.detections.label") == [["pen", "unknown"], ["mug"]]
    assert back.values("ground_truth.detections.confidence") == [[0.25, 0.5], [0.75]]
