"""Time unida's commands beside baselines, each in a process of its own, and append the rows to results/speed.csv.

The images are those of Office-31 amazon to webcam, open-partial. Run it on an idle Linux machine, with SigLIP 2 and
DINOv2-B downloaded and the `onnx` extra installed. A cold command finds the backbone converted and nothing else cached.
"""

import argparse
import csv
import os
import re
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from measuring import called, timed

from unida.features.cache import FILE
from unida.features.hardware import Hardware
from unida.features.processes import cores

SHARED = "back_pack bike calculator headphones keyboard laptop_computer monitor mouse mug projector"
ONLY_AVX2 = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}
PARTS = ("conversion", "adapt", "fast", "predict", "cached", "avx2", "openvino", "torchrun", "engines", "scale")
TORCHRUN = "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"
COLUMNS = "work images baseline baseline_seconds baseline_megabytes seconds megabytes times_as_fast note machine"


class Comparisons:
    """Each of PARTS yields rows of (work, images, the baseline's name, its measure, unida's measure)."""

    def __init__(self, options):
        self.options, self.device = options, options.device
        self.all = _task(options.office31)
        self.many, self.few = (_spread(self.all, count) for count in (options.images, options.few))
        # Where bfloat16 is emulated, it would be a slower baseline than float32.
        self.precision = Hardware.find(self.device).precision
        self.timm = f"timm DINOv2-B in {self.precision}, embedding only"
        self.stock = cache(lambda: called("stock_timm", self.many, self.device, self.precision))
        self.converted = cache(lambda fast: self.device == "cpu" and called("prepare", self.all[0], fast))
        self.alone, self.whole = cache(lambda: self.cold(self.few)), cache(lambda: self.cold(self.many))

    def run(self, files, *options, launcher=(), out="run", **environment):
        for name, domain in (("source.txt", "amazon"), ("target.txt", "webcam")):
            chosen = (file for file in files if file.is_relative_to(self.options.office31 / domain))
            Path(name).write_text("".join(f"{file} {file.parent.name}\n" for file in chosen))
        command = "adapt", "source.txt", "target.txt", "--out", out, "--overwrite", "--device", self.device
        return timed(*launcher, "-m", "unida", *command, *options, **environment)

    def cold(self, files, *options, **others):
        self.converted("--fast" in options)
        Path("cache", FILE).unlink(missing_ok=True)
        return self.run(files, *options, **others)

    def conversion(self):
        if self.device == "cpu":
            yield "converting the backbone, once", 1, "", None, self.converted(False)

    def adapt(self):
        yield "cold adapt", len(self.many), self.timm, self.stock(), self.whole()

    def fast(self):
        yield "cold adapt --fast", len(self.many), self.timm, self.stock(), self.cold(self.many, "--fast", out="fast")

    def predict(self):
        if not Path("run").exists():
            self.alone()
        Path("cache", FILE).unlink()
        ours = timed("-m", "unida", "predict", "run", self.all[-1], "--out", "one.csv", "--device", self.device)
        loading = called("stock_timm", [], self.device, self.precision)
        yield "predict, one image", 1, "importing timm and loading DINOv2-B", loading, ours

    def cached(self):
        """Always of all the images. With --images, they are embedded at four patches, to features as wide."""

        def again(patch, **others):
            options = ("--set", f"size={2 * patch}") if len(self.many) < len(self.all) else ()
            return [self.run(self.all, *options, **others) for _ in range(2)][-1]

        earlier = self.options.earlier and again(14, out="earlier", PYTHONPATH=str(self.options.earlier))
        note = "cache filled at four patches" * (len(self.many) < len(self.all))
        yield "adapt again", len(self.all), "the earlier version", earlier, again(16, out="again")._replace(note=note)

    def avx2(self):
        """On a processor that has nothing newer, this is the `adapt` row."""
        if self.device == "cpu" and re.search("avx512|avx_vnni", Path("/proc/cpuinfo").read_text()):
            stock, name = called("stock_timm", self.few, "cpu", "float32", **ONLY_AVX2), "timm DINOv2-B in float32"
            yield "cold adapt, held to AVX2", len(self.few), name, stock, self.cold(self.few, **ONLY_AVX2)

    def openvino(self):
        if self.device == "cpu":
            called("save_stock_openvino")
            stock = called("stock_openvino", self.many)
            yield "cold adapt", len(self.many), "stock OpenVINO on SigLIP 2, embedding only", stock, self.whole()

    def torchrun(self):
        count, alone = self.options.processes, self.alone()
        shared = self.cold(self.few, launcher=(*TORCHRUN, f"--nproc-per-node={count}"))
        yield f"cold adapt, {count} processes", len(self.few), "one process", alone, shared

    def engines(self):
        files = _spread(self.few, 8 * cores() if self.device == "cpu" else 64)
        exact = called("engine", files, "torch", self.device)
        for name in ("default", "onnxruntime") if self.device == "cpu" else ("default",):
            ours = called("engine", files, name, self.device)
            yield f"SigLIP 2 alone, {name}", len(files), "torch in float32", exact, ours

    def scale(self):
        sources, targets, classes = self.options.scale
        ours = called("generated_fit", sources, targets, classes, self.device)
        yield f"fit and save, {sources:,} source embeddings of {classes:,} classes", targets, "", None, ours


def _task(office31):
    others = sorted({file.parent.name for file in office31.glob("amazon/**/*.jpg")} - set(SHARED.split()))
    return [
        file
        for domain, private in (("amazon", others[:10]), ("webcam", others[10:]))
        for file in sorted(office31.glob(f"{domain}/**/*.jpg"))
        if file.parent.name in SHARED.split() + private
    ]


def _spread(files, count):
    return [files[row] for row in np.linspace(0, len(files) - 1, min(count or len(files), len(files)), dtype=int)]


def _machine(device):
    if device == "cuda":
        import torch

        return torch.cuda.get_device_name()
    processor = Path("/proc/cpuinfo").read_text()
    newest = [flag for flag in ("avx2", "avx_vnni", "avx512_vnni", "avx512_bf16", "amx_bf16") if flag in processor]
    return " ".join([*re.findall(r"model name\s*: (.*)", processor)[:1], f"{cores()} cores", *newest])


def main():
    def absolute(text):
        return Path(text).absolute()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("office31", type=absolute, help="holds amazon/ and webcam/")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--images", type=int, help="how many of the 2,372 images adapt, fast and openvino use")
    parser.add_argument("--few", type=int, default=240, help="how many avx2 and torchrun use")
    parser.add_argument("--processes", type=int, default=2, help="under torchrun")
    parser.add_argument("--earlier", type=absolute, help="the src folder of an earlier version, as cached's baseline")
    parser.add_argument("--scale", type=int, nargs=3, default=(10**5, 10**6, 1000), help="sources, targets, classes")
    parser.add_argument("--out", type=absolute, default=Path(__file__).absolute().parent / "results/speed.csv")
    options = parser.parse_args()
    options.out.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, options.out.open("a", 1, newline="") as out:
        os.chdir(folder)
        os.environ["UNIDA_CACHE"] = "cache"
        comparisons, table = Comparisons(options), csv.writer(out, lineterminator="\n")
        if not out.tell():
            table.writerow(COLUMNS.split())
        for part in options.only:
            for work, images, baseline, theirs, ours in getattr(comparisons, part)():
                against = [baseline, f"{theirs.seconds:.2f}", round(theirs.megabytes)] if theirs else [""] * 3
                ratio = f"{theirs.seconds / ours.seconds:.2f}" if theirs else ""
                row = [work, images, *against, f"{ours.seconds:.2f}", round(ours.megabytes), ratio, ours.note]
                table.writerow([*row, _machine(options.device)])
                print(*row, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
