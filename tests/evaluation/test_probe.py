import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy, normalize
from toys import doubles, shifted_embeddings

from unida.evaluation.probe import one_shot_accuracy, one_shot_head


def test_the_head_is_that_of_plain_gradient_descent():
    support = normalize(doubles(5, 12).detach() + 1)
    weights = torch.zeros_like(support, requires_grad=True)
    optimiser = torch.optim.SGD([weights], lr=0.01)
    for _ in range(100):
        optimiser.zero_grad()
        cross_entropy(support @ weights.T / 0.05, torch.arange(5)).backward()
        optimiser.step()
    torch.testing.assert_close(one_shot_head(support), weights.detach())
    assert (support @ weights.T).argmax(1).tolist() == [0, 1, 2, 3, 4]


def test_distinct_classes_are_told_apart():
    assert one_shot_accuracy(*shifted_embeddings()[0], draws=5) > 0.99


def test_the_images_it_learnt_from_are_not_tested():
    """With them, two random images a class would score above a half."""
    embeddings = np.random.default_rng(0).normal(size=(40, 64))
    assert one_shot_accuracy(embeddings, np.arange(40) // 2, draws=10) < 0.2


@pytest.mark.parametrize("classes", [[], ["a", "a"], ["a", "b"]])
def test_it_is_undefined_without_two_classes_and_an_image_to_test(classes):
    assert one_shot_accuracy(np.ones((len(classes), 3)), np.array(classes)) is None
