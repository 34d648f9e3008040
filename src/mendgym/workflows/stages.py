"""Assembling the stages of training from a configuration."""

from collections.abc import Sequence

from mendgym.core.seeds import derive_seed
from mendgym.core.task import Task
from mendgym.learn.collectors import DemonstrationCollector, EpisodeCollector, TaskStream
from mendgym.learn.demonstrations import Demonstration
from mendgym.learn.learner import Learner
from mendgym.learn.loop import Stage
from mendgym.learn.trainable import TrainablePolicy
from mendgym.runs.folder import RunFolder
from mendgym.runs.position import Limits, Position
from mendgym.runs.stage_log import StageLog
from mendgym.workflows.config import TrainConfig


def supervised(
    config: TrainConfig, run: RunFolder, policy: TrainablePolicy, examples: Sequence[Demonstration]
) -> Stage:
    """Alone, it has the run's limits and folder. As a first stage, it has its own."""
    settings = config.supervised
    if config.supervised_only:
        folder, limits = run.path, _run_limits(config, len(examples), Position())
    else:
        seconds = _seconds_left(config, Position())
        folder, limits = (
            run.supervised,
            Limits(tasks=settings.epochs * len(examples), seconds=seconds),
        )
    stream = TaskStream(examples, derive_seed(config.run.seed, "supervised"))
    changes = {"learning_rate": settings.learning_rate, "guided_weight": 1.0}
    return Stage(
        DemonstrationCollector(policy, stream, settings.tasks_per_step),
        Learner(policy, config.learn.model_copy(update=changes), config.rollout.temperature),
        StageLog(folder),
        limits,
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
    stream = TaskStream(tasks, config.run.seed)
    return Stage(
        EpisodeCollector(policy, stream, config.rollout, config.run.seed, config.learn.guided),
        Learner(policy, config.learn, config.rollout.temperature),
        StageLog(run.path),
        _run_limits(config, len(tasks), taught),
        config.run.checkpoint_seconds,
    )


def _run_limits(config: TrainConfig, epoch: int, spent: Position) -> Limits:
    return Limits(
        steps=config.run.steps,
        tasks=None if config.run.epochs is None else config.run.epochs * epoch,
        episodes=config.run.episodes,
        seconds=_seconds_left(config, spent),
    )


def _seconds_left(config: TrainConfig, spent: Position) -> float | None:
    return None if config.run.minutes is None else config.run.minutes * 60 - spent.seconds
