"""The figures of docs/auto.md on the user's labels, left-out, on the wide suite's open-partial tasks.

    python scripts/rule/labels.py work/ [PART]...

Each part writes its rows to scripts/results/labels-PART.csv; `curve` also draws docs/images/labels.png.
"""

import sys
import time
from statistics import fmean

import numpy as np
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from suites import SCRIPTS, answers, fitted, shuffled, suite_tasks, summary, write_rows
from tasks import Store

from unida import auto
from unida.evaluation.acceptance import acceptance_cut
from unida.model.arrays import unit

BUDGETS, BATCH = (0, 10, 20, 30, 40, 50, 60), 10


class Session:
    """A task, and a user who labels its images."""

    def __init__(self, task, classifier):
        self.task, self.names, self.rows, self.labels = task, list(task.classes), [], []
        self.learner = auto.Learner(classifier, task.target.features)

    def label(self, rows, names=None):
        names = self.task.target.labels[rows] if names is None else names
        self.names += [name for name in dict.fromkeys(names) if name not in self.names]
        self.rows, self.labels = [*self.rows, *rows], [*self.labels, *map(self.names.index, names)]
        self.learner.learn(self.task.target.features[self.rows], np.array(self.labels, int), len(self.names))
        return self

    def results(self, images=None):
        """Whether each image is right, and the confidence. One of a new class is right as unknown, or by its name."""
        images = images or self.task.target
        given, confidence = answers(self.learner.classifier, images.features)
        named = np.array(self.names)[given] == images.labels
        return np.where(given < 0, self.task.numbers(images.labels) < 0, named), confidence

    def measures(self, images=None):
        right, confidence = self.results(images)
        return {
            "accuracy": right.mean(),
            "sure_and_wrong": (~right & (confidence >= 0.9)).mean(),
            "confidence": confidence.mean(),
        }


def suggested(task, classifier, images=None, mistaken=False):
    session, random = Session(task, classifier), np.random.default_rng(0)
    for budget in BUDGETS:
        rows = session.learner.suggest(budget - len(session.rows)).tolist()
        names = task.target.labels[rows]
        if mistaken and rows:
            wrong = random.integers(len(rows))
            names[wrong] = random.choice(np.setdiff1d(task.target.labels, names[wrong]))
        yield budget, session.label(rows, names).measures(images)


def at_random(task, classifier, images=None):
    orders = [np.random.default_rng(seed).permutation(len(task.target.labels)) for seed in range(3)]
    for budget in BUDGETS:
        each = [Session(task, classifier).label(order[:budget].tolist()).measures(images) for order in orders]
        yield budget, {key: fmean(one[key] for one in each) for key in each[0]}


def plain_classifiers(task, images):
    """Trained on the image nearest each centre of k-means: alone, and with the source, each domain centred."""
    centre = unit(task.target.features).mean(0)
    target, tested = (unit(unit(each.features) - centre) for each in (task.target, images))
    source = unit(unit(task.source.features) - unit(task.source.features).mean(0))
    for budget in (10, 30, 60):
        centres = KMeans(min(budget, len(target)), n_init=1, random_state=0).fit(target).cluster_centers_
        rows = np.unique((centres @ target.T).argmax(1))
        alone = target[rows], task.target.labels[rows]
        pooled = np.concatenate([alone[0], source]), np.concatenate([alone[1], task.source.labels])
        for form, (features, labels) in {"alone": alone, "with the source": pooled}.items():
            weights = np.where(np.arange(len(labels)) < len(rows), 1, 0.1)
            given = {
                "nearest neighbour": labels[(tested @ features.T).argmax(1)],
                "logistic regression": LogisticRegression(C=100).fit(features, labels, weights).predict(tested),
            }
            for name, each in given.items():
                yield f"{name}, {form}", budget, {"accuracy": (each == images.labels).mean()}


def curve(store, dataset, task):
    first, second = (shuffled(task.target).take(slice(start, None, 2)) for start in (0, 1))
    for suffix, task, images in (("", task, task.target), (", kept out", task._replace(target=first), second)):  # noqa: B020
        classifier = fitted(store, dataset, task).classifier
        yield from ((f"suggested{suffix}", *each) for each in suggested(task, classifier, images))
        yield from ((f"random{suffix}", *each) for each in at_random(task, classifier, images))
        yield from ((name + suffix, *each) for name, *each in plain_classifiers(task, images))
        if not suffix:
            yield from (("suggested, one in ten wrong", *each) for each in suggested(task, classifier, mistaken=True))


def harm(store, dataset, task):
    """The change in accuracy on the images that were not labelled."""
    classifier, random, truth = fitted(store, dataset, task).classifier, np.random.default_rng(0), task.target.labels
    before, new = Session(task, classifier).results()[0], np.setdiff1d(truth, task.classes)
    draws = {("random labels", 10): [random.permutation(len(truth))[:10] for _ in range(10)]}
    for count in (1, 3, 8):
        draws["one new class", count] = [random.permutation(np.flatnonzero(truth == name))[:count] for name in new[:8]]
    for name, some in draws.items():
        sessions = [Session(task, classifier).label(rows.tolist()) for rows in some]
        changes = [np.delete(1.0 * each.results()[0] - before, each.rows).mean() for each in sessions]
        yield *name, {"mean_change": fmean(changes), "worst_change": min(changes)}


def acceptance(store, dataset, task):
    """1,000 draws of 100 checks, before any label and after 30."""
    session, random = Session(task, fitted(store, dataset, task).classifier), np.random.default_rng(0)
    for budget in (0, 30):
        while len(session.rows) < budget:
            session.label(session.learner.suggest(BATCH).tolist())
        right, confidence = (np.delete(each, session.rows) for each in session.results())
        for precision in (0.9, 0.95):
            draws = random.integers(len(right), size=(1_000, 100))
            cuts = [acceptance_cut(confidence, confidence[rows], right[rows], precision) for rows in draws]
            met = fmean(each.cut is None or right[confidence >= each.cut].mean() >= precision for each in cuts)
            yield f"precision {precision}", budget, {"met": met, "accepted": fmean(each.share for each in cuts)}


def speed(sizes):
    """Seconds to learn ten more labels and choose the next ten, on generated embeddings of 100 classes."""
    random = np.random.default_rng(0)
    centres = random.standard_normal((120, 768), np.float32)
    for images in sizes:
        labels, truth = np.arange(2_000) % 100, random.integers(120, size=images)
        source, target = (random.standard_normal((len(each), 768), np.float32) for each in (labels, truth))
        source += centres[labels] / 3
        target += centres[truth] / 3
        learner, seconds = auto.Learner(auto.fit(source, labels, target, classes=100).classifier, target), []
        for count in range(1_000, 1_040, 10):
            started = time.perf_counter()
            learner.learn(target[:count], truth[:count], 120)
            learner.suggest(10)
            seconds.append(time.perf_counter() - started)
        yield {"images": images, "first_1000_labels": seconds[0], "ten_more": fmean(seconds[1:])}


def draw_curve(rows):
    from matplotlib.figure import Figure

    axes = Figure(figsize=(6, 3.6), layout="tight").add_subplot(xlabel="Labels", ylabel="Accuracy, %")
    for variant in dict.fromkeys(row["variant"] for row in rows if "kept out" not in row["variant"]):
        own = [row for row in rows if row["variant"] == variant]
        budgets = sorted({row["labels"] for row in own})
        means = [
            float(summary([row for row in own if row["labels"] == each], "accuracy").split()[0]) for each in budgets
        ]
        axes.plot(budgets, means, "o-" if variant == "suggested" else ".--", label=variant)
    axes.legend(fontsize=8)
    axes.figure.savefig(SCRIPTS.parent / "docs/images/labels.png", dpi=110)


PARTS = {"curve": curve, "harm": harm, "acceptance": acceptance}
SIZES = {"speed": (50_000, 100_000), "speed-large": (500_000,)}

if __name__ == "__main__":
    store = Store(sys.argv[1])
    for part in sys.argv[2:] or [*PARTS, *SIZES]:
        if part in SIZES:
            write_rows(f"labels-{part}", rows := list(speed(SIZES[part])))
            print(*rows, sep="\n")
            continue
        rows = [
            {"dataset": dataset, "pair": pair, "variant": variant, "labels": budget} | row
            for dataset, _, pair, task in suite_tasks(store, only="open-partial")
            for variant, budget, row in PARTS[part](store, dataset, task)
        ]
        write_rows(f"labels-{part}", rows)
        for variant, budget in dict.fromkeys(
            (row["variant"], row["labels"]) for row in rows if row["labels"] not in (20, 40, 50)
        ):
            own = [row for row in rows if (row["variant"], row["labels"]) == (variant, budget)]
            for measure in list(own[0])[4:]:
                print(f"{variant:46}{budget:3} {measure:15}{summary(own, measure)}")
        if part == "curve":
            draw_curve(rows)
