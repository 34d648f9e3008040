"""Measuring a model on a set of tasks."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mendgym.core.errors import InputError, describe_invalid
from mendgym.core.files import new_file, read_records, write_records
from mendgym.core.policy import Policy, Sampling
from mendgym.core.seeds import derive_seed
from mendgym.core.task import Task
from mendgym.core.trajectory import Ending, require_some_result
from mendgym.kinds.registry import load_tasks
from mendgym.policies.settings import SERVED_MAX_TOKENS, ModelSettings, ServedSettings
from mendgym.rollout.groups import conditions, play_greedily, play_groups
from mendgym.rollout.settings import RolloutSettings
from mendgym.runs.folder import RunFolder
from mendgym.workflows.preparation import open_player, playable, sample, with_research
from mendgym.workflows.recipes import config_of_run
from mendgym.workflows.results import Attempt, Json, summarise

logger = logging.getLogger(__name__)


def evaluate(
    model: str | Path,
    tasks: str | Path,
    *,
    limit: int | None = None,
    samples: int = 1,
    max_tokens: int | None = None,
    max_turns: int | None = None,
    seed: int = 0,
    environment: str | None = None,
    served: Mapping[str, Any] | None = None,
    research_steps: int | None = None,
    transcripts: str | Path | None = None,
) -> Json:
    """The model's solve rate, as `mendgym eval --json` prints it.

    One sample is greedy. With more, replies are sampled and a task is solved if any of them is
    right. A run folder's model is evaluated with that run's settings, unless they are given here.
    `environment` names a plug-in to play the tasks. A run folder's own is never imported unasked.
    `served` has the settings of an `ollama:` or `openai:` model, such as `base_url`.
    `transcripts` is a new file for the episodes, in the form of a run's `episodes/`.
    """
    counts = {"limit": limit, "samples": samples, "max_tokens": max_tokens, "max_turns": max_turns}
    for name, count in counts.items():
        if count is not None and count < 1:
            raise InputError(f"{name} must be at least 1, not {count}")
    if research_steps is not None and research_steps < 0:
        raise InputError(f"research_steps must be at least 0, not {research_steps}")
    target = new_file(transcripts) if transcripts else None
    if not str(model):
        raise InputError("the model's name is empty")

    settings, rollout = ModelSettings(name=str(model)), RolloutSettings()
    try:
        server = ServedSettings.model_validate(served or {})
    except ValidationError as error:
        raise InputError(describe_invalid(error)) from error
    if settings.is_served:
        rollout = RolloutSettings(max_tokens=SERVED_MAX_TOKENS)
    elif served:
        raise InputError(f"{', '.join(served)}: only for a model named ollama:NAME or openai:NAME")
    elif (run := RunFolder(Path(model))).exists:
        config = config_of_run(run)
        settings, rollout = config.model, config.rollout
        research_steps = config.tasks.research_steps if research_steps is None else research_steps
    max_tokens, max_turns = max_tokens or rollout.max_tokens, max_turns or rollout.max_turns
    rollout = rollout.model_copy(update={"max_tokens": max_tokens, "max_turns": max_turns})

    chosen = playable(with_research(sample(load_tasks(tasks, environment), limit), research_steps))
    here = {"name": str(model), "device": "auto", "memory_gb": None}
    policy = open_player(settings.model_copy(update=here), server, chosen, rollout)
    logger.info("Evaluating %d tasks", len(chosen))
    sampling = Sampling(max_tokens, rollout.temperature if samples > 1 else 0.0, rollout.top_p)
    groups = play_groups(policy, chosen, sampling, size=samples, max_turns=max_turns, seed=seed)
    played = [trajectory for group in groups for trajectory in group]
    if target:
        write_records(target, (trajectory.record() for trajectory in played))
    require_some_result(played)
    if cached := sum(turn.cached for trajectory in played for turn in trajectory.turns):
        logger.info("%d replies came from the cache; --no-cache asks for them again", cached)
    return summarise([Attempt(group[0].task, [each.ending for each in group]) for group in groups])


def evaluate_stage(
    policy: Policy, tasks: Sequence[Task], rollout: RolloutSettings, path: Path, *, step: int
) -> list[Attempt]:
    """Greedy results of a run's weights at `step`, kept in `path` so that a resume reuses them."""
    keys = [f"{derive_seed(conditions(task, rollout), step):x}" for task in tasks]
    records = [record for _, record in read_records(path)] if path.exists() else []
    has_gaps = any(record.get("ending") == Ending.INFRASTRUCTURE for record in records)
    if has_gaps or [record.get("key") for record in records] != keys:
        logger.info("Evaluating %d held-out tasks (%s)", len(tasks), path.stem)
        require_some_result(played := play_greedily(policy, tasks, rollout))
        records = [each.record() | {"key": key} for each, key in zip(played, keys, strict=True)]
        write_records(path, records)
    solved = sum(record["solved"] for record in records)
    logger.info("Held out (%s): %d of %d solved", path.stem, solved, len(records))
    pairs = zip(tasks, records, strict=True)
    return [Attempt(task, [Ending(record["ending"])]) for task, record in pairs]
