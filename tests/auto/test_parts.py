"""Each formula against a naive version or a library's."""

import numpy as np
import pytest
import torch
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score

from unida.auto import neighbours
from unida.auto.evidence import Graph, _balanced, gather
from unida.auto.rule import load_rule, logits
from unida.auto.source import first_of_each, summarise
from unida.auto.space import adapted_space, fit_space
from unida.model import arrays
from unida.model.anchors import AnchorClassifier
from unida.model.arrays import unit


def blobs(count=90, dim=12, seed=0):
    random = np.random.default_rng(seed)
    labels = random.integers(6, size=count)
    return unit(random.normal(size=(6, dim))[labels] + 0.6 * random.normal(size=(count, dim))).astype(
        np.float32
    ), labels


def test_neighbours_do_not_depend_on_the_block(monkeypatch):
    monkeypatch.setattr(neighbours, "BLOCK", 7)
    points = blobs()[0]
    products = points @ points.T - 9 * np.eye(len(points))
    assert (neighbours.nearest(points, 4)[1] == (-products).argsort(1)[:, :4]).all()
    assert neighbours.nearest(points[:2], 3)[1].tolist() == [[1, 0, 0], [0, 1, 1]]


def test_leaders_are_those_of_a_walk_in_order(monkeypatch):
    monkeypatch.setattr(neighbours, "BLOCK", 7)
    points, expected = blobs()[0], []
    for row, point in enumerate(points):
        expected.append(next((each for each in sorted(set(expected)) if point @ points[each] > 0.8), row))
    assert neighbours.leaders(points, 0.8).tolist() == expected != list(range(len(points)))


@pytest.mark.parametrize("least", [0.2, 0.5, 0.8])
def test_clusters_are_those_of_average_linkage(least):
    points = blobs()[0]
    members = neighbours.clusters(points, least)
    assert adjusted_rand_score(members, fcluster(linkage(points, "average", "cosine"), 1 - least, "distance")) == 1
    assert (np.diff(np.bincount(members)) <= 0).all()


def test_source_accuracy_leaves_each_image_out():
    points = blobs(dim=200)[0]
    assert summarise(points, np.arange(len(points)) % 3, 3).accuracy < 0.6


def test_first_of_each():
    assert first_of_each(np.array([5, 5, 2, 5, 2, 2, 7]), 2).tolist() == [0, 1, 2, 4, 6]


def test_balancing_evens_out_the_classes():
    scores = np.random.default_rng(0).normal(size=(200, 4)).astype(np.float32) + np.float32([2, 0, 0, 0])
    np.testing.assert_allclose(_balanced(scores, 1, 1).sum(0), 50, rtol=0.01)


def test_array_operations_agree_in_numpy_and_torch():
    points, labels = blobs()
    for convert in (np.asarray, torch.from_numpy):
        sums = arrays.sums_by(convert(labels), convert(points), 7)
        np.testing.assert_allclose(sums, np.eye(7)[labels].T @ points, atol=1e-5)
        np.testing.assert_array_equal(arrays.top(convert(points), 3)[1], (-points).argsort(1)[:, :3])
        np.testing.assert_allclose(arrays.softmax(convert(points)), torch.from_numpy(points).softmax(1), atol=1e-6)


def test_the_rule_is_the_same_in_training_and_ignores_the_order_of_classes():
    (source, labels), target, network = blobs(), blobs(150)[0][90:], load_rule().networks[0]
    sources = [summarise(source, each, 6) for each in (labels, 5 - labels)]
    graph, renamed = (gather(each, fit_space(each, target), target, None, None).graph for each in sources)
    trained = logits(
        {name: torch.from_numpy(each) for name, each in network.items()}, Graph(*map(torch.from_numpy, graph))
    )
    np.testing.assert_allclose(logits(network, graph)[-1], trained[-1], atol=1e-3)
    np.testing.assert_allclose(logits(network, graph)[-1], logits(network, renamed)[-1], atol=1e-2)


def test_first_answers_remove_what_varies_only_in_the_target():
    points, labels = blobs(1_200, 40)
    source, target, truth = summarise(points[:600], labels[:600], 6), points[600:].copy(), labels[600:]
    target[:, :2] += np.random.default_rng(0).normal(0.5, 0.8, (600, 2))
    answers = np.eye(7, dtype=np.float32)[truth]
    before, after = (
        (space.target(target) * space.source(source.means)[truth]).sum(1).mean()
        for space in (fit_space(source, target), adapted_space(source, target, answers))
    )
    assert after > before + 0.05
    all_unknown = adapted_space(source, target, np.eye(7, dtype=np.float32)[[6] * 600])
    np.testing.assert_allclose(all_unknown.target(target), fit_space(source, target).target(target), atol=1e-5)


@pytest.mark.parametrize("powers", [(1, 1), (0.1, 0.3), (2, 3)])
def test_tempering_changes_the_confidence_and_not_the_answer(powers):
    before = np.random.default_rng(0).dirichlet([0.5, 0.5, 0.5, 1.5], 200)
    after = AnchorClassifier({"powers": powers}).tempered(before)
    odds, known = (before[:, -1] / (1 - before[:, -1])) ** powers[0], before[:, :-1] ** powers[1]
    np.testing.assert_allclose(after, np.c_[known / known.sum(1, keepdims=True), odds] / (1 + odds)[:, None], atol=1e-9)
    np.testing.assert_array_equal(after[:, -1] > 0.5, before[:, -1] > 0.5)
    np.testing.assert_array_equal(after[:, :-1].argmax(1), before[:, :-1].argmax(1))
