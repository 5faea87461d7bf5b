import numpy as np
import pytest
import torch
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score
from torch.nn.functional import normalize
from toys import shifted_embeddings, state

from unida import Adapter
from unida.methods.auto import clusters, method, neighbours, space


def fitted(source, target, **settings):
    return Adapter("auto", settings=settings).fit(source, target)


def accuracy(predictions, truth):
    return np.mean(predictions.label == np.where(np.isin(truth, predictions.classes), truth, "unknown"))


def unit_points(count, dim):
    return normalize(torch.randn(count, dim, generator=torch.Generator().manual_seed(0)))


@pytest.mark.parametrize(("gone", "new"), [(0, 0), (4, 0), (0, 4), (3, 3)])
def test_one_setting_suits_every_shift(gone, new):
    source, (target, truth) = shifted_embeddings(gone=gone, new=new, dim=256)
    adapter = fitted(source, target)
    assert accuracy(adapter.predictions_, truth) > 0.98
    assert adapter.record_["findings"]["estimated unknown share"] == pytest.approx(new / (6 + new), abs=0.02)
    assert adapter.record_["findings"]["held-out source accuracy"] == 1
    assert not adapter.record_["warnings"]


@pytest.mark.parametrize(
    "shape",
    [
        {"shared": 2, "gone": 0, "new": 0},
        {"shared": 2, "gone": 0, "new": 2},
        {"shared": 1, "gone": 7, "new": 0},
        {"shared": 2, "gone": 2, "new": 18},
        {"per_class": 5},
        {"shared": 150, "gone": 30, "new": 30, "per_class": 8},
    ],
    ids=str,
)
def test_awkward_shapes(shape):
    source, (target, truth) = shifted_embeddings(dim=256, **shape)
    assert accuracy(fitted(source, target).predictions_, truth) > 0.95


def test_the_better_cluster_takes_a_class_from_its_look_alike():
    (embeddings, labels), (target, truth) = shifted_embeddings(gone=0, new=1, dim=256)
    target[truth == "class 6"] += 0.4 * embeddings[labels == "class 0"].mean(0)
    with_rivals, without = (fitted((embeddings, labels), target, **each).predictions_ for each in ({}, {"rivalry": 0}))
    assert set(with_rivals.label[truth == "class 6"]) == {"unknown"}
    assert set(without.label[truth == "class 6"]) == {"class 0"}


def test_unknown_classes_are_the_groups():
    source, (target, truth) = shifted_embeddings(new=4, dim=256)
    predictions = fitted(source, target).predictions_
    known = np.isin(truth, predictions.classes)
    assert set(predictions.group[known]) == {""}
    assert set(predictions.group[~known]) == {"1", "2", "3", "4"}
    assert adjusted_rand_score(truth[~known], predictions.group[~known]) == 1


def test_predicts_classes_that_the_target_never_showed():
    source, (target, truth) = shifted_embeddings(dim=256)
    seen = ~np.isin(truth, ["class 0", "class 8"])  # one known and one unknown
    assert accuracy(fitted(source, target[seen]).predict(target[~seen]), truth[~seen]) > 0.95


def test_learns_from_a_bounded_sample():
    source, (target, truth) = shifted_embeddings(per_class=100, dim=256)
    adapter = fitted(source, target, sample=200)
    assert accuracy(adapter.predictions_, truth) > 0.98
    assert len(state(adapter)["method.contest.clusters"]) < 20


def test_images_beyond_the_sample_fill_its_clusters(monkeypatch):
    source, (target, _) = shifted_embeddings(per_class=100, dim=256)
    exact, filled = (state(fitted(source, target, sample=each)) for each in (900, 200))
    monkeypatch.setattr(method, "ABSORBED", 1)
    bare = state(fitted(source, target, sample=200))
    pulls, match = "method.contest.pulls", "method.contest.good_match"
    torch.testing.assert_close(filled[pulls], exact[pulls])
    assert bare[pulls].max() < exact[pulls].min()
    assert abs(filled[match] - exact[match]) < abs(bare[match] - exact[match])


def test_scale_of_the_embeddings_does_not_matter():
    (embeddings, labels), (target, _) = shifted_embeddings()
    plain, scaled = (fitted((each * embeddings, labels), each * target).predictions_ for each in (1, 1024))
    np.testing.assert_allclose(plain.unknown_score, scaled.unknown_score, atol=1e-3)


def test_strictness_trades_unknowns_for_knowns():
    source, (target, _) = shifted_embeddings()
    runs = [Adapter("auto", strictness=each).fit(source, target) for each in (0, 0.5, 0.9999)]
    none, some, most = (np.sum(run.predictions_.label == "unknown") for run in runs)
    assert 0 == none < some < most
    assert "estimated unknown share" not in runs[0].record_["findings"]


def test_warns_when_the_domains_are_unrelated():
    source, (target, _) = shifted_embeddings(dim=256)[0], shifted_embeddings(dim=256, seed=1)[1]
    adapter = fitted(source, target)
    assert "hardly overlap" in adapter.record_["warnings"][0]
    assert adapter.record_["findings"]["estimated unknown share"] > 0.8


def test_held_out_accuracy_is_not_fooled_by_random_labels():
    (embeddings, labels), (target, _) = shifted_embeddings(dim=256)
    adapter = fitted((embeddings, np.random.default_rng(0).permutation(labels)), target)
    assert adapter.record_["findings"]["held-out source accuracy"] < 0.3


def test_one_label_names_a_group():
    source, (target, truth) = shifted_embeddings(dim=256)
    first = int(np.flatnonzero(truth == "class 8")[0])
    predictions = Adapter("auto").fit(source, target, labels={first: "class 8"}).predictions_
    assert "class 8" in predictions.classes
    assert accuracy(predictions, truth) > 0.98
    assert (predictions.label[np.isin(truth, ["class 9", "class 10"])] == "unknown").all()


def test_one_label_does_not_overturn_a_clear_cluster():
    source, (target, truth) = shifted_embeddings(dim=256)
    predictions = Adapter("auto").fit(source, target, labels={0: "class 1", 30: "unknown"}).predictions_
    assert list(np.flatnonzero(predictions.label[:150] != truth[:150])) == [0, 30]


@pytest.mark.parametrize(
    "change",
    ["whiten=false", "recentre=false", "lopsidedness=0", "neighbours=0", "pull=0", "own=0", "clarity=0", "ease=false"],
)
def test_each_part_can_be_switched_off(change):
    source, (target, _) = shifted_embeddings(new=0)
    plain, changed = (fitted(source, target, **each).predictions_ for each in ({}, dict([change.split("=")])))
    assert (plain.unknown_score != changed.unknown_score).any()


@pytest.mark.parametrize("backbone", ["test_resnet", "test_vit"])
def test_images_get_the_same_result_from_the_saved_model(backbone, tiny, folders, tmp_path):
    adapter = tiny("auto", backbone).fit(*folders)
    adapter.save(tmp_path / "run")
    again = Adapter.load(tmp_path / "run", precision="float32").predict(folders[1])
    assert list(again.group) == list(adapter.predictions_.group)
    np.testing.assert_allclose(again.probabilities, adapter.predictions_.probabilities, atol=1e-3)


def test_neighbours_do_not_depend_on_the_block(monkeypatch):
    points = unit_points(50, 8)
    monkeypatch.setattr(neighbours, "BLOCK", 7)
    assert neighbours.nearest(points, 3)[1].equal((points @ points.T).fill_diagonal_(-2).topk(3).indices)


@pytest.mark.parametrize("least", [0.1, 0.3, 0.5])
def test_clusters_are_those_of_average_linkage(least):
    points = unit_points(200, 12)
    reference = AgglomerativeClustering(None, metric="cosine", linkage="average", distance_threshold=1 - least)
    ours = clusters.cluster(points, least)
    assert adjusted_rand_score(reference.fit_predict(points.numpy()), ours) == 1
    assert (ours.bincount().diff() <= 0).all()


def test_copies_merge_at_once(monkeypatch):
    rounds = []
    monkeypatch.setattr(clusters, "nearest", lambda *given: rounds.append(1) or neighbours.nearest(*given))
    assert clusters.cluster(torch.eye(3).repeat(100, 1), 0.5).bincount().tolist() == [100] * 3
    assert len(rounds) < 5


def test_source_summary_does_not_depend_on_the_chunks(monkeypatch):
    source, (target, _) = shifted_embeddings()
    whole = fitted(source, target)
    monkeypatch.setattr(space, "CHUNK", 37)
    torch.testing.assert_close(state(fitted(source, target)), state(whole), atol=1e-4, rtol=0)
