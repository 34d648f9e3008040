from dataclasses import replace

import pytest
import tiny

from mendgym.core.policy import Finish
from mendgym.core.trajectory import Ending, Trajectory
from mendgym.learn.group import Group


@pytest.fixture
def group_of(random_model, tasks):
    """Makes a group of replies of unequal length, with the given rewards and finishes."""
    sampled = tiny.ask(tiny.policy_for(random_model), ["fix it"], samples=4, max_tokens=12)

    def group(rewards, finishes=(Finish.STOP,) * 4):
        turns = [
            replace(
                turn, sampled_ids=turn.sampled_ids[:n], logprobs=turn.logprobs[:n], finish=finish
            )
            for turn, n, finish in zip(sampled, (2, 12, 5, 9), finishes, strict=True)
        ]
        endings = {1: Ending.SOLVED, None: Ending.INFRASTRUCTURE}
        return Group(
            [
                Trajectory(
                    tasks[0], (turn,), endings.get(reward, Ending.WRONG), {"correct": reward}
                )
                for turn, reward in zip(turns, rewards, strict=True)
            ]
        )

    return group
