"""95% confidence intervals for the metrics, if the scored images are a random sample.

All are Wilson's score intervals, which, unlike a bootstrap, stay honest when 50 of 50 images are right.
"""

import math
from collections.abc import Mapping, Sequence

from unida.evaluation.metrics import ClassResult

Z = 1.96
Interval = tuple[float, float]

_HARMONIC = {"h_score": ("os_star", "unk"), "hos": ("os_star", "unk_per_class")}


def intervals(metrics: Mapping[str, float | None], classes: Sequence[ClassResult]) -> dict[str, Interval]:
    """One for each metric that is defined, but for H3, whose clustering has no such formula."""
    known, unknown = ([each.images for each in classes if each.known == side] for side in (True, False))
    rarer = min(sum(known), sum(unknown))  # a mean over pairs varies no more than a share of this many (Hoeffding)
    sizes = {
        "accuracy": sum(known + unknown),
        "class_accuracy": _effective_size(known + unknown),
        "os": _effective_size([*known, sum(unknown)] if unknown else known),
        "os_star": _effective_size(known),
        "unk": sum(unknown),
        "unk_per_class": _effective_size(unknown),
        "auroc": rarer,
        "oscr": rarer,
    }
    shares = {name: (value, size) for name, size in sizes.items() if (value := metrics[name]) is not None}
    result = {name: (_wilson(*share, -Z), _wilson(*share, Z)) for name, share in shares.items()}
    for name, (first, second) in _HARMONIC.items():
        if metrics[name] is not None:
            result[name] = _harmonic_interval(shares[first], shares[second])
    return result


def wilson(right: float, total: int) -> Interval:
    """For the share of a random sample that is right."""
    return _wilson(right / total, total, -Z), _wilson(right / total, total, Z)


def _effective_size(class_sizes: list[int]) -> float:
    """How many images a plain mean would need to be as steady as the mean over these classes (Kish)."""
    return len(class_sizes) ** 2 / sum(1 / size for size in class_sizes) if class_sizes else 0


def _wilson(share: float, size: float, z: float) -> float:
    """The true share that lies `z` of its own standard errors from the observed one."""
    spread = z * (share * (1 - share) / size + z**2 / (4 * size**2)) ** 0.5
    end = (share + z**2 / (2 * size) + spread) / (1 + z**2 / size)
    return min(max(end, 0), share) if z < 0 else max(min(end, 1), share)  # rounding must not cross these


def _harmonic_interval(first: tuple[float, float], second: tuple[float, float]) -> Interval:
    """The extremes over all pairs of true shares that together lie Z standard errors away."""
    angles = (math.tau * step / 64 for step in range(64))
    pairs = ((_wilson(*first, Z * math.cos(angle)), _wilson(*second, Z * math.sin(angle))) for angle in angles)
    means = [2 * a * b / (a + b) if a + b else 0.0 for a, b in pairs]
    return min(means), max(means)
