"""Accuracy under parallelism (d3LLM, Qian et al. 2025)."""

import math
from collections.abc import Iterable
from itertools import pairwise

_TOLERATED_LOSS, _STEEPNESS = 5, 3


def aup(points: Iterable[tuple[float, float]], best: float) -> float:
    """Of (tokens per forward, percent solved). `best` is the highest percentage of all compared."""
    ranked = sorted(points)
    kept = [point for point in ranked if point[1] >= ranked[0][1] - _TOLERATED_LOSS]

    def weighted(accuracy: float) -> float:
        return accuracy and accuracy * min(1, math.exp(-_STEEPNESS * (1 - accuracy / best)))

    strips = ((b[0] - a[0]) * (weighted(a[1]) + weighted(b[1])) / 2 for a, b in pairwise(kept))
    return math.prod(ranked[0]) + sum(strips)
