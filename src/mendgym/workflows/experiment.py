"""A run from end to end: evaluate, teach or reinforce or both, evaluate, summarise."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mendgym.core.files import atomically
from mendgym.core.seeds import derive_seed
from mendgym.core.task import Task
from mendgym.kinds.registry import kind_of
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
from mendgym.workflows.syllabus import fingerprint, require_fit, syllabus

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
        self._training = (
            playable_tasks(str(config.tasks.train)) if config.uses_training_tasks else []
        )
        evaluates = config.eval.limit != 0
        self._held_out = (
            playable_tasks(str(config.tasks.eval), config.eval.limit) if evaluates else []
        )
        self._examples = syllabus(config, self._training)
        self._policy = open_policy(config.model, derive_seed(config.run.seed, "adapter"))
        require_room(self._policy, [*self._training, *self._held_out], config.rollout)
        require_fit(self._policy, self._examples, config)
        run.require_same_inputs(self._fingerprints())

    def carry_out(self, on_step: StepListener | None) -> Json:
        from mendgym.workflows import stages  # It imports torch.

        config, run = self._config, self._run
        logger.info("Run folder: %s", run.path)
        summary: Json = {"run": str(run.path), "method": config.run.method}
        summary["overlap"] = self._report_overlap()
        self._report_mismatches()

        taught = Position()
        if config.supervised.epochs:
            summary["base"] = _summary_of(self._evaluate("base", 0))
            taught, summary["supervised"] = self._teach(on_step)

        before = self._evaluate("before", taught.step)
        if before and (example := first_failure(run.evaluation("before"))):
            logger.info("%s", example)
        if config.supervised_only:
            reached, summary["supervised"] = self._teach(on_step)
        else:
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

    def _fingerprints(self) -> dict[str, str]:
        inputs = {}
        if self._training:
            inputs["tasks.train"] = derive_seed(*(task.fingerprint for task in self._training))
        if self._config.supervised.source:
            inputs["supervised.source"] = fingerprint(self._examples)
        return {name: f"{value:x}" for name, value in inputs.items()}

    def _teach(self, on_step: StepListener | None) -> tuple[Position, Json]:
        """Where the supervised stage ended, and its part of the summary."""
        from mendgym.workflows import stages  # It imports torch.

        source, examples = self._config.supervised.source, len(self._examples)
        tasks = len({example.task.id for example in self._examples})
        what = f"episodes of {tasks} tasks, from {source}" if source else "references"
        logger.info("Teaching %d %s", examples, what)
        stage = stages.supervised(self._config, self._run, self._policy, self._examples)
        reached = self._train("supervised", stage, on_step)
        material = {"source": source, "examples": examples, "tasks": tasks}
        return reached, {"steps": reached.step, "seconds": reached.seconds, **material}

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

    def _trained_on(self) -> list[Task]:
        reinforced = [] if self._config.supervised_only else self._training
        return [*reinforced, *(example.task for example in self._examples)]

    def _report_overlap(self) -> Json:
        shared = overlap(self._trained_on(), self._held_out)
        if any(shared.values()):
            logger.warning(
                "Training and evaluation overlap: of %d evaluation tasks, %d share an origin with "
                "training (a database, program or problem), and %d were made from the same "
                "original. The result is not held out.",
                len(self._held_out),
                shared["same_origin"],
                shared["same_source"],
            )
        return shared

    def _report_mismatches(self) -> None:
        trained = {task.kind for task in self._trained_on()}
        evaluated = {task.kind for task in self._held_out}
        if evaluated and trained.isdisjoint(evaluated):
            logger.warning(
                "Training is on %s tasks, but tasks.eval has %s tasks.",
                *(" and ".join(sorted(kinds)) for kinds in (trained, evaluated)),
            )
        guided = self._config.learn.guided and not self._config.supervised_only
        if guided and all(kind_of(task).reference_reply(task) is None for task in self._training):
            logger.warning("learn.guided has no effect: no training task has a reference.")


def _summary_of(attempts: list[Attempt]) -> Json | None:
    return summarise(attempts) if attempts else None
