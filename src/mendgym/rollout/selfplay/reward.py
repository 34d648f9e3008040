"""The breaker's reward, after R-Zero (Huang et al. 2025)."""

from collections import Counter
from collections.abc import Hashable, Sequence


def breaker_rewards(
    tricks: Sequence[Hashable], repair_rates: Sequence[float | None], penalty: float = 1.0
) -> list[float]:
    """For a batch of proposals, of which equal tricks are a cluster. An invalid one has no rate."""
    sizes = Counter(tricks)
    return [
        0.0
        if rate is None
        else max(0.0, 1 - 2 * abs(rate - 0.5) - penalty * sizes[trick] / len(tricks))
        for trick, rate in zip(tricks, repair_rates, strict=True)
    ]
