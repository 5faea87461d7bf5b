"""The figures of docs/auto.md on labelling without the user's labels. All are of the saved model, and left-out.

    python scripts/rule/measure.py work/ [PART]...

Each part writes its rows to scripts/results/auto-PART.csv. The work folder is that of embed.py and train.py.
"""

import sys
import time

import numpy as np
from suites import answers, fitted, measures, shuffled, suite_tasks, summary, write_rows
from tasks import Store, frames

from unida import Adapter
from unida.benchmark.variations import stress_tasks
from unida.model.arrays import unit

NAMED = ("grocery", "clothing", "cats", "sketches", "landuse")  # the datasets whose class names describe their pictures
HARD = ("1 source image a class", "10% unknown", "90% unknown", "imbalanced 20 to 1")  # shown beside the baselines


def scored(store, dataset, task, on=None):
    """`on` are the images to score, if not the target's."""
    started, on = time.process_time(), on or task.target
    fit, truth = fitted(store, dataset, task), task.numbers(on.labels)
    given, confidence = answers(fit.classifier, on.features)
    accuracy, share = fit.expected_accuracy, fit.unknown_share
    return measures(given, confidence, truth) | {
        "share_error": abs(share.value - (truth < 0).mean()),
        "accuracy_range_held": float(accuracy.low <= (given == truth).mean() <= accuracy.high),
        "share_range_held": float(share.low - 0.005 <= (truth < 0).mean() <= share.high + 0.005),  # as it is printed
        "expected_accuracy": accuracy.value,
        "accuracy_range": accuracy.high - accuracy.low,
        "far_apart": float(fit.far_apart),
        "seconds": time.process_time() - started,
    }


def rival(method, task, **settings):
    source = task.source.features, task.numbers(task.source.labels)
    predictions = Adapter(method, settings=settings).fit(source, task.target.features).predictions_
    return measures(np.asarray(predictions), predictions.confidence, task.numbers(task.target.labels))


def plain(suite):
    def part(store):
        for *name, task in suite_tasks(store, suite):
            yield *name, "auto", scored(store, name[0], task)

    return part


def shipped(store):
    """The classic suite under the rule that users get, which has learnt from it."""
    for *name, task in suite_tasks(store, "suite"):
        yield *name, "auto", scored(store, None, task)


def engines(store):
    """What 8-bit products and --fast cost, under the shipped rule. `same` is the share of float32's answers kept."""
    kinds = "siglip", "default", "fast"
    for tasks in zip(*(suite_tasks(store, embedding=kind) for kind in kinds), strict=True):
        found = [answers(fitted(store, None, task).classifier, task.target.features) for *_, task in tasks]
        exact = unit(tasks[0][-1].target.features)
        for kind, (*name, task), (given, confidence) in zip(kinds, tasks, found, strict=True):
            cosine = (unit(task.target.features) * exact).sum(1).mean()
            row = measures(given, confidence, task.numbers(task.target.labels))
            yield *name, kind, row | {"cosine": cosine, "same": (given == found[0][0]).mean()}


def backbones(store):
    """On the same third of the images."""
    for embedding in ("third", "dino"):
        for *name, task in suite_tasks(store, embedding=embedding):
            yield *name, embedding, scored(store, name[0], task)


def baselines(store):
    for *name, task in suite_tasks(store):
        for method in ("source-only", "dance"):
            yield *name, method, rival(method, task)


def adapter(store):
    """What DANCE's linear adapter does: the wide suite without it, and aerial scenes with it and without."""
    for *name, task in suite_tasks(store):
        yield *name, "wide, frozen", rival("dance", task, encoder_rate=0)
    for *name, task in suite_tasks(store, "suite"):
        for variant, rate in {"aerial, trained": None, "aerial, frozen": 0}.items() if name[0] == "aerial" else ():
            yield *name, variant, rival("dance", task, encoder_rate=rate)


def names(store):
    random = np.random.default_rng(0)
    for *name, task in suite_tasks(store):
        variants = {
            "no names": task._replace(names=None),
            "meaningless names": task._replace(names=store.meaningless(len(task.classes), random)),
            "shuffled names": task._replace(names=random.permutation(task.names)),
        }
        if name[0] in NAMED:
            variants["names alone"] = task._replace(source=task.source.take(slice(0)))
        for variant, each in variants.items():
            yield *name, variant, scored(store, name[0], each)


def later(store):
    """Images that come after fitting: more of the same, and those of classes that the target lacked."""
    for dataset, shift, pair, task in suite_tasks(store):
        first, second = (shuffled(task.target).take(slice(start, None, 2)) for start in (0, 1))
        classifier = fitted(store, dataset, task._replace(target=first)).classifier
        for variant, half in {"fitted half": first, "other half": second}.items():
            row = measures(*answers(classifier, half.features), task.numbers(half.labels))
            yield dataset, shift, pair, variant, row | {"drift": classifier.drift(half.features)}
        if shift == "open-partial":
            late = np.isin(task.target.labels, np.unique(task.target.labels)[1::3])
            classifier = fitted(store, dataset, task._replace(target=task.target.take(~late))).classifier
            features, truth = task.target.features[late], task.numbers(task.target.labels[late])
            row = measures(*answers(classifier, features), truth) | {"drift": classifier.drift(features)}
            yield dataset, shift, pair, "later classes", row


def stress(store):
    """Where a case adds to the target, only the images that were there before are scored."""
    random = np.random.default_rng(0)
    listed = {(dataset, pair): task for dataset, _, pair, task in suite_tasks(store, only="open-partial")}
    for dataset, case, pair, task in suite_tasks(store, draw=stress_tasks):
        before = listed[dataset, pair].target
        yield (
            dataset,
            "open-partial",
            pair,
            case,
            scored(store, dataset, task, before if case.startswith("with") else None),
        )
        if case == "with others in the source's style":
            yield (
                dataset,
                "open-partial",
                pair,
                "without those others",
                scored(store, dataset, task._replace(target=before)),
            )
        if case == "with 60 copies":
            burst = before + frames(before, random.integers(len(before.labels)), 60, random)
            yield (
                dataset,
                "open-partial",
                pair,
                "with 60 frames",
                scored(store, dataset, task._replace(target=burst), before),
            )
            yield dataset, "open-partial", pair, "unchanged", scored(store, dataset, listed[dataset, pair])


def small(store):
    """Fifty images are cut into small targets. Each is fitted alone, and their answers are scored as one."""
    for *name, task in suite_tasks(store, only="open-partial"):
        task = task._replace(target=shuffled(task.target).take(slice(50)))
        yield *name, "source-only", rival("source-only", task)
        for size in (1, 3, 10, 50):
            parts = [task.target.take(slice(start, start + size)) for start in range(0, len(task.target.labels), size)]
            found = [
                answers(fitted(store, name[0], task._replace(target=each)).classifier, each.features) for each in parts
            ]
            yield *name, f"targets of {size}", measures(*np.concatenate(found, 1), task.numbers(task.target.labels))


def stress_baselines(store):
    for dataset, case, pair, task in suite_tasks(store, draw=stress_tasks):
        for method in ("source-only", "dance") if case in HARD else ():
            yield dataset, "open-partial", pair, f"{case}: {method}", rival(method, task)


PARTS = {
    "wide": plain("wide"),
    "names": names,
    "later": later,
    "stress": stress,
    "small": small,
    "baselines": baselines,
    "stress-baselines": stress_baselines,
    "adapter": adapter,
    "classic": plain("suite"),
    "shipped": shipped,
    "engines": engines,
    "backbones": backbones,
}

if __name__ == "__main__":
    store = Store(sys.argv[1])
    for part in sys.argv[2:] or PARTS:
        keys = ("dataset", "shift", "pair", "variant")
        rows = [dict(zip(keys, name, strict=True)) | row for *name, row in PARTS[part](store)]
        write_rows(f"auto-{part}", rows)
        for variant in dict.fromkeys(row["variant"] for row in rows):
            own = [row for row in rows if row["variant"] == variant]
            for measure in list(own[0])[len(keys) :] if variant == "auto" else ["score"]:
                print(f"{variant[:34]:35}{measure:20}{summary(own, measure)}", flush=True)
