"""The one training loop: collect, update, record, save."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mendgym.core.errors import InfrastructureError
from mendgym.learn.collectors import Collector, Group
from mendgym.learn.interruption import deferred_interrupts
from mendgym.learn.learner import Learner
from mendgym.learn.metrics import measure
from mendgym.runs.metrics import StepMetrics
from mendgym.runs.position import Limits, Position
from mendgym.runs.stage_log import StageLog


@dataclass(frozen=True)
class Stage:
    """A stretch of training with one collector and one learner."""

    collector: Collector
    learner: Learner
    log: StageLog
    limits: Limits
    checkpoint_seconds: float

    def restore(self) -> Position:
        """Goes back to the last checkpoint, or to the start if there is none."""
        return self.log.rewind(self.learner.restore)

    def run(self, position: Position, on_step: Callable[[StepMetrics, float], None]) -> Position:
        """Trains until a limit is reached. `on_step` also gets the fraction of the stage done."""
        saved = position
        with deferred_interrupts() as interrupted:
            while self.limits.fraction_done(position) < 1 and not interrupted.is_set():
                position, metrics = self._step(position)
                on_step(metrics, self.limits.fraction_done(position))
                if position.seconds - saved.seconds >= self.checkpoint_seconds:
                    self.log.checkpoint(saved := position, self.learner.save)
            if position != saved:
                self.log.checkpoint(position, self.learner.save)
        self.learner.finish(position.step)
        return position

    def _step(self, position: Position) -> tuple[Position, StepMetrics]:
        started = time.perf_counter()
        groups = self.collector.collect(position)
        self._require_some_result(groups, position)
        update = self.learner.update(groups, position.step + 1)
        seconds = time.perf_counter() - started

        played = [trajectory for group in groups for trajectory in group.trajectories]
        reached = position.after_step(len(groups), sum(group.episodes for group in groups), seconds)
        metrics = measure(groups, update, reached, seconds)
        self.log.record(metrics, played)
        return reached, metrics

    def _require_some_result(self, groups: Sequence[Group], position: Position) -> None:
        played = [trajectory for group in groups for trajectory in group.trajectories]
        if played and all(trajectory.void for trajectory in played):
            self.log.checkpoint(position, self.learner.save)
            raise InfrastructureError(f"every episode of a step failed: {played[0].feedback}")
