import math

import pytest
import torch
from toys import assert_same_loss, doubles, naive_entropy

from unida.methods.parts import entropy, entropy_rule, extra_class_rule, fitted_steps, scale_gradient
from unida.methods.stages import inverse_decay


@pytest.mark.parametrize("epsilon", [0, 1e-5])
def test_entropy(epsilon):
    logits = doubles(4, 6)
    assert_same_loss(entropy(logits, epsilon), torch.stack([naive_entropy(row, epsilon) for row in logits]), logits)


def test_epsilon_lowers_the_entropy_of_long_rows():
    assert entropy(torch.zeros(55_388), 1e-5) == pytest.approx(10.48, abs=0.005)


def test_entropy_rule_rejects_above_half_of_log_k():
    logits = 3 * doubles(200, 10)
    rejected = torch.stack([naive_entropy(row) > math.log(10) / 2 for row in logits])
    decision = entropy_rule(logits)
    assert 0 < rejected.sum() < 200
    assert torch.equal(decision.unknown_score > 0.5, rejected)
    torch.testing.assert_close(decision.probabilities.sum(1), torch.ones(200, dtype=torch.float64))


def test_extra_class_rule_is_the_argmax():
    logits = doubles(200, 4)
    assert torch.equal(extra_class_rule(logits).unknown_score > 0.5, logits.argmax(1) == 3)


def test_scale_gradient_keeps_values():
    values = doubles(3)
    scaled = scale_gradient(values, -2.5)
    assert torch.equal(scaled, values)
    assert torch.autograd.grad(scaled.sum(), values)[0].tolist() == [-2.5] * 3


def test_schedules():
    assert [inverse_decay(step, 100) for step in (0, 100, 200)] == pytest.approx([1, 0.1656, 0.1656], abs=1e-4)
    assert [fitted_steps(images, 10, passes=2, least=5, most=50) for images in (1, 100, 10_000)] == [5, 20, 50]
