"""The numbers that the learned rule reads, for each target image and each of its few likeliest classes.

A *view* is one way to score every image against every class. Each is read in units of its own good matches, so the
numbers mean the same for any embeddings and any distance between the domains. The rule's weights depend on what
the numbers are and on their order, so any change here needs scripts/rule/train.py to be run again.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from unida.auto.neighbours import BLOCK, edge_weights, nearest, smoothed
from unida.auto.source import Source, first_of_each, held_out_cosines
from unida.auto.space import Space, gap
from unida.model.arrays import Array, joined, softmax, top, unit

CANDIDATES = 4
NEIGHBOURS, CLOSE_NEIGHBOURS = 10, 3
EXAMPLES = 8_000  # source images that each target image is compared with, and at most 16 a class
REDUCED = 48  # dimensions in which the rule forms its own class means
LEAST_MATCH, USUAL_MATCH, FEW = 0.05, 0.5, 4  # a target of a few images may hold no good match, so the usual counts too
TEXT_SCALE = 10.0  # brings cosines between pictures and texts near those between pictures
LEAST_TRUST = 0.3  # names that agree less with the source's pictures are ignored
SYNONYM = 0.9  # a word this close to a class's name is no rival to it


class Graph(NamedTuple):
    """One task, or several side by side."""

    evidence: Array  # images x candidates x numbers; the first number says whether there is such a candidate
    candidates: Array  # their classes
    neighbours: Array  # images x NEIGHBOURS
    weights: Array  # of the neighbours
    points: Array  # images x REDUCED
    task: Array  # of each image


@dataclass(frozen=True)
class Evidence:
    graph: Graph
    points: np.ndarray
    neighbourhoods: np.ndarray  # the points, smoothed
    neighbour_cosines: np.ndarray  # to the nearest other image
    prototypes: np.ndarray  # a point's product with one is about 1 where it matches that class well


def gather(
    source: Source, space: Space, target: np.ndarray, names: np.ndarray | None, words: np.ndarray | None
) -> Evidence:
    """`target` holds unit features; `names` and `words` are text embeddings of the classes and of other things."""
    pictured = source.counts > 0
    pictures = space.source(source.means) * pictured[:, None]
    rows = first_of_each(source.labels, min(16, max(2, EXAMPLES // len(pictures))))
    rows = rows[source.labels[rows].argsort(kind="stable")]
    examples, labels = space.source(source.features[rows]), source.labels[rows]
    texts = np.zeros_like(pictures) if names is None else unit((names - names.mean(0)) @ space.whitening)
    agreement = _agreement(pictures, texts, pictured)
    trust = np.float32(max(0, 2 * agreement[pictured].mean() - 1) if pictured.sum() > 1 else names is not None)
    if names is not None and pictured.all() and trust < LEAST_TRUST:
        return gather(source, space, target, None, None)
    recall = _recall(examples, labels, texts) * (names is not None)

    points, unmoved = space.target(target), space.source(target)
    cosines, others = nearest(points, NEIGHBOURS)
    weights = edge_weights(cosines, others)
    wide = smoothed(points, weights, others)
    close = others[:, :CLOSE_NEIGHBOURS]
    near = smoothed(points, edge_weights(cosines[:, :CLOSE_NEIGHBOURS], close), close)
    lengths = [np.linalg.norm(each, axis=1) for each in (near, wide)]
    near, wide = unit(near), unit(wide)

    share = np.where(pictured, 0.45 * trust * (recall + recall.mean()) / 2, 1).astype(np.float32)[:, None]
    prototypes = (1 - share) * pictures / _good_match(near @ pictures.T) + share * texts / _good_match(near @ texts.T)
    both = (points + near + wide) @ prototypes.T / 3
    candidates = top(both, min(CANDIDATES, len(pictures)))[1]

    def read(scores: np.ndarray) -> np.ndarray:
        return _read(scores, candidates)

    # For each class, the images that match it well and no other class better.
    best = _best_of_each_class(2 * both - both.max(1, keepdims=True))[1]
    of_best = best, np.arange(len(best))[:, None]
    to_best = wide @ unit(near[best].mean(1)).T
    raw = target @ unit(source.means).T
    logits = np.zeros_like(raw) if names is None else TEXT_SCALE * target @ names.T
    smooth_logits = logits if names is None else smoothed(logits, weights, others)
    views = [
        *(read(each @ pictures.T) for each in (points, near, wide, unmoved)),
        read(points @ _contrasts(pictures).T),
        read(_nearest_examples(points, examples, labels, len(pictures))),
        read((raw - raw.sum() / max(1, len(raw) * pictured.sum())) * pictured / (1.01 - raw.max())),
        *(read(each @ texts.T) for each in (points, wide)),
        *(read(each - logits.mean()) for each in (logits, smooth_logits)),
        read(both),
        read(to_best),
    ]
    profiles, kinship = points @ unit(prototypes).T, unit(prototypes) @ unit(prototypes).T
    own, other = _source_cosines(examples, labels, len(pictures))
    kin = (kinship - 2 * np.eye(len(kinship), dtype=np.float32)).max(1)  # the cosine of each class's nearest other
    rivals, rivals_of_means = np.split(_rivals(np.concatenate([target, source.means]), names, words), [len(target)])
    # A poor name loses to other words even on its own class's pictures.
    usual_rivalry = rivals_of_means - (0 if names is None else TEXT_SCALE * (source.means * names).sum(1))
    by_pair = [
        _reached(best, weights, others),
        _ranks(both),
        _ratio(1 - to_best, 1 - kin),
        _ratio(1 - to_best, 1 - cosines[:, 2:3]),
        _ratio(1 - to_best, 1 - to_best[of_best].mean(1)),
        _ratio(both[of_best].mean(1) - both, 1 - kin),
        *((each @ pictures.T - other) / (own - other + 0.1) * (own > 0) for each in (points, unmoved)),
        _balanced(both, 0.1, 0.5),
        _balanced(both, 0.05, 0.9),
        unit(profiles) @ unit(kinship).T,
        logits,
        softmax(10 * logits),
        *map(_above_others, (both, to_best, smooth_logits)),
        (rivals[:, None] - logits - usual_rivalry) * pictured,
    ]
    by_class = [pictured, np.log1p(source.counts.clip(max=20)) / 3, kin, agreement, own, recall, usual_rivalry]
    by_image = [
        *cosines[:, [0, 2, 9]].T,
        cosines[:, :3].mean(1) - np.median(cosines[:, :3].mean(1)),
        *lengths,
        *_style(space, target),
        rivals - logits.max(1),
        smoothed(rivals[:, None], weights, others)[:, 0] - logits.max(1),
    ]
    sizes = 1 / np.sqrt([len(target), len(pictures)])
    by_task: list[Any] = [names is not None, trust, recall.mean(), other, gap(source, space), *sizes]
    ones = np.ones_like(candidates, np.float32)
    columns = [
        ones,
        *(np.take_along_axis(each, candidates, 1) for each in by_pair),
        *(each[candidates] for each in by_class),
        *(ones * each[:, None] for each in by_image),
        *(ones * each for each in by_task),
    ]
    evidence, absent = joined(np.stack(columns, -1), *views).clip(-4, 4), (0, CANDIDATES - candidates.shape[1])
    graph = Graph(
        np.pad(evidence, ((0, 0), absent, (0, 0))).astype(np.float32),
        np.pad(candidates, ((0, 0), absent)),
        others,
        weights,
        _reduced(unit(points + near)),
        np.zeros(len(target), np.int64),
    )
    return Evidence(graph, points, wide, cosines[:, 0], prototypes)


def _best_of_each_class(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return top(scores.T, min(5, 1 + len(scores) // 20))


def _good_match(scores: np.ndarray) -> np.float32:
    """What the best images score for the quarter of the classes that are best matched."""
    best = np.sort(_best_of_each_class(scores)[0].mean(1))
    seen = best[-max(1, len(best) // 4) :].mean()
    return np.float32(max(LEAST_MATCH, (len(scores) * seen + FEW * USUAL_MATCH) / (len(scores) + FEW)))


def _read(scores: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """A view's score, its lead over the other classes, the class's best scores, and the view's good match."""
    own, good = np.take_along_axis(scores, candidates, 1), _good_match(scores)
    first, second = np.split(top(scores, 2)[0], 2, axis=1)
    lead, best = own - np.where(own < first, first, second), _best_of_each_class(scores)[0].mean(1)[candidates]
    return np.stack([own / good, lead / good, best / good, np.full_like(own, min(good, 1))], -1)


def _above_others(scores: np.ndarray) -> np.ndarray:
    """From 0 for what images score for their second class, as if the first were unknown, to 1 for the best."""
    first, second = top(scores, 2)[0].T
    low = np.quantile(second, 0.75)
    return (scores - low) / (np.quantile(first, 0.9) - low + 0.1)


def _recall(examples: np.ndarray, labels: np.ndarray, texts: np.ndarray) -> np.ndarray:
    """For each class, the share of its pictures that its own name fits best."""
    right = (examples @ texts.T).argmax(1) == labels
    return np.bincount(labels, right, len(texts)) / np.bincount(labels, minlength=len(texts)).clip(1)


def _agreement(pictures: np.ndarray, texts: np.ndarray, pictured: np.ndarray) -> np.ndarray:
    """For each class, the share of other names that fit its pictures less than its own. Chance gives a half."""
    fits = pictures @ texts.T
    beaten = np.sign(fits.diagonal()[:, None] - fits).sum(1) / (len(fits) - 1)
    return (1 + beaten * pictured) / 2


def _contrasts(prototypes: np.ndarray) -> np.ndarray:
    """What sets each class apart from those like it: the weights of a ridge regression."""
    gram = prototypes @ prototypes.T
    gram[np.diag_indices_from(gram)] += 0.3
    return unit(np.linalg.solve(gram, prototypes))


def _nearest_examples(points: np.ndarray, examples: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    scores, (present, starts) = np.zeros((len(points), classes), np.float32), np.unique(labels, return_index=True)
    for start in range(0, len(points) if len(labels) else 0, BLOCK):
        block = slice(start, start + BLOCK)
        scores[block, present] = np.maximum.reduceat(examples @ points[block].T, starts).T
    return scores


def _source_cosines(examples: np.ndarray, labels: np.ndarray, classes: int) -> tuple[np.ndarray, np.float32]:
    """How well the source's images match their own class, for each class, and the best of the others."""
    cosines, own = (
        held_out_cosines(examples, labels, np.ones(len(labels), bool), classes),
        np.eye(classes, dtype=bool)[labels],
    )
    other = np.float32(np.where(own, 0, cosines).max(1).sum() / max(1, len(labels)))
    means = np.bincount(labels, cosines[own], classes) / np.bincount(labels, minlength=classes).clip(1)
    return np.where(means > 0, means.clip(other), 0).astype(np.float32), other


def _reached(best: np.ndarray, weights: np.ndarray, others: np.ndarray) -> np.ndarray:
    """How much of each image's neighbourhood is made of each class's best images. Another cluster has none of them."""
    seeds = np.zeros((len(others), len(best)), np.float32)
    seeds[best, np.arange(len(best))[:, None]] = 1
    return np.log(smoothed(seeds, weights, others) + 0.01) / 3


def _ranks(scores: np.ndarray) -> np.ndarray:
    """Each image's place among a class's matches, in units of a usual class's size."""
    closest = scores.argmax(1)
    usual = np.quantile(np.bincount(closest)[closest], 0.25)
    return np.log((-scores).argsort(0).argsort(0) / usual + 0.5, dtype=np.float32) / 2


def _ratio(distance: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.log((distance.clip(0) + 0.03) / (other.clip(0) + 0.03)) / 2


def _balanced(scores: np.ndarray, temperature: float, strength: float) -> np.ndarray:
    """Assignments in which classes tend to equal shares, by Sinkhorn's iteration."""
    plan, scale = softmax(scores / temperature) + np.float32(1e-12), np.ones(scores.shape[1], np.float32)
    for _ in range(10):
        scale = ((1 / (plan @ scale)) @ plan * (len(scale) / len(plan))) ** -strength
    return plan * scale / (plan @ scale)[:, None]


def _rivals(target: np.ndarray, names: np.ndarray | None, words: np.ndarray | None) -> np.ndarray:
    """Each image's best match among words for other things."""
    if names is None or words is None:
        return np.zeros(len(target), np.float32)
    words = words[(words @ names.T).max(1) < SYNONYM]
    blocks = [(target[i : i + BLOCK] @ words.T).max(1, initial=0) for i in range(0, len(target), BLOCK)]
    return TEXT_SCALE * np.concatenate(blocks)


def _style(space: Space, target: np.ndarray) -> list[np.ndarray]:
    """Where an image lies from the source (-1) to the target (0), its length, and how far apart the domains are."""
    centred, shift = target @ space.whitening - space.target_centre, space.target_centre - space.source_centre
    lengths, gap = np.linalg.norm(centred, axis=1) + 1e-9, np.linalg.norm(shift)
    usual = np.median(lengths)
    return [
        centred @ unit(shift) / (gap + 0.1 * usual),
        np.log(lengths / usual),
        np.full_like(lengths, gap / usual / 2),
    ]


def _reduced(points: np.ndarray) -> np.ndarray:
    """On the main directions, found by power iteration from the first points."""
    directions = points[:REDUCED].T
    for _ in range(2):
        directions = np.linalg.qr(points.T @ (points @ directions))[0]
    return np.pad(unit(points @ directions), ((0, 0), (0, REDUCED - directions.shape[1])))
