"""The nested collector: a breaker's episode is scored by a group of the repairer's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from mendgym.core.seeds import derive_seed
from mendgym.learn.collectors import EpisodeCollector
from mendgym.learn.group import Group
from mendgym.learn.selfplay.archive import Archive, BreakerGroup
from mendgym.learn.selfplay.phases import Phases
from mendgym.learn.settings import SelfPlaySettings
from mendgym.rollout.selfplay.match import Match, tally
from mendgym.runs.metrics import StepMetrics
from mendgym.runs.position import Position


@dataclass(frozen=True)
class SelfPlayCollector:
    """Both sides play in every step. The one that learns gets the large groups."""

    match: Match
    episodes: EpisodeCollector
    """Its tasks are the originals, and it makes the repairer's groups."""
    archive: Archive
    phases: Phases
    settings: SelfPlaySettings

    def collect(self, position: Position) -> list[Group]:
        settings, rollout, stream = self.settings, self.episodes.settings, self.episodes.tasks
        wanted, seed = rollout.tasks_per_step, derive_seed(self.episodes.seed, position.step)
        fresh = max(1, round(wanted * (1 - settings.revisit_share)))
        taken = (
            self.phases.steps_of("breaker", position.step) * settings.tasks_per_step
            + self.phases.steps_of("repairer", position.step) * fresh
        )
        if self.phases.role_at(position.step + 1) == "breaker":
            originals, size = stream.take(taken, settings.tasks_per_step), settings.group_size
            played = self.match.play(
                originals, proposals=size, attempts=settings.attempts, seed=seed
            )
        else:
            originals, size = stream.take(taken, fresh), 1
            played = self.match.play(
                originals,
                proposals=size,
                attempts=rollout.group_size,
                seed=seed,
                extra=partial(self.archive.top_up, wanted=wanted, seed=seed),
            )
        starts = range(0, len(played.proposals), size)
        breaking = [BreakerGroup.of(played.proposals[start : start + size]) for start in starts]
        return [*breaking, *map(self.episodes.group, played.repairs)]

    def annotate(self, metrics: StepMetrics, groups: Sequence[Group]) -> StepMetrics:
        """Counts the groups of the side that learnt, and adds the breaker's results."""
        role = self.phases.role_at(metrics.step)
        own = [group for group in groups if group.role == role]
        proposals = [p for g in groups if isinstance(g, BreakerGroup) for p in g.proposals]
        repairs = [each for g in groups if g.role == "repairer" for each in g.trajectories]
        results = tally(proposals, repairs)
        return replace(
            metrics,
            groups=len(own),
            informative_groups=sum(group.informative for group in own),
            selfplay={"phase": role, **results.figures(), "tally": results.model_dump()},
        )
