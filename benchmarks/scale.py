"""Fit generated embeddings as the target grows, each fit in a process of its own, and print time, memory and score.

    python benchmarks/scale.py [--targets N ...] [--source N] [--classes N] [--exact-up-to N]

The time and the peak are of `Adapter.fit` and `save`, with both arrays in memory. Run it on an idle Linux machine.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

DIMENSIONS, NOISE, SHIFT = 768, 2.5, 0.5  # the last two beside class centres of deviation 1
EXACT = {"auto": {"sample": 10**9}, "dance": {"memory_rows": 0}}  # the settings that use every target image


def domain(random, centres, images):
    labels = random.integers(len(centres), size=images)
    embeddings = random.standard_normal((images, DIMENSIONS), dtype=np.float32)
    embeddings *= NOISE
    for start in range(0, images, 10_000):  # all at once would double the peak
        embeddings[start : start + 10_000] += centres[labels[start : start + 10_000]]
    return embeddings, labels


def fit(method, settings, sources, targets, classes):
    """Seconds, peak gigabytes and H-score. A fifth of the source's classes are gone, and as many are new."""
    from unida import Adapter

    random, gone = np.random.default_rng(0), classes // 5
    centres = random.normal(size=(classes + gone, DIMENSIONS))
    source = domain(random, centres[:classes], sources)
    target, labels = domain(random, centres[gone:] + SHIFT * random.normal(size=DIMENSIONS), targets)
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        adapter = Adapter(method, settings=settings, device="cpu").fit(source, target)
        adapter.save(folder)
        seconds, peak = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    predicted, known = np.asarray(adapter.predictions_), labels + gone < classes
    right, rejected = (predicted == labels + gone)[known].mean(), (predicted == -1)[~known].mean()
    return seconds, peak, 200 * right * rejected / max(right + rejected, 1e-12)


def apart(*arguments):
    with ProcessPoolExecutor(1) as process:
        return process.submit(fit, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--methods", nargs="+", choices=EXACT, default=list(EXACT))
    parser.add_argument("--targets", nargs="+", type=int, default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--source", type=int, default=100_000)
    parser.add_argument("--classes", type=int, default=1_000)
    parser.add_argument("--exact-up-to", type=int, default=100_000, help="the largest target to fit exactly too")
    options = parser.parse_args()
    print("| Method | Target | Seconds | Peak GB | H-score | H-score, exact |\n|---|---|---|---|---|---|")
    for method in options.methods:
        for targets in options.targets:
            sizes = options.source, targets, options.classes
            seconds, peak, score = apart(method, {}, *sizes)
            exact = f"{apart(method, EXACT[method], *sizes)[2]:.1f}" if targets <= options.exact_up_to else ""
            print(f"| `{method}` | {targets:,} | {seconds:.0f} | {peak:.1f} | {score:.1f} | {exact} |", flush=True)


if __name__ == "__main__":
    main()
