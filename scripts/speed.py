"""Time unida beside baselines, each in a process of its own, and print ratios and peak memory.

The images are those of Office-31 amazon to webcam, open-partial. Run it on an idle Linux machine, with the backbones
already downloaded and the `bench` extra installed.
"""

import argparse
import os
import tempfile
from pathlib import Path

from comparisons import PARTS, Task

SHARED = "back_pack bike calculator headphones keyboard laptop_computer monitor mouse mug projector"


def listed(office31, every):
    """Write the task's two lists, and yield their files."""
    others = sorted({file.parent.name for file in office31.glob("amazon/**/*.jpg")} - set(SHARED.split()))
    for name, domain, private in (("source", "amazon", others[:10]), ("target", "webcam", others[10:])):
        files = sorted(office31.glob(f"{domain}/**/*.jpg"))
        files = [file for file in files if file.parent.name in SHARED.split() + private][::every]
        Path(f"{name}.txt").write_text("".join(f"{file} {file.parent.name}\n" for file in files))
        yield files


def shown(measure):
    if measure is None:
        return ""
    score = "" if measure.score is None else f", H-score {measure.score:.1f}"
    return f"{measure.seconds:.4g} s, {measure.megabytes / 1000:.1f} GB{score}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("office31", type=lambda text: Path(text).absolute(), help="holds amazon/ and webcam/")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--every", type=int, default=1, help="use every Nth image")
    parser.add_argument("--steps", type=int, help="training steps to time; 5 on a CPU, 200 on a GPU")
    parser.add_argument("--targets", nargs="+", type=int, default=[10_000, 100_000, 1_000_000], help="sizes for scale")
    parser.add_argument("--exact-up-to", type=int, default=100_000, help="the largest of them to fit exactly too")
    options = parser.parse_args()
    steps = options.steps or {"cpu": 5, "cuda": 200}[options.device]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["UNIDA_CACHE"] = "cache"
        sides = listed(options.office31, options.every)
        task = Task(*sides, options.device, steps, options.targets, options.exact_up_to)
        print("| Work | Baseline | unida | Times as fast |\n|---|---|---|---|")
        for work, plain, ours in (row for part in options.only for row in PARTS[part](task)):
            ratio = f"{plain.seconds / ours.seconds:.2f}" if plain else ""
            print(f"| {work} | {shown(plain)} | {shown(ours)} | {ratio} |", flush=True)


if __name__ == "__main__":
    main()
