"""The figures of docs/inputs.md: listing a long table, and embedding boxes against ready-made crops.

    python scripts/inputs.py PHOTOS [--photos 100] [--embedded 100] [--rows 1000000]

PHOTOS is any folder of images, which are tiled into twelve-megapixel photos with 40 boxes each.
"""

import argparse
import csv
import json
import os
import tempfile
import time
from itertools import cycle, product
from pathlib import Path

import numpy as np
import pandas
from PIL import Image

from unida.data.images import decode, digest
from unida.data.inputs import read_source, read_target
from unida.features.embed import embed_images
from unida.features.hardware import Hardware
from unida.features.spec import DEFAULT_BACKBONE, specify

RESULTS = Path(__file__).parent / "results/inputs.csv"


def write_tables(folder, rows):
    """Listing opens no image, so only the first exists."""
    labels = [f"class{row % 1000}" for row in range(rows)]
    frame = pandas.DataFrame({"path": [f"{label}/{row}.jpg" for row, label in enumerate(labels)], "label": labels})
    (folder / "class0").mkdir()
    (folder / "class0/0.jpg").touch()
    frame.to_csv(folder / "rows.csv", index=False)
    frame.to_parquet(folder / "rows.parquet")
    frame.to_json(folder / "rows.jsonl", orient="records", lines=True)
    frame.assign(label=np.arange(rows) % 1000).to_csv(folder / "rows.txt", sep=" ", header=False, index=False)
    return sorted(folder.glob("rows.*"))


def write_photos(folder, tiles, photos):
    """Returns a COCO file of the boxes, and a list of the same boxes cut out as JPEGs."""
    random, images, annotations, crops = np.random.default_rng(0), [], [], []
    for number in range(photos):
        photo = Image.new("RGB", (4000, 3000), "grey")
        for column, row in product(range(8), range(5)):
            box = [500 * column, 600 * row, int(random.integers(100, 500)), int(random.integers(100, 600))]
            photo.paste(decode(next(tiles), 500).resize((500, 600)), box[:2])
            annotations.append({"image_id": number, "bbox": box})
            crops.append(f"crop{len(crops)}.jpg")
            photo.crop((*box[:2], box[0] + box[2], box[1] + box[3])).save(folder / crops[-1], quality=92)
        photo.save(folder / f"{number}.jpg", quality=92)
        images.append({"id": number, "file_name": f"{number}.jpg", "width": 4000, "height": 3000})
    (folder / "boxes.json").write_text(json.dumps({"images": images, "annotations": annotations}))
    (folder / "crops.txt").write_text("\n".join(crops))
    return {"boxes": folder / "boxes.json", "crops": folder / "crops.txt"}


def timed(task, count, work, *arguments):
    wall, processor = time.perf_counter(), time.process_time()
    work(*arguments)
    row = task, count, round(time.perf_counter() - wall, 2), round(time.process_time() - processor, 2)
    print(*row, sep="\t", flush=True)
    return row


def measures(folder, options):
    def without_backbone(place):
        pictures = read_target(place).items
        assert len(set(map(digest, pictures))) <= sum(each.ndim == 3 for each in spec.framing.load_all(pictures))

    def embedded(place, count):
        assert not embed_images(read_target(place).items[:count], spec, hardware).unreadable

    for table in write_tables(folder, options.rows):
        yield timed(f"list {table.suffix}", options.rows, read_source, table)
    places = write_photos(folder, cycle(read_target(options.tiles).items), options.photos)
    spec, hardware = specify(options.backbone, options.weights), Hardware.find(None, None)
    for name, place in places.items():
        yield timed(f"read {name}", 40 * options.photos, without_backbone, place)
    if count := 40 * min(options.photos, options.embedded):
        embed_images([Image.effect_noise((8, 8), 50)], spec, hardware)  # converts the backbone, if it is new
        for name, place in places.items():
            yield timed(f"embed {name}", count, embedded, place, count)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tiles", type=Path, metavar="PHOTOS")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--photos", type=int, default=100)
    parser.add_argument("--embedded", type=int, default=100, help="how many of the photos go through the backbone")
    parser.add_argument("--backbone", default=DEFAULT_BACKBONE)
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--out", type=Path, default=RESULTS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["UNIDA_CACHE"] = folder
        rows = list(measures(Path(folder), options))
    options.out.parent.mkdir(exist_ok=True)
    with options.out.open("w", newline="") as file:
        csv.writer(file).writerows([("task", "images", "seconds", "processor_seconds"), *rows])


if __name__ == "__main__":
    main()
