"""A run of self-play: an ordinary run, with the breaker's warm start, rounds and evaluation."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from mendgym.core.files import write_records
from mendgym.core.ranks import by_first
from mendgym.core.seeds import derive_seed
from mendgym.core.trajectory import require_some_result
from mendgym.rollout.rewards import Rewarder
from mendgym.rollout.selfplay.breaker import originals
from mendgym.rollout.selfplay.match import tally
from mendgym.runs.metrics import StepMetrics
from mendgym.runs.position import Position
from mendgym.runs.rounds import Tally
from mendgym.runs.stage_log import StageLog
from mendgym.workflows.experiment import Experiment, save_model
from mendgym.workflows.results import Attempt, Json

if TYPE_CHECKING:
    from mendgym.learn.loop import Stage
    from mendgym.workflows.selfplay.stages import SelfPlayStages

logger = logging.getLogger(__name__)


class SelfPlayExperiment(Experiment):
    _stages: "SelfPlayStages"

    def _assemble(self, rewarder: Rewarder) -> "SelfPlayStages":
        from mendgym.workflows.selfplay.stages import SelfPlayStages  # It imports torch.

        # Against a repairer that changes, the breaker's two results would not be comparable.
        settings = self._config.selfplay
        is_measured = settings.breaker == "learning" and settings.repairer != "learning"
        self._held_out = originals(self._material.held_out) if is_measured else []
        return SelfPlayStages(self._config, self._run, self._policy, self._material, rewarder)

    def _reinforce(self, spent: float, summary: Json) -> tuple["Stage", Position]:
        stages, run = self._stages, self._run
        warm_start = stages.warm_start(spent)
        warmed = self._train("warm start", warm_start) if warm_start else Position()
        before = self._measure_breaker()
        stage, reached = super()._reinforce(spent + warmed.seconds, summary)
        if stages.breaker:
            save_model(stages.breaker, run.breaker / "model")
        rounds = self._write_rounds(stage.log.history())
        summary["selfplay"] = {
            "warm_start_seconds": warmed.seconds,
            "rounds": len(rounds),
            "breaks": stages.archive.size,
            "overall": Tally.total(rounds).figures(),
            "warning": Tally.total(rounds[-2:]).warning(),
            "breaker": before and {"before": before, "after": self._measure_breaker()},
        }
        return stage, reached

    def _after_step(self, metrics: StepMetrics) -> None:
        if not metrics.selfplay or metrics.step % self._stages.phases.length:
            return
        *earlier, latest = self._write_rounds(StageLog(self._run.path).history())
        logger.info("Round %d: %s", len(earlier) + 1, _describe(latest.figures()))
        if warning := latest.warning():
            logger.warning("%s", warning)

    def _evaluate(self, name: str, step: int) -> tuple[list[Attempt], Json | None]:
        learns = self._config.selfplay.repairer == "learning"
        return super()._evaluate(name, step) if learns else ([], None)

    def _write_rounds(self, steps: Sequence[StepMetrics]) -> list[Tally]:
        """The last may be unfinished."""
        length = self._stages.phases.length
        tallies = [Tally(**step.selfplay["tally"]) for step in steps]
        rounds = [Tally.total(tallies[n : n + length]) for n in range(0, len(tallies), length)]
        lines = (
            {"round": number, **each.figures(), "warning": each.warning()}
            for number, each in enumerate(rounds, start=1)
        )
        by_first(write_records)(self._run.path / "rounds.jsonl", lines)
        return rounds

    def _measure_breaker(self) -> Json | None:
        """On the held-out originals, in batches like those of training."""
        if not (tasks := self._held_out):
            return None
        logger.info("Evaluating the breaker on %d held-out originals", len(tasks))
        settings, tallies = self._config.selfplay, []
        for start in range(0, len(tasks), settings.tasks_per_step):
            played = self._stages.match.play(
                tasks[start : start + settings.tasks_per_step],
                proposals=settings.group_size,
                attempts=settings.attempts,
                seed=derive_seed("held out", start),
            )
            require_some_result([each.trajectory for each in played.proposals])
            tallies.append(tally(played.proposals, [t for each in played.repairs for t in each]))
        return Tally.total(tallies).figures()


def _describe(figures: Json) -> str:
    shares = ("valid_share", "diversity", "too_hard", "at_edge", "too_easy")
    parts = [f"{name} {figures[name] or 0:.0%}" for name in shares]
    parts += [f"{name} {figures[name] or 0:.2f}" for name in ("breaker_reward", "repairer_reward")]
    return ", ".join(parts).replace("_", " ")
