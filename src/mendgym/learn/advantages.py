"""How much better each episode did than the others of its task."""

import statistics
from collections.abc import Sequence

# Rewards this close are equal but for rounding, which normalising would blow up into a signal.
_TIE = 1e-6


def group_advantages(rewards: Sequence[float | None]) -> list[float]:
    """Rewards standardised within their group. Ties and void episodes (None) get exactly zero."""
    counted = [reward for reward in rewards if reward is not None]
    if not counted or max(counted) - min(counted) < _TIE:
        return [0.0] * len(rewards)
    mean, spread = statistics.fmean(counted), statistics.stdev(counted)
    return [0.0 if reward is None else (reward - mean) / spread for reward in rewards]
