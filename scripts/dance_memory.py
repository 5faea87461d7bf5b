"""DANCE's quick recipe on generated embeddings, with a bounded memory, a full one, and a full one as released.

At the default size, a full memory takes about an hour of one core.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
from workloads import generated_domains, h_score

from unida import Adapter

MEMORIES = {"bounded": {}, "full": {"memory_rows": 0}, "full, as released": {"memory_rows": 0, "skip_empty": False}}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=100_000, help="in each domain")
    parser.add_argument("--classes", type=int, default=1000)
    parser.add_argument("--steps", type=int, help="default: the recipe's")
    parser.add_argument("--only", choices=MEMORIES, nargs="+", default=MEMORIES)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results/dance_memory.csv")
    options = parser.parse_args()
    source, target, truth = generated_domains(options.images, options.images, options.classes)
    options.out.parent.mkdir(exist_ok=True)
    with options.out.open("w", newline="", buffering=1) as file:
        table = csv.writer(file)
        table.writerow(["memory", "images", "classes", "steps", "device", "h_score", "mean_cosine"])
        for name in options.only:
            adapter = Adapter("dance", settings=MEMORIES[name] | {"steps": options.steps}).fit(source, target)
            mean = adapter.predictions_.embeddings.mean(0, dtype=np.float64)
            scores = f"{h_score(adapter.predictions_, truth):.1f}", f"{mean @ mean:.3f}"
            table.writerow([name, options.images, options.classes, options.steps, adapter.record_["device"], *scores])


if __name__ == "__main__":
    main()
