"""The confidence from which answers need no person, with a guarantee that holds for any number of checks.

Cuts are tested from high to low, each by an exact binomial test, until one fails (fixed-sequence testing, as in
Angelopoulos et al., "Learn then Test"). The sequence is fixed before any check is looked at, so the chance of ending
on a cut that misses the precision is at most `RISK`.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from unida.errors import UnidaError

RISK = 0.1
CUTS = 40  # candidates, at equal steps of the share that they accept
STRIDES = (1, 2, 4, 8)  # longer steps give fewer chances to fail, and a coarser cut
DRAWS = 600  # of imagined checks, to compare sequences
MOST_CHECKS = 10_000  # that are ever advised


@dataclass(frozen=True)
class Acceptance:
    precision: float
    cut: float | None  # None if no confidence could be shown to be enough
    share: float  # of the unlabelled target that it accepts
    checks: int
    more_checks: int | None  # without a cut: about how many more might give one; None if more are unlikely to


def acceptance_cut(pool: np.ndarray, confidence: np.ndarray, right: np.ndarray, precision: float) -> Acceptance:
    """`pool` holds the confidences of all the images, and the other arrays are of a random sample of them."""
    if not 0 < precision < 1:
        raise UnidaError(f"The precision must lie between 0 and 1, such as 0.95, not {precision}.")
    cuts = np.unique(np.quantile(pool, np.arange(CUTS) / CUTS, method="lower"))[::-1]
    above = np.asarray(confidence)[:, None] >= cuts
    sizes, errors = above.sum(0), above[~np.asarray(right, dtype=bool)].sum(0)
    bands = len(cuts) - cuts[::-1].searchsorted(pool, "right")  # the highest cut that accepts each image
    counts = np.bincount(bands)
    sequence = _best_sequence(
        tuple(counts / len(pool)), tuple(np.bincount(bands, pool) / counts), len(above), precision
    )
    passed = sequence[np.logical_and.accumulate(_passes(sizes, errors, precision)[sequence])]
    if not len(passed):
        return Acceptance(precision, None, 0.0, len(above), _more_checks(sizes, errors, len(above), precision))
    return Acceptance(precision, float(cuts[passed[-1]]), float((pool >= cuts[passed[-1]]).mean()), len(above), None)


def _passes(sizes: np.ndarray, errors: np.ndarray, precision: float) -> np.ndarray:
    """Whether so few errors would be a rare event at just the asked precision."""
    from scipy.special import bdtr  # slow to import, and few commands need it

    return bdtr(errors, sizes, 1 - precision) <= RISK


@lru_cache(8)
def _best_sequence(
    shares: tuple[float, ...], confidences: tuple[float, ...], checks: int, precision: float
) -> np.ndarray:
    """The cuts to test. A high start has too few checks above it to pass, and a low one has too many errors.

    The arguments are of the bands between cuts. This takes the sequence that accepts most on imagined checks. Their
    odds of error are the model's own, scaled and tilted at random, since it may be too modest or too sure.
    """
    random, sure, reached = np.random.default_rng(0), np.clip(confidences, 0.001, 0.999), np.cumsum(shares)
    tilts = np.exp(random.normal(0, 4, (DRAWS, 1)) * (reached - 0.5))
    odds = (1 - sure) / sure * np.geomspace(1 / 30, 10, DRAWS)[:, None] * tilts
    sizes = random.multinomial(checks, shares, DRAWS)
    passes = _passes(sizes.cumsum(1), random.binomial(sizes, odds / (1 + odds)).cumsum(1), precision)

    def accepted(sequence: np.ndarray) -> float:
        return (np.logical_and.accumulate(passes[:, sequence], 1) * reached[sequence]).max(1).mean()

    last = len(shares) - 1  # where all are hopeless, the first wins: every check at once
    return max((np.r_[start:last:stride, last] for start in range(last, -1, -1) for stride in STRIDES), key=accepted)


def _more_checks(sizes: np.ndarray, errors: np.ndarray, checks: int, precision: float) -> int | None:
    """Until some cut would pass, if its rate of errors is at the lower quartile of what these checks suggest."""
    from scipy.special import betaincinv

    enough = sizes >= min(10, checks)  # a handful that happen to be right promise nothing
    rates = betaincinv(errors + 1, sizes - errors + 1, 0.25)
    for more in np.unique(np.geomspace(max(10, checks // 4), MOST_CHECKS, 40).round(-1).astype(int)).tolist():
        added = sizes * more // max(checks, 1)
        if _passes(sizes + added, errors + (rates * added).round().astype(int), precision)[enough].any():
            return more
    return None
