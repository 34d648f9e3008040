"""The reward for filling many tokens in each forward pass."""

from collections.abc import Sequence
from dataclasses import replace

from mendgym.core.trajectory import Trajectory
from mendgym.policies.settings import SpeedReward

NAME = "speed"


def with_speed(group: Sequence[Trajectory], rule: SpeedReward) -> list[Trajectory]:
    """For one task's episodes. Those of an ordinary model count no passes, and are unchanged."""
    timed = [each for each in group if each.forwards and not each.void]
    if rule == "none" or not timed:
        return list(group)
    speeds = _gated(timed) if rule == "gated" else {id(each): each.tpf for each in timed}
    return [
        each
        if each.void
        else replace(each, rewards={**each.rewards, NAME: speeds.get(id(each), 0)})
        for each in group
    ]


def _gated(group: Sequence[Trajectory]) -> dict[int, float]:
    """A right answer's lead over the slowest right one, so that no wrong answer is ahead of any.

    Each is credited with the tokens of the shortest, so padding gains nothing.
    """
    solved = [each for each in group if each.solved]
    tokens = min((each.tokens for each in solved), default=0)
    slowest = max((each.forwards for each in solved), default=1)
    return {id(each): tokens / each.forwards - tokens / slowest for each in solved}
