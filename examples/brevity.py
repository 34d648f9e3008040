"""A reward of your own: of two right answers, prefer the shorter.

mendgym train quickstart rewards.functions=examples/brevity.py:brevity
"""

from mendgym import Trajectory


def brevity(episode: Trajectory) -> float:
    """Only a solved episode earns it, or the model would learn to say nothing."""
    if not episode.solved:
        return 0.0
    return 0.1 * max(0.0, 1 - len(episode.replies[-1]) / 400)
