"""Each format of whole images gives what the plain folder gives."""

import json
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pandas
import pytest
import torch
import torchvision
from PIL import Image

from unida import UnidaError
from unida.data import archives
from unida.data.images import Unreadable, as_file, decode, digest
from unida.data.inputs import read_domains, read_source, read_target
from unida.data.listing import list_truth
from unida.data.pictures import picture_at, reference
from unida.data.user_labels import read_user_labels


@pytest.fixture
def frame(plain):
    return pandas.DataFrame({"File": plain.names, "species": plain.labels, "weight": [0.5, 1.5, None]})


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "json", "parquet", "xlsx"])
def test_tables_that_pandas_writes(suffix, frame, plain, seen, tmp_path):
    file = tmp_path / f"table.{suffix}"
    {
        "csv": lambda: frame.to_csv(file),
        "jsonl": lambda: frame.to_json(file, orient="records", lines=True),
        "json": lambda: frame.to_json(file, orient="records"),
        "parquet": lambda: frame.to_parquet(file),
        "xlsx": lambda: frame.to_excel(file, startrow=2, startcol=1),
    }[suffix]()
    assert seen(file, plain.folder) == plain.seen
    assert read_target(file, plain.folder).names == plain.names
    assert read_user_labels(file, plain.names, []) == dict(enumerate(plain.labels))


def test_parquet_with_the_images_inside(plain, seen, tmp_path):
    images = [{"bytes": (plain.folder / name).read_bytes(), "path": name} for name in plain.names]
    pandas.DataFrame({"image": images, "label": plain.labels}).to_parquet(tmp_path / "a.parquet", row_group_size=2)
    assert seen(tmp_path / "a.parquet") == plain.seen
    target = read_target(tmp_path / "a.parquet")
    assert (target.names, target.places) == (plain.names, [str(tmp_path / "a.parquet")])
    assert digest(picture_at(json.loads(json.dumps(reference(target.items[2]))))) == digest(
        plain.folder / plain.names[2]
    )


def test_parquet_bytes_are_images_only_if_they_are(frame, plain, seen, tmp_path):
    frame.assign(data=[(plain.folder / name).read_bytes() for name in plain.names]).to_parquet(tmp_path / "a.parquet")
    frame.assign(checksum=b"\x01").to_parquet(tmp_path / "b.parquet")
    assert seen(tmp_path / "a.parquet") == seen(tmp_path / "b.parquet", plain.folder) == plain.seen


def test_a_missing_extra_is_named(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    (tmp_path / "a.parquet").touch()
    with pytest.raises(UnidaError, match=r"pip install '\.\[parquet\]'"):
        read_target(tmp_path / "a.parquet")


def test_folders_and_csv_import_nothing_heavy(plain, frame):
    frame.to_csv(plain.folder / "a.csv")
    program = (
        "import sys, unida.model.writers; from unida.data.inputs import read_domains; read_domains(*sys.argv[1:]); "
        "print({'torch', 'pandas', 'pyarrow', 'yaml', 'python_calamine'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, plain.folder / "a.csv", plain.folder]) == b"set()\n"


def test_a_folders_metadata_labels_it(plain, seen, tmp_path):
    for number, (name, split) in enumerate(zip(plain.names, ("train", "test", "train"), strict=True)):
        (folder := tmp_path / "hub" / split).mkdir(parents=True, exist_ok=True)
        shutil.copy(plain.folder / name, folder / f"{number // 2}.png")
        with (folder / "metadata.jsonl").open("a") as file:
            print(json.dumps({"file_name": f"{number // 2}.png", "kind": plain.labels[number]}), file=file)
    assert seen(tmp_path / "hub") == plain.seen


@pytest.mark.parametrize("text", ["file_name,camera\nmug/1.png,x", "file,day,rain\nmug/1.png,1,1", "camera,lens\nx,y"])
def test_class_folders_outrank_metadata_without_labels(text, plain, seen):
    (plain.folder / "metadata.csv").write_text(text)
    assert seen(plain.folder) == plain.seen
    assert read_target(plain.folder).names == plain.names


def test_cvat_tags(plain, seen, tmp_path):
    """Written after CVAT's description of its format."""
    images = "".join(
        f'<image id="0" name="{name}" width="80" height="40"><tag label="{label}" source="manual"></tag></image>'
        for name, label in zip(plain.names, plain.labels, strict=True)
    )
    text = f'<?xml version="1.0" encoding="utf-8"?><annotations><version>1.1</version>{images}</annotations>'
    shutil.copytree(plain.folder, tmp_path / "export/images")
    (tmp_path / "export/annotations.xml").write_text(text, encoding="utf-8")
    assert seen(tmp_path / "export/annotations.xml") == seen(tmp_path / "export") == plain.seen


def test_label_studio_annotations_count_and_predictions_do_not(plain, tmp_path):
    def answer(label, **rest):
        return {"result": [{"from_name": "choice", "type": "choices", "value": {"choices": [label]}}], **rest}

    tasks = [
        {"data": {"image": "/data/local-files/?d=plain/caf%C3%A9/1.png"}, "annotations": [answer("a"), answer("b")]},
        {"data": {"image": "/data/local-files/?d=plain/mug/1.png"}, "predictions": [answer("c")]},
        {
            "data": {"image": "/data/upload/3/0a1b2c3d-my_photo_2.png"},
            "annotations": [answer("d"), answer("e", was_cancelled=True)],
        },
    ]
    (tmp_path / "a.json").write_text(json.dumps(tasks))
    assert read_user_labels(tmp_path / "a.json", plain.names, []) == {0: "b", 2: "d"}
    assert [entry.name for entry in list_truth(tmp_path / "a.json", plain.names)] == plain.names
    assert read_target(tmp_path / "a.json").items == read_target(plain.folder).items


@pytest.mark.parametrize("wrapper", ["", "plain"])
def test_a_zip_is_read_in_place(wrapper, frame, plain, seen, tmp_path):
    frame.to_csv(plain.folder / "table.csv")
    shutil.make_archive(tmp_path / "a", "zip", tmp_path if wrapper else plain.folder, wrapper or ".")
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("__MACOSX/mug/._1.png", "")
    assert seen(tmp_path / "a.zip") == seen(tmp_path / "a.zip/table.csv") == plain.seen
    target = read_target(tmp_path / "a.zip")
    assert (target.names, target.places) == (plain.names, [str(tmp_path / "a.zip")])
    assert picture_at(reference(target.items[0])) == target.items[0]
    assert as_file(target.items[0]) == (".png", (plain.folder / plain.names[0]).read_bytes())
    _, labels, target = read_domains(tmp_path / "a.zip", tmp_path / "a.zip/café")
    assert (labels, target.names) == (["mug", "mug"], ["1.png"])


@pytest.mark.parametrize(("limit", "message"), [("MAX_FILES", "more than 2 files"), ("MAX_FILE_BYTES", "unpacks to")])
def test_a_zips_limits(limit, message, plain, monkeypatch, tmp_path):
    monkeypatch.setattr(archives, limit, 2)
    with pytest.raises(UnidaError, match=message):
        read_target(shutil.make_archive(tmp_path / "a", "zip", plain.folder))


def test_a_damaged_member_is_one_unreadable_image(plain, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(plain.folder / "mug/1.png", "1.png")
    (tmp_path / "a.zip").write_bytes((tmp_path / "a.zip").read_bytes().replace(b"IEND", b"iend"))
    with pytest.raises(Unreadable, match="cannot be unpacked"):
        digest(read_target(tmp_path / "a.zip").items[0])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.zip", "PK", "not a whole zip"),
        ("a.tar.gz", "", "pack it as a zip"),
        ("a.mp4", "", "a video"),
        ("a.npy", "", "in Python"),
        ("a.xlsx", "path,label", "not valid Excel"),
        ("a.parquet", "path,label", "not valid Parquet"),
        ("a.jsonl", '{"path": "a.jpg"}\n[', "line 2: not a JSON object"),
        ("a.jsonl", '{"path": "a.jpg", "label": ["x", "y"]}', "line 1: label has several values"),
        ("a.json", '{"images": [', "not valid JSON.*line 1"),
        ("a.json", '{"a": 1}', "not COCO"),
        ("a.json", '{"images": [{}], "annotations": []}', "not valid COCO: it lacks 'id'"),
        ("a.json", '[{"image_id": 1, "category_id": 1, "bbox": []}]', "COCO results"),
        ("a.json", '[{"data": {"text": "hello"}}]', "without an image"),
        ("a.xml", "<svg/>", "neither Pascal VOC nor CVAT"),
        ("a.xml", "<annotations><track/></annotations>", "tracks in a video"),
        ("a.csv", "image,choice\n/data/upload/1/0a1b2c3d-a.jpg,x", "Download them"),
    ],
)
def test_a_refusal_names_the_cause(name, content, message, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(UnidaError, match=message):
        read_source(tmp_path / name)


def test_frames(frame, plain, seen):
    assert seen(frame, plain.folder) == seen(frame.set_index("File"), plain.folder) == plain.seen
    held = frame.assign(File=[Image.open(plain.folder / name).copy() for name in plain.names])
    assert seen(held) == plain.seen
    assert read_user_labels(frame, plain.names, []) == dict(enumerate(plain.labels))
    assert read_target(pandas.DataFrame(np.eye(3))).items.shape == (3, 3)  # embeddings


def test_torchvision_datasets(plain, seen):
    folder = torchvision.datasets.ImageFolder(plain.folder, torchvision.transforms.ToTensor())
    assert seen(folder) == seen(torch.utils.data.Subset(folder, [2, 0, 1])) == plain.seen
    tensors = torch.utils.data.TensorDataset(torch.stack([image for image, _ in folder]), torch.tensor([0, 1, 1]))
    tensors.classes = folder.classes
    assert seen(tensors) == plain.seen


def test_arrays_of_pixels(plain, seen):
    pixels = np.stack([decode(plain.folder / name, 8) for name in plain.names])
    channels_first = torch.from_numpy(pixels).permute(0, 3, 1, 2)
    for given in (pixels, list(pixels), pixels.astype(int), pixels / 255, channels_first, channels_first / 255):
        assert seen((given, plain.labels)) == plain.seen
    assert [image.size for image in read_target(pixels[0]).items] == [(80, 40)]
    assert [image.mode for image in read_target(pixels[..., 0]).items] == ["L"] * 3
    with pytest.raises(UnidaError, match="normalised"):
        read_target(pixels / 127.5 - 1)
