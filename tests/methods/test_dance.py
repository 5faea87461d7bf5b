import math
from itertools import product
from types import SimpleNamespace

import pytest
import torch
from torch.nn.functional import normalize
from toys import FakeBatch, assert_same_loss, doubles, naive_cross_entropy, naive_entropy

from unida.methods.dance import Dance, entropy_separation, neighbourhood_clustering, similarities


def prepared(recipe, classes, **settings):
    dance = Dance(Dance.configure(recipe, settings), classes, dim=5)
    dance.prepare(SimpleNamespace(target=range(20)))
    return dance.double()


def naive_clustering(features, logits, memory, positions, temperature):
    total, masked = 0, torch.tensor(-1 / temperature, dtype=torch.float64)
    for i, feature in enumerate(features):
        row = list(logits[i])
        row += [masked if j in positions else feature @ entry / temperature for j, entry in enumerate(memory)]
        row += [masked if j == i else feature @ other / temperature for j, other in enumerate(features)]
        total += naive_entropy(row, 1e-5)
    return total / len(features)


def naive_separation(logits, boundary, margin):
    distances = [abs(naive_entropy(row, 1e-5) - boundary) for row in logits]
    return -sum(distance for distance in distances if distance > margin) / len(logits)


def test_neighbourhood_clustering():
    raw, logits, positions = doubles(3, 5), doubles(3, 4, seed=1), [6, 0, 2]
    features, memory = normalize(raw), normalize(doubles(8, 5, seed=2)).detach()
    memory[7] = 0  # not visited yet
    actual = neighbourhood_clustering(logits, similarities(features, memory, torch.tensor(positions)) / 0.3)
    assert_same_loss(actual, naive_clustering(features, logits, memory, positions, 0.3), raw, logits)


def test_images_take_turns_in_a_small_memory():
    features, memory = normalize(doubles(3, 5)).detach(), normalize(doubles(4, 5, seed=1)).detach()
    before = memory.clone()
    cosines = similarities(features, memory, torch.tensor([9, 1, 6]))  # rows 1, 1 and 2
    torch.testing.assert_close(memory, torch.stack([before[0], features[0], features[2], before[3]]))
    torch.testing.assert_close(cosines[:, [0, 3]], features @ before[[0, 3]].T)
    assert (cosines[:, [1, 2]] == -1).all()


def test_in_the_quick_recipe_rows_that_were_never_written_do_not_count():
    source, losses = FakeBatch(doubles(2, 5), torch.tensor([0, 1])), {}
    batches = [FakeBatch(doubles(3, 5, seed=step), positions=torch.arange(3) + 3 * step) for step in range(2)]
    for recipe, rows in product(("quick", "paper"), (6, 100_000)):
        torch.manual_seed(0)
        dance = Dance(Dance.configure(recipe, {"memory_rows": 0}), classes=6, dim=5)
        dance.prepare(SimpleNamespace(target=range(rows)))
        losses[recipe, rows] = [dance.double().loss(source, batch)["clustering"].item() for batch in batches]
    assert losses["quick", 100_000] == pytest.approx(losses["quick", 6], rel=1e-3)
    assert losses["quick", 6][1] == pytest.approx(losses["paper", 6][1])  # all six rows are written by then
    assert losses["paper", 100_000][1] > 1.1 * losses["paper", 6][1]


def test_only_the_paper_recipe_remembers_all_of_a_large_target():
    data = SimpleNamespace(target=range(20_000))
    for recipe, rows in (("quick", 16_384), ("paper", 20_000)):
        dance = Dance(Dance.configure(recipe, {}), classes=3, dim=2)
        dance.prepare(data)
        assert len(dance.memory) == rows


def test_entropy_separation():
    logits = doubles(12, 10)
    spread = logits * torch.linspace(0.1, 8, 12)[:, None]  # above, inside and below the margin
    assert_same_loss(entropy_separation(spread, 1.15, 0.5), naive_separation(spread, 1.15, 0.5), logits)


def test_whole_loss_and_memory():
    dance = prepared("paper", classes=6)
    dance.memory = normalize(doubles(7, 5, seed=3)).detach()
    before, source, target = dance.memory.clone(), doubles(4, 5), doubles(3, 5, seed=1)
    labels, positions = torch.tensor([0, 5, 2, 2]), [4, 1, 5]
    losses = dance.loss(FakeBatch(source, labels), FakeBatch(target, positions=torch.tensor(positions)))

    prototypes, unit = dance.prototypes.weight, normalize(target)
    torch.testing.assert_close(prototypes.norm(dim=1), torch.ones(6, dtype=torch.float64))
    logits = unit @ prototypes.T / 0.05
    naive = naive_cross_entropy(normalize(source) @ prototypes.T / 0.05, labels) + 0.05 * (
        naive_clustering(unit, logits, before, positions, 0.05) + naive_separation(logits, math.log(6) / 2, 0.5)
    )
    assert_same_loss(sum(losses.values()), naive, source, target, prototypes)
    before[positions] = unit.detach()
    assert torch.equal(dance.memory, before)


@pytest.mark.parametrize("classes", [2, 3])
def test_separation_has_a_gradient_with_few_classes(classes):
    dance, target = prepared(None, classes), doubles(20, 5)
    source = FakeBatch(doubles(2, 5), torch.tensor([0, 1]))
    separation = dance.loss(source, FakeBatch(target, positions=torch.arange(20)))["separation"]
    assert torch.autograd.grad(separation, target)[0].abs().sum() > 0


def test_paper_recipe():
    settings = Dance.configure("paper", {})
    assert (settings.backbone, settings.finetune, settings.view, settings.live) == (
        "resnet50.tv_in1k",
        "all",
        "square",
        True,
    )
    assert (settings.steps, settings.batch_size, settings.lr, settings.encoder_lr) == (10_000, 36, 0.01, 0.001)


def test_without_memory_neighbours_are_the_batch():
    dance, target = prepared("paper", 6, memory=False), doubles(3, 5)
    losses = dance.loss(FakeBatch(doubles(2, 5), torch.tensor([0, 1])), FakeBatch(target))
    naive = naive_clustering(normalize(target), dance.logits(target), [], [], 0.05)
    assert_same_loss(losses["clustering"], 0.05 * naive, target)


def test_jigsaw_takes_the_place_of_clustering():
    dance, shuffled, orders = prepared("paper", 6, jigsaw=True), doubles(3, 5), torch.tensor([0, 30, 7])
    target = FakeBatch(doubles(3, 5, seed=1), transformed=(shuffled, orders))
    losses = dance.loss(FakeBatch(doubles(2, 5), torch.tensor([0, 1])), target)
    assert set(losses) == {"classification", "jigsaw", "separation"}
    assert_same_loss(losses["jigsaw"], 0.05 * naive_cross_entropy(dance.jigsaw(shuffled), orders), shuffled)
