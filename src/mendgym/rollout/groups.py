"""Groups: several episodes of one task."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count

from mendgym.core.blocking import wait_for
from mendgym.core.policy import Conversation, Policy, Sampling
from mendgym.core.ranks import shared_out
from mendgym.core.seeds import derive_seed
from mendgym.core.task import Task
from mendgym.core.trajectory import Trajectory
from mendgym.kinds.registry import kind_of
from mendgym.rollout.play import Episode, Player, play
from mendgym.rollout.settings import RolloutSettings

Rewarding = Callable[[Sequence[Trajectory]], list[Trajectory]]

_IN_TRANSIT = Task(id="-", kind="", statement="")
"""Every rank has the tasks already, and a plug-in's cannot be sent."""


def play_groups(
    policy: Policy,
    tasks: Sequence[Task],
    sampling: Sampling,
    *,
    size: int,
    max_turns: int,
    seed: int,
    rewarded: Rewarding = list,
) -> list[list[Trajectory]]:
    """`size` episodes of each task. One that is listed twice gets new episodes the second time."""
    player = partial(play, policy, sampling=sampling)
    return groups_by(player, tasks, size=size, max_turns=max_turns, seed=seed, rewarded=rewarded)


def groups_by(
    player: Player,
    tasks: Sequence[Task],
    *,
    size: int,
    max_turns: int,
    seed: int,
    rewarded: Rewarding = list,
) -> list[list[Trajectory]]:
    """Ranks share out the groups, and each gets them all."""
    samples: defaultdict[str, Iterator[int]] = defaultdict(count)
    seeds = [[derive_seed(seed, t.id, next(samples[t.id])) for _ in range(size)] for t in tasks]

    def play_share(numbers: Sequence[int]) -> list[list[Trajectory]]:
        episodes = [
            Episode(
                tasks[number], kind_of(tasks[number]).environment(tasks[number], max_turns), own
            )
            for number in numbers
            for own in seeds[number]
        ]
        played = wait_for(player(episodes))
        groups = (rewarded(played[start : start + size]) for start in range(0, len(played), size))
        return [_of_task(_IN_TRANSIT, group) for group in groups]

    return list(map(_of_task, tasks, shared_out(play_share, range(len(tasks)))))


def _of_task(task: Task, group: Sequence[Trajectory]) -> list[Trajectory]:
    return [replace(each, task=task) for each in group]


def play_greedily(
    policy: Policy, tasks: Sequence[Task], rollout: RolloutSettings
) -> list[Trajectory]:
    greedy = Sampling(rollout.max_tokens, temperature=0.0)
    groups = play_groups(policy, tasks, greedy, size=1, max_turns=rollout.max_turns, seed=0)
    return [only for (only,) in groups]


def first_conversation(task: Task, max_turns: int) -> Conversation:
    """What a policy is given at the start of this task."""
    environment = kind_of(task).environment(task, max_turns)
    return Conversation.starting_with(wait_for(environment.start()))


def conditions(task: Task, rollout: RolloutSettings) -> int:
    """Greedy results on a task are comparable only while this stays the same."""
    prompt = repr(first_conversation(task, rollout.max_turns))
    return derive_seed(task.fingerprint, prompt, rollout.max_tokens, rollout.max_turns)
