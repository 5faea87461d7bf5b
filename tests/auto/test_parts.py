"""Each formula against a naive version or a library's."""

import numpy as np
import pytest
import torch
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score

from unida.auto import neighbours
from unida.auto.evidence import Graph, _balanced
from unida.auto.fitting import examine
from unida.auto.rule import load_rule, logits
from unida.auto.source import first_of_each, summarise
from unida.model import arrays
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
    graph, renamed = (examine(summarise(source, each, 6), target, None, None)[1].graph for each in (labels, 5 - labels))
    trained = logits(
        {name: torch.from_numpy(each) for name, each in network.items()}, Graph(*map(torch.from_numpy, graph))
    )
    np.testing.assert_allclose(logits(network, graph)[-1], trained[-1], atol=1e-3)
    np.testing.assert_allclose(logits(network, graph)[-1], logits(network, renamed)[-1], atol=1e-2)
