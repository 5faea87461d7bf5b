import math
from types import SimpleNamespace

import pytest
import torch
from toys import FakeBatch, assert_same_loss, doubles, naive_cross_entropy, naive_entropy

from unida.methods.ros import Ros
from unida.methods.ros.heads import RotationHead
from unida.methods.ros.normality import entropy_score, rotation_score, split_at_mean, split_in_equal_sets
from unida.methods.stages import Images

CLASSES, DIM = 3, 5
LABELS, TURNS = torch.tensor([0, 2, 1, 2]), torch.tensor([3, 0, 1, 1])


def prepared(recipe, sources=10, targets=6, classes=CLASSES, **settings):
    torch.manual_seed(0)
    data = SimpleNamespace(
        source=Images(torch.arange(sources), torch.arange(sources) % classes),
        target=Images(torch.arange(targets) + sources, torch.full((targets,), classes)),
        device="cpu",
    )
    ros = Ros(Ros.configure(recipe, settings), classes, DIM)
    ros.prepare(data)
    return ros.double(), data


def test_rotation_score():
    logits = doubles(5, 4, 4 * CLASSES)
    naive = [max(sum(z[r].softmax(0)[4 * k + r] for r in range(4)) / 4 for k in range(CLASSES)) for z in logits]
    assert_same_loss(rotation_score(logits), torch.stack(naive), logits)


def test_entropy_scores():
    logits = doubles(5, 4, 4 * CLASSES)
    h = torch.stack([sum(naive_entropy(z[r]) for r in range(4)) / 4 for z in logits])
    assert_same_loss(entropy_score(logits, relative=False), 1 - h / math.log(4 * CLASSES), logits)
    assert_same_loss(entropy_score(logits, relative=True), 1 - (h - h.min()) / (h.max() - h.min()), logits)
    assert entropy_score(torch.zeros(3, 4, 8), relative=True).tolist() == [0, 0, 0]


def test_splits_on_a_worked_example():
    scores = torch.tensor([0.95, 0.80, 0.58, 0.55, 0.30, 0.20])
    assert [each.tolist() for each in split_at_mean(scores)] == [[0, 1, 2], [3, 4, 5]]
    assert [each.tolist() for each in split_in_equal_sets(scores, least=1)] == [[0, 1], [4, 5]]


def test_splits_always_leave_known_images():
    assert [each.tolist() for each in split_in_equal_sets(torch.tensor([0.99, 0.97, 0.8]), 1)] == [[0, 1], [1, 2]]
    assert [len(each) for each in split_at_mean(torch.full((7,), 0.1))] == [7, 0]


def test_released_head_is_one_sub_head_a_class():
    head, pairs = RotationHead(DIM, CLASSES, 4, per_class=True, centre_weight=0).double(), doubles(4, DIM)
    hidden, output = head.hidden(pairs), head.output
    naive = [
        hidden[:, 256 * k : 256 * (k + 1)] @ output.weight[4 * k : 4 * k + 4].T + output.bias[4 * k : 4 * k + 4]
        for k in range(CLASSES)
    ]
    assert_same_loss(head(pairs), torch.cat(naive, 1), pairs, output.weight)


@pytest.mark.parametrize("recipe", ["paper", "supplement"])
def test_stage_one_loss(recipe):
    ros, _ = prepared(recipe)
    anchor, rotated, passes = doubles(4, DIM), doubles(4, DIM, seed=1), []
    source = FakeBatch(anchor, LABELS, transformed=(rotated, TURNS), name="source", log=passes)
    actual = sum(ros.separation_loss(source, FakeBatch(doubles(4, DIM, seed=2), name="target", log=passes)).values())

    head, pairs, joint = ros.head1, torch.cat([anchor, rotated], 1), 4 * LABELS + TURNS
    pulled = head.centre_branch(pairs) if recipe == "paper" else head.hidden(pairs)
    centre = sum(((v - head.centres[label]) ** 2).sum() for v, label in zip(pulled, joint, strict=True)) / 4
    logits = ros.classifier(anchor)[:, : CLASSES + (recipe == "paper")]
    naive = naive_cross_entropy(logits, LABELS) + 3 * naive_cross_entropy(head(pairs), joint) + 0.1 * centre
    assert_same_loss(actual, naive, anchor, rotated, head.hidden[0].weight)
    torch.testing.assert_close(torch.autograd.grad(actual, head.centres), torch.autograd.grad(centre, head.centres))
    released = ["source", "target", "source rotated", "source", "target"]
    assert passes == (released if recipe == "paper" else ["source", "source rotated"])


@pytest.mark.parametrize("recipe", ["paper", "supplement"])
def test_stage_two_loss(recipe):
    ros, _ = prepared(recipe)
    pool, anchor, rotated, target = (doubles(4, DIM, seed=seed) for seed in range(4))
    weights, labels, passes = torch.tensor([1, 1, 1, 0.8]).double(), torch.tensor([0, 3, 3, 1]), []
    losses = ros.adaptation_loss(
        weights,
        FakeBatch(pool, labels, name="pool", log=passes),
        FakeBatch(anchor, transformed=(rotated, TURNS), name="known", log=passes),
        FakeBatch(target, name="target", log=passes),
    )
    sharpened = anchor if recipe == "paper" else target
    naive = (
        sum(-weights[y] * row.softmax(0)[y].log() for row, y in zip(ros.classifier(pool), labels, strict=True)) / 4
        + 0.1 * sum(map(naive_entropy, ros.classifier(sharpened))) / 4
        + 3 * naive_cross_entropy(ros.heads2[0](torch.cat([anchor, rotated], 1)), TURNS)
    )
    assert_same_loss(sum(losses.values()), naive, pool, anchor, rotated, sharpened)
    assert passes == ["known rotated", "known", "pool", "target", *["known"] * (recipe == "paper")]


@pytest.mark.parametrize(
    ("recipe", "pool", "weight", "rate"), [("paper", 1024, 0.8, 0.003), ("supplement", 1124, 1, 0.006)]
)
def test_stages_on_amazon_sizes(recipe, pool, weight, rate):
    ros, data = prepared(recipe, sources=824, targets=500, classes=10)
    ros.normality = torch.cat([torch.ones(200), torch.zeros(300)])
    first, _, second = ros.stages(data)
    assert (first.count, first.encoder_lr) == (2000, pytest.approx(0.0003))
    assert (len(second.draws["pool"].images), second.count) == (pool, 80 * (pool // 32))
    assert second.loss.args[0].tolist() == pytest.approx([1] * 10 + [weight])
    assert second.heads[1][1] == rate


def test_without_the_anchor_the_rotation_is_told_from_the_rotated_image_alone():
    ros, _ = prepared("supplement", anchor1=False)
    anchor, rotated = doubles(4, DIM), doubles(4, DIM, seed=1)
    loss = ros.separation_loss(FakeBatch(anchor, LABELS, transformed=(rotated, TURNS)), FakeBatch(None))["rotation"]
    assert_same_loss(loss, 3 * naive_cross_entropy(ros.head1(rotated), 4 * LABELS + TURNS), rotated)


@pytest.mark.parametrize("restart", [False, True])
def test_a_restart_forgets_stage_one(restart):
    ros, data = prepared("supplement", restart=restart)
    data.prepare, data.features = lambda *_: None, lambda images, _: doubles(len(images), DIM).detach()
    with torch.no_grad():
        ros.classifier.known.weight.fill_(7)
        ros.score(data)
    assert bool((ros.classifier.known.weight == 7).any()) != restart
    assert [*ros.stages(data)][-1].fresh_encoder == restart
