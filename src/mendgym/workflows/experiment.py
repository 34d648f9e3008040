"""A run from end to end: evaluate, teach if asked, reinforce, evaluate, summarise."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mendgym.core.files import atomically
from mendgym.core.seeds import derive_seed
from mendgym.runs.diagnosis import Watch, diagnose
from mendgym.runs.folder import RunFolder
from mendgym.runs.metrics import StepMetrics
from mendgym.runs.position import Position
from mendgym.runs.stage_log import StageLog
from mendgym.workflows.config import TrainConfig
from mendgym.workflows.evaluation import evaluate_stage
from mendgym.workflows.examples import first_failure, first_gain
from mendgym.workflows.preparation import open_policy, playable_tasks, require_room
from mendgym.workflows.results import Attempt, Json, compare, overlap, summarise

if TYPE_CHECKING:
    from mendgym.learn.loop import Stage

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Progress:
    """What a listener is told after each training step."""

    stage: str
    metrics: StepMetrics
    fraction_done: float


StepListener = Callable[[Progress], None]


class Experiment:
    """Making one checks every input, so that `carry_out` cannot fail on a user's mistake."""

    def __init__(self, config: TrainConfig, run: RunFolder) -> None:
        self._config = config
        self._run = run
        self._training = playable_tasks(str(config.tasks.train))
        evaluates = config.eval.limit != 0
        self._held_out = (
            playable_tasks(str(config.tasks.eval), config.eval.limit) if evaluates else []
        )
        self._policy = open_policy(config.model, derive_seed(config.run.seed, "adapter"))
        require_room(self._policy, [*self._training, *self._held_out], config.rollout)
        fingerprint = derive_seed(*(task.fingerprint for task in self._training))
        run.require_same_inputs({"tasks.train": f"{fingerprint:x}"})

    def carry_out(self, on_step: StepListener | None) -> Json:
        from mendgym.workflows import stages  # It imports torch.

        config, run = self._config, self._run
        logger.info("Run folder: %s", run.path)
        summary: Json = {"run": str(run.path), "overlap": self._report_overlap()}

        taught = Position()
        if config.supervised.epochs:
            summary["base"] = _summary_of(self._evaluate("base", 0))
            teaching = stages.supervised(config, run, self._policy, self._training)
            taught = self._train("supervised", teaching, on_step)
            summary["supervised"] = {"steps": taught.step, "seconds": taught.seconds}

        before = self._evaluate("before", taught.step)
        if before and (example := first_failure(run.evaluation("before"))):
            logger.info("%s", example)
        reinforcing = stages.reinforcement(config, run, self._policy, self._training, taught)
        reached = self._train("reinforcement", reinforcing, on_step)
        with atomically(run.model) as draft:
            self._policy.save(draft)
        after = self._evaluate("after", taught.step + reached.step)
        if after and (example := first_gain(run.evaluation("before"), run.evaluation("after"))):
            logger.info("%s", example)

        return run.write_summary(
            summary
            | {"steps": reached.step, "episodes": reached.episodes, "seconds": reached.seconds}
            | {"before": _summary_of(before), "after": _summary_of(after)}
            | {"difference": compare(before, after) if after else None}
            | {"diagnosis": diagnose(StageLog(run.path).history())}
        )

    def _train(self, name: str, stage: "Stage", on_step: StepListener | None) -> Position:
        watch = Watch()

        def report(metrics: StepMetrics, fraction_done: float) -> None:
            if on_step is not None:
                on_step(Progress(name, metrics, fraction_done))
            for warning in watch.warnings(metrics):
                logger.warning("%s", warning)

        position = stage.restore()
        if position.step:
            logger.info("Restored the %s stage at step %d", name, position.step)
        return stage.run(position, report)

    def _evaluate(self, name: str, step: int) -> list[Attempt]:
        if not self._held_out:
            return []
        path = self._run.evaluation(name)
        return evaluate_stage(self._policy, self._held_out, self._config.rollout, path, step=step)

    def _report_overlap(self) -> Json:
        shared = overlap(self._training, self._held_out)
        if any(shared.values()):
            logger.warning(
                "Training and evaluation overlap: of %d evaluation tasks, %d share a database with "
                "training and %d a source query. The result is not held out.",
                len(self._held_out),
                shared["same_origin"],
                shared["same_source"],
            )
        return shared


def _summary_of(attempts: list[Attempt]) -> Json | None:
    return summarise(attempts) if attempts else None
