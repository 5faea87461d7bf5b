"""Teach `auto` one random image of each of some new classes of Office-31's open split, and score their other images.

python benchmarks/one_shot.py OFFICE31_FOLDER
"""

import sys
from itertools import permutations
from pathlib import Path

import numpy as np
from speed import SHARED

from unida import Adapter

NEW = "pen phone printer punchers ring_binder ruler scissors speaker stapler tape_dispenser trash_can"
DRAWS = 5


def images(domain, classes):
    files = [file for file in sorted(Path(sys.argv[1]).glob(f"{domain}/**/*.jpg")) if file.parent.name in classes]
    return np.array(files), np.array([file.parent.name for file in files])


def scores(source, target, truth, count, random):
    """Accuracy on the named classes, on the known ones, and the share of the other new images that stay unknown."""
    named = random.permutation(NEW.split())[:count]
    taught = [random.choice(np.flatnonzero(truth == name)) for name in named]
    labels = {target[row]: truth[row] for row in taught} or None
    predicted = np.delete(Adapter().fit(source, target, labels=labels).predictions_.label, taught)
    truth = np.delete(truth, taught)
    is_named, known = np.isin(truth, named), np.isin(truth, SHARED.split())
    shares = (predicted == truth)[is_named], (predicted == truth)[known], (predicted == "unknown")[~known & ~is_named]
    return [100 * each.mean() if len(each) else np.nan for each in shares]


for count in (0, 3, 11):
    rows = []
    for first, second in permutations(("amazon", "dslr", "webcam"), 2):
        task = images(first, SHARED.split()), *images(second, SHARED.split() + NEW.split())
        draws = [scores(*task, count, np.random.default_rng(draw)) for draw in range(DRAWS if count else 1)]
        rows.append(np.mean(draws, 0))
        print(f"{count} named, {first} > {second}: {rows[-1].round(1)}", flush=True)
    print(f"{count} named, mean: {np.mean(rows, 0).round(1)}")
