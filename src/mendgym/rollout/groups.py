"""Groups: several episodes of one task."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

from mendgym.core.blocking import wait_for
from mendgym.core.policy import Conversation, Policy, Sampling
from mendgym.core.seeds import derive_seed
from mendgym.core.task import Task
from mendgym.core.trajectory import Trajectory
from mendgym.kinds.registry import kind_of
from mendgym.rollout.play import Episode, play
from mendgym.rollout.settings import RolloutSettings


def play_groups(
    policy: Policy,
    tasks: Sequence[Task],
    sampling: Sampling,
    *,
    size: int,
    max_turns: int,
    seed: int,
) -> list[list[Trajectory]]:
    """`size` episodes of each task. One that is listed twice gets new episodes the second time."""
    samples: defaultdict[str, Iterator[int]] = defaultdict(count)
    episodes = [
        Episode(
            task,
            kind_of(task).environment(task, max_turns),
            derive_seed(seed, task.id, next(samples[task.id])),
        )
        for task in tasks
        for _ in range(size)
    ]
    played = wait_for(play(policy, episodes, sampling))
    return [played[start : start + size] for start in range(0, len(played), size)]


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
