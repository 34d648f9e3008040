"""Assembling the stages of training from a configuration."""

from collections.abc import Sequence

from mendgym.core.seeds import derive_seed
from mendgym.core.task import Task
from mendgym.learn.collectors import EpisodeCollector, ReferenceCollector, TaskStream
from mendgym.learn.learner import Learner
from mendgym.learn.loop import Stage
from mendgym.learn.trainable import TrainablePolicy
from mendgym.runs.folder import RunFolder
from mendgym.runs.position import Limits, Position
from mendgym.runs.stage_log import StageLog
from mendgym.workflows.config import TrainConfig


def supervised(
    config: TrainConfig, run: RunFolder, policy: TrainablePolicy, tasks: Sequence[Task]
) -> Stage:
    stream = TaskStream(tasks, derive_seed(config.run.seed, "supervised"))
    settings = config.supervised
    learning = config.learn.model_copy(update={"learning_rate": settings.learning_rate})
    return Stage(
        ReferenceCollector(policy, stream, settings.tasks_per_step, config.rollout.max_turns),
        Learner(policy, learning, config.rollout.temperature),
        StageLog(run.supervised),
        Limits(tasks=settings.epochs * len(tasks), seconds=_seconds_left(config, Position())),
        config.run.checkpoint_seconds,
    )


def reinforcement(
    config: TrainConfig,
    run: RunFolder,
    policy: TrainablePolicy,
    tasks: Sequence[Task],
    taught: Position,
) -> Stage:
    """`taught` is where the supervised stage ended: its time counts against `run.minutes`."""
    limits = Limits(
        steps=config.run.steps,
        tasks=None if config.run.epochs is None else config.run.epochs * len(tasks),
        episodes=config.run.episodes,
        seconds=_seconds_left(config, taught),
    )
    stream = TaskStream(tasks, config.run.seed)
    return Stage(
        EpisodeCollector(policy, stream, config.rollout, config.run.seed, config.learn.guided),
        Learner(policy, config.learn, config.rollout.temperature),
        StageLog(run.path),
        limits,
        config.run.checkpoint_seconds,
    )


def _seconds_left(config: TrainConfig, spent: Position) -> float | None:
    return None if config.run.minutes is None else config.run.minutes * 60 - spent.seconds
