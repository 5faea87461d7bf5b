"""A 2-D map of a few hundred embeddings: exact t-SNE, which at that size costs less than importing a library's."""

import numpy as np

PERPLEXITY = 30
STEPS = 300
EXAGGERATION = 4  # of attraction, during the first third


def project(embeddings: np.ndarray) -> np.ndarray:
    """Coordinates from 0 to 1, in which similar embeddings are close."""
    points, count = embeddings.astype(np.float32), len(embeddings)
    affinities = _affinities(points)
    directions = np.random.default_rng(0).normal(size=(points.shape[1], 2)).astype(np.float32)
    places = (points - points.mean(0)) @ directions
    places *= 0.01 / max(places.std(), 1e-12)
    velocity, steps = np.zeros_like(places), min(STEPS, 50 + count)
    for step in range(steps):
        closeness = 1 / (1 + _squared_distances(places))
        np.fill_diagonal(closeness, 0)
        attraction = affinities * EXAGGERATION if step < steps // 3 else affinities
        forces = (attraction - closeness / closeness.sum()) * closeness
        velocity = 0.8 * velocity + count / EXAGGERATION * (forces @ places - forces.sum(1)[:, None] * places)
        places += velocity
    return (places - places.min(0)) / np.ptp(places, axis=0).clip(1e-12)


def _affinities(points: np.ndarray) -> np.ndarray:
    """Each point's neighbours under a Gaussian, whose width is bisected to give the perplexity."""
    count, itself = len(points), np.eye(len(points), dtype=bool)
    distances = _squared_distances(points)
    distances -= distances.min(1, keepdims=True, where=~itself, initial=np.inf)
    distances[itself] = 0
    wanted, log_sharpness = np.log(min(PERPLEXITY, count / 3)), np.full((count, 1), 4, np.float32)
    for halving in range(12):
        scaled = (distances * np.exp(log_sharpness)).clip(max=30)  # smaller weights would be slow subnormals
        weights = np.exp(-scaled) * ~itself
        total = weights.sum(1, keepdims=True)
        entropy = np.log(total) + (weights * scaled).sum(1, keepdims=True) / total
        log_sharpness += np.sign(entropy - wanted) * 4 / 2**halving
    weights /= total
    return (weights + weights.T) / (2 * count)


def _squared_distances(points: np.ndarray) -> np.ndarray:
    lengths = np.square(points).sum(1)
    return (-2 * points) @ points.T + lengths + lengths[:, None]
