"""Time unida beside plain baselines on the CPU, each in a process of its own, and print ratios and peak memory.

    python benchmarks/speed.py OFFICE31_FOLDER [--every N] [--steps N] [--only commands|recipes]

The task is amazon to webcam, open-partial. Run it on an idle Linux machine, with the backbones already downloaded.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SHARED = "back_pack bike calculator headphones keyboard laptop_computer monitor mouse mug projector"


def timed(*command):
    """Seconds and peak megabytes of a process. One that times a part of itself prints those seconds last."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.PIPE, text=True)
    last = process.stdout.read().rpartition("\n")[2]
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {command}")
    return float(last or time.perf_counter() - started), usage.ru_maxrss / 1000


def called(module, function, *arguments):
    Path("arguments.json").write_text(json.dumps(arguments, default=str))
    program = (
        f"import json, sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); import {module}\n"
        f"seconds = {module}.{function}(*json.load(open('arguments.json')))\n"
        "print(seconds if isinstance(seconds, float) else '', end='')"
    )
    return timed("-c", program)


def training_step(method, settings, steps):
    """Seconds a step of a paper recipe's first stage, after two to warm up."""
    from unida import Adapter
    from unida.training import loop

    ends, note = [], loop.Loop._note

    def clocked(*arguments):
        note(*arguments)
        ends.append(time.perf_counter())
        if len(ends) > steps + 1:
            raise StopIteration

    loop.CURVE_POINTS, loop.Loop._note = 10**9, clocked
    try:
        Adapter(method, recipe="paper", settings=settings, device="cpu").fit("source.txt", "target.txt")
    except StopIteration:
        return (ends[-1] - ends[1]) / steps


def ros_scoring():
    """Seconds for ROS's normality score of the target, after a stage I of one step."""
    from unida import Adapter
    from unida.methods.ros import Ros

    score = Ros.score

    def clocked(*arguments):
        started = time.perf_counter()
        score(*arguments)
        raise StopIteration(time.perf_counter() - started)

    Ros.score, Ros._steps = clocked, lambda *_: 1
    try:
        Adapter("ros", recipe="paper", device="cpu").fit("source.txt", "target.txt")
    except StopIteration as stop:
        return stop.value


def decode(files):
    from unida.data.views import Framing

    started = time.perf_counter()
    for file in files:
        Framing("whole", 224).load(Path(file))
    return time.perf_counter() - started


def large_photos(files):
    from PIL import Image

    for number, file in enumerate(files):
        Image.open(file).resize((4000, 3000), Image.Resampling.BICUBIC).save(f"{number}.jpg", quality=92)
    return [f"{number}.jpg" for number in range(len(files))]


def commands(source, target, steps):
    """(work, baseline, unida), each measured as it is asked for."""
    unida = ("-m", "unida")
    adapt = (*unida, "adapt", "source.txt", "target.txt", "--out", "run", "--overwrite", "--device", "cpu")
    stock = called("baselines", "embed", source + target)
    yield f"adapt, {len(source + target):,} images, cold cache", stock, timed(*adapt)
    yield "adapt, warm cache", stock, timed(*adapt)
    photos = large_photos(target[:20])
    predict = (*unida, "predict", "run", photos[0], "--out", "one.csv", "--device", "cpu")
    yield "predict, one image", called("baselines", "load_backbone"), timed(*predict)
    yield "decode 20 JPEGs of 12 megapixels", called("baselines", "decode", photos), called("speed", "decode", photos)


def recipes(source, target, steps):
    classes = len({file.parent for file in source})
    plain = called("baselines", "dance_step", source, target, classes, steps)
    yield "DANCE paper step", plain, called("speed", "training_step", "dance", {}, steps)
    plain = called("baselines", "ros_step", source, target, classes, steps)
    yield "ROS paper step", plain, called("speed", "training_step", "ros", {}, steps)
    yield "ROS step on a cached trunk", plain, called("speed", "training_step", "ros", {"live": False}, steps)
    plain = called("baselines", "ros_scoring", target, classes)
    yield f"ROS scoring, {len(target):,} images", plain, called("speed", "ros_scoring")


PARTS = {"commands": commands, "recipes": recipes}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("office31", type=lambda text: Path(text).absolute(), help="holds amazon/ and webcam/")
    parser.add_argument("--every", type=int, default=1, help="use every Nth image")
    parser.add_argument("--steps", type=int, default=3, help="training steps to time")
    parser.add_argument("--only", choices=PARTS)
    options = parser.parse_args()
    others = sorted({file.parent.name for file in options.office31.glob("amazon/**/*.jpg")} - set(SHARED.split()))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["UNIDA_CACHE"] = "cache"
        sides = []
        for name, domain, private in (("source", "amazon", others[:10]), ("target", "webcam", others[10:])):
            files = sorted(options.office31.glob(f"{domain}/**/*.jpg"))
            sides.append([file for file in files if file.parent.name in SHARED.split() + private][:: options.every])
            Path(f"{name}.txt").write_text("".join(f"{file} {file.parent.name}\n" for file in sides[-1]))
        print("| Work | Baseline, s | unida, s | Ratio | Baseline, MB | unida, MB |\n|---|---|---|---|---|---|")
        parts = [PARTS[options.only]] if options.only else PARTS.values()
        for work, (plain, plain_peak), (ours, peak) in (row for part in parts for row in part(*sides, options.steps)):
            cells = f"{plain:.2f} | {ours:.2f} | {plain / ours:.1f} | {plain_peak:,.0f} | {peak:,.0f}"
            print(f"| {work} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
