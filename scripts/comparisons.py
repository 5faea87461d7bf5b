"""What is compared with what. Each part yields (work, baseline, unida), measuring a row when it is asked for."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from measuring import called, timed
from PIL import Image

ADAPT = "adapt", "source.txt", "target.txt", "--out", "run"
WITHOUT_AVX512 = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}
EXACT = {"auto": {"sample": 10**9}, "dance": {"memory_rows": 0}}  # the settings that use every target image


class Task(NamedTuple):
    source: list[Path]
    target: list[Path]
    device: str
    steps: int
    targets: list[int]  # sizes of the generated ones
    exact_up_to: int


def unida(task, *arguments):
    return timed("-m", "unida", *arguments, "--overwrite", "--device", task.device)


def cold(measure, *arguments):
    shutil.rmtree("cache", ignore_errors=True)
    return measure(*arguments)


def commands(task):
    images, options = task.source + task.target, {"device": task.device}
    stock = called("baselines", "embed", images, task.device)
    yield f"`adapt`, {len(images):,} images, empty cache", stock, cold(unida, task, *ADAPT)
    yield "`adapt` again", stock, unida(task, *ADAPT)
    yield "`fit` and `save` again, from Python", stock, called("workloads", "fit", options)
    one = "predict", "run", task.target[0], "--out", "one.csv"
    yield "`predict`, one image", called("baselines", "load_backbone", task.device), cold(unida, task, *one)
    yield "`adapt --fast`, empty cache", stock, cold(unida, task, *ADAPT, "--fast")
    Path("some.txt").write_text("".join(f"{file}\n" for file in images[-1000:]))
    stock, some = called("baselines", "embed", images[-1000:], task.device), ("some.txt", "--out", "some.csv")
    yield (
        f"`predict`, {len(images[-1000:]):,} images, `--fast` model",
        stock,
        cold(unida, task, "predict", "run", *some),
    )
    yield "The same from Python", stock, cold(called, "workloads", "predict", "some.txt", options)


def decoding(task):
    photos = [f"{number}.jpg" for number in range(20)]
    for file, photo in zip(task.target, photos, strict=False):
        Image.open(file).resize((4000, 3000), Image.Resampling.BICUBIC).save(photo, quality=92)
    yield "20 JPEGs of 12 megapixels", called("baselines", "decode", photos), called("workloads", "decode", photos)


def recipes(task, precision=None):
    options, classes = {"device": task.device, "precision": precision}, len({file.parent for file in task.source})
    plain = called("baselines", "dance_step", task.source, task.target, classes, task.steps, task.device)
    yield "DANCE paper step", plain, called("workloads", "training_step", "dance", {}, task.steps, options)
    plain = called("baselines", "ros_step", task.source, task.target, classes, task.steps, task.device)
    yield "ROS paper step", plain, called("workloads", "training_step", "ros", {}, task.steps, options)
    if not precision:
        cached = called("workloads", "training_step", "ros", {"live": False}, task.steps, options)
        yield "ROS step on a cached trunk", plain, cached
        plain = called("baselines", "ros_scoring", task.target, classes, task.device)
        yield f"ROS scoring, {len(task.target):,} images", plain, called("workloads", "ros_scoring", options)


def older_cpu(task):
    """Both sides in float32, with their libraries held to AVX2."""
    task, images = task._replace(device="cpu"), task.source + task.target
    with patch.dict(os.environ, WITHOUT_AVX512):
        stock = called("baselines", "embed", images, "cpu", False)
        yield f"AVX2: `adapt`, {len(images):,} images", stock, cold(unida, task, *ADAPT, "--precision", "float32")
        yield from ((f"AVX2: {work}", *measures) for work, *measures in recipes(task, "float32"))


def dann(task):
    for epochs, sizes in ((10, (1_800, 600, 20)), (1, (72_000, 72_000, 100))):
        steps = epochs * sizes[0] // 36
        ours = called("generated", "unida_fit", "dann", {"steps": steps}, sizes, task.device, False)
        plain = called("generated", "skada_dann", epochs, sizes, task.device)
        yield f"DANN, {sum(sizes[:2]):,} embeddings, {steps:,} steps", plain, ours._replace(score=None)


def scale(task):
    """100,000 source embeddings of 1,000 classes. The baseline is the same method, using every target image."""
    for method, exact in EXACT.items():
        for targets in task.targets:
            rest = (100_000, targets, 1_000), task.device, True
            plain = called("generated", "unida_fit", method, exact, *rest) if targets <= task.exact_up_to else None
            yield f"`{method}`, target of {targets:,}", plain, called("generated", "unida_fit", method, {}, *rest)


PARTS = {part.__name__: part for part in (commands, decoding, recipes, older_cpu, dann, scale)}
