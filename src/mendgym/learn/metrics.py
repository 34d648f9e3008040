"""One step's line of `metrics.jsonl`."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from mendgym.learn.collectors import Group
from mendgym.learn.learner import Update
from mendgym.runs.metrics import StepMetrics
from mendgym.runs.position import Position


def measure(
    groups: Sequence[Group], update: Update, reached: Position, step_seconds: float
) -> StepMetrics:
    played = [trajectory for group in groups for trajectory in group.trajectories]
    rewards = [reward for trajectory in played if (reward := trajectory.reward) is not None]
    sampled_tokens = sum(trajectory.tokens for trajectory in played)
    return StepMetrics(
        step=reached.step,
        episodes=reached.episodes,
        seconds=reached.seconds,
        step_seconds=step_seconds,
        reward=statistics.fmean(rewards) if rewards else None,
        solve_rate=sum(each.solved for each in played) / len(rewards) if rewards else None,
        endings=dict(Counter(trajectory.ending for trajectory in played)),
        groups=len(groups),
        informative_groups=sum(group.informative for group in groups),
        guided_groups=sum(bool(group.demonstration) for group in groups),
        sampled_tokens=sampled_tokens,
        tokens_per_second=(sampled_tokens or update.trained_tokens) / step_seconds,
        finite=update.finite,
        **asdict(update),
    )
