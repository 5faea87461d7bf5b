"""Python's own holders of images: data frames, Hugging Face and torchvision datasets, and arrays of pixels.

Each is known by what it can do, so none of their libraries is imported.
"""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from unida.data.appearance import eight_bit
from unida.data.formats import parquet
from unida.data.formats.base import Table
from unida.errors import UnidaError


def as_table(given: Any) -> Table | None:
    """None for anything else, such as a frame of embeddings."""
    kinds = {f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(given).__mro__}
    if kinds & {"datasets.DatasetDict", "datasets.IterableDatasetDict"}:
        raise UnidaError(f"This dataset has splits ({', '.join(map(str, given))}). Give one, as dataset['train'].")
    if kinds & {"datasets.IterableDataset", "torch.IterableDataset", "torch.DataLoader"}:
        raise UnidaError("A stream or a loader can be read only in turn. Give a dataset that can be indexed.")
    if "datasets.Dataset" in kinds:
        return _hugging_face(given)
    if "torch.Dataset" in kinds:
        return _torch(given)
    if "pandas.DataFrame" in kinds and any(dtype.kind not in "fiub" for dtype in given.dtypes):
        frame = given if given.index.dtype.kind in "iu" and not given.index.name else given.reset_index()
        return _with_pictures("The frame", {str(name): column.tolist() for name, column in frame.items()})
    return None


def as_array(given: Any) -> Any:
    if hasattr(given, "detach"):  # a torch tensor, perhaps on a GPU or in bfloat16
        return (given.float() if given.is_floating_point() else given).detach().cpu().numpy()
    return given


def from_pixels(given: Any) -> Image.Image:
    """Height x width, with any channels first or last."""
    pixels = np.asarray(as_array(given))
    if pixels.ndim == 3 and pixels.shape[2] not in (1, 3, 4):
        pixels = pixels.transpose(1, 2, 0)
    if (
        pixels.shape[2:] not in ((), (1,), (3,), (4,))
        or pixels.ndim < 2
        or pixels.dtype.kind not in "fiub"
        or not pixels.size
    ):
        raise UnidaError(
            f"An image's pixels are numbers, height x width with 1, 3 or 4 channels, not {np.shape(given)}."
        )
    pixels = pixels[..., 0] if pixels.shape[2:] == (1,) else pixels
    if pixels.dtype == np.uint8:
        return Image.fromarray(pixels)
    values = pixels.astype(np.float32)
    if not np.isfinite(values).all() or (pixels.dtype.kind == "f" and values.min() < -0.1):
        raise UnidaError("These pixels are normalised, or hold NaN. Give them from 0 to 1 or 255, with no transform.")
    white = 1 if pixels.dtype.kind in "fb" and values.max() < 2 else 255
    deep = values.max() > 256 or values.min() < -0.1
    return Image.fromarray(
        eight_bit(values) if deep else (values * (255 / white)).round().clip(0, 255).astype(np.uint8)
    )


def _with_pictures(origin: str, columns: dict[str, list[Any]]) -> Table:
    """A column may hold the images themselves."""
    for name, cells in columns.items():
        cells = [cell.get("bytes") or cell.get("path") if isinstance(cell, dict) else cell for cell in cells]
        if cells and all(isinstance(cell, bytes | Image.Image) or getattr(cell, "ndim", 0) > 1 for cell in cells):
            contents = [cell if isinstance(cell, bytes | Image.Image) else from_pixels(cell) for cell in cells]
            return Table(origin, {other: each for other, each in columns.items() if other != name}, contents=contents)
    return Table(origin, columns)


def _hugging_face(dataset: Any) -> Table:
    rows = dataset.with_format("arrow")[:]
    images = parquet.image_column(rows)
    names = {name: feature.names for name, feature in dataset.features.items() if hasattr(feature, "names")}
    table = parquet.from_arrow("The dataset", rows, images, names)
    if images and any(contents := parquet.contents(rows[images])):
        paths = table.columns.get(images, [None] * len(contents))
        table.contents = [content or Path(path or "") for content, path in zip(contents, paths, strict=True)]
    return table


def _torch(dataset: Any) -> Table:
    rows: Any = range(len(dataset))
    while hasattr(dataset, "indices"):  # a Subset
        rows, dataset = [int(dataset.indices[row]) for row in rows], dataset.dataset
    files = getattr(dataset, "imgs", None)  # an ImageFolder's are read without its transform
    samples = [(files or dataset)[row] for row in rows]
    images = [sample[0] if isinstance(sample, list | tuple) else sample for sample in samples]
    labels = [np.asarray(sample[1]).tolist() if isinstance(sample, list | tuple) else None for sample in samples]
    if classes := dict(enumerate(getattr(dataset, "classes", ()))):
        labels = [classes.get(label, label) if isinstance(label, int) else label for label in labels]
    return _with_pictures("The dataset", {"image": images, "label": labels})
