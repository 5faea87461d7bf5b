import numpy as np
import pytest

from unida import UnidaError
from unida.evaluation.acceptance import acceptance_cut

CHANCES = {  # of being right, by confidence
    "calibrated": lambda confidence: confidence,
    "too sure": lambda confidence: confidence**3,
    "just short everywhere": lambda confidence: np.full_like(confidence, 0.895),
    "worst where surest": lambda confidence: np.where(confidence > 0.97, 0.8, 0.96),
}


@pytest.mark.parametrize("model", CHANCES)
def test_the_cut_meets_the_precision_in_nine_draws_of_ten(model):
    random = np.random.default_rng(0)
    pool = random.beta(6, 0.7, 4_000)
    right, missed, shares = random.permutation(np.linspace(0, 1, len(pool))) < CHANCES[model](pool), 0, []
    for _ in range(200):
        rows = random.choice(len(pool), 100, replace=False)
        found = acceptance_cut(pool, pool[rows], right[rows], 0.9)
        missed += found.cut is not None and right[pool >= found.cut].mean() < 0.9
        shares.append(found.share)
    assert missed <= 20
    assert model != "calibrated" or np.mean(shares) > 0.5


@pytest.mark.parametrize(("checks", "wrong", "passes"), [(44, 0, False), (45, 0, True), (76, 1, False), (77, 1, True)])
def test_worked_values_at_one_confidence(checks, wrong, passes):
    found = acceptance_cut(np.full(500, 0.99), np.full(checks, 0.99), np.arange(checks) >= wrong, 0.95)
    assert (found.cut, found.share) == ((0.99, 1) if passes else (None, 0))
    assert (found.more_checks is None) == passes


def test_more_checks_are_not_advised_for_a_poor_model():
    pool = np.linspace(0.5, 1, 100)
    assert acceptance_cut(pool, pool, np.arange(100) % 2 == 0, 0.95).more_checks is None


@pytest.mark.parametrize("precision", [0, 1, 95, float("nan")])
def test_a_precision_is_a_share(precision):
    with pytest.raises(UnidaError, match="between 0 and 1"):
        acceptance_cut(np.ones(3), np.ones(3), np.ones(3), precision)
