"""Loading tasks and models, and refusing what would otherwise fail after long work."""

import logging
import random
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from mendgym.core.errors import InputError
from mendgym.core.task import Task
from mendgym.kinds.registry import for_each, kind_of
from mendgym.policies.settings import ModelSettings
from mendgym.rollout.groups import first_conversation
from mendgym.rollout.settings import RolloutSettings
from mendgym.runs.folder import RunFolder

if TYPE_CHECKING:
    from mendgym.policies.local.autoregressive import AutoregressivePolicy

logger = logging.getLogger(__name__)


def sample(tasks: list[Task], limit: int | None) -> list[Task]:
    """A fixed random one, since files are often sorted by origin or family."""
    if limit is None or limit >= len(tasks):
        return tasks
    return [tasks[index] for index in sorted(random.Random(0).sample(range(len(tasks)), limit))]


def playable(tasks: list[Task]) -> list[Task]:
    for_each(lambda task: kind_of(task).require_playable(task), tasks)
    return tasks


def open_policy(
    settings: ModelSettings, training_seed: int | None = None
) -> "AutoregressivePolicy":
    name = settings.name
    if name.startswith(("ollama:", "openai:")):
        raise InputError(f"{name}: served models are not supported; give a model's name or folder")
    if name.startswith(("/", ".", "~")) and not Path(name).is_dir():
        raise InputError(f"cannot load the model {name!r}: no such folder")
    if (run := RunFolder(Path(name))).exists:
        if not run.model.is_dir():
            raise InputError(f"the run {name} has no model yet; finish it with train --resume")
        if not run.summary.exists():
            logger.warning("The run %s is unfinished: its model is from an earlier ending.", name)
        settings = settings.model_copy(update={"name": str(run.model)})

    from mendgym.policies.local.loading import load_policy  # Importing torch takes seconds.

    return load_policy(settings, training_seed=training_seed)


def require_room(
    policy: "AutoregressivePolicy", tasks: Sequence[Task], rollout: RolloutSettings
) -> None:
    """Every prompt must leave room for a whole reply: nothing is ever cut to fit."""
    cramped = []
    conversations = for_each(lambda task: first_conversation(task, rollout.max_turns), tasks)
    for task, conversation in zip(tasks, conversations, strict=True):
        reference = kind_of(task).reference_reply(task)
        turn = policy.imitate(conversation, reference or conversation.opening)
        if not policy.fits(len(turn.context_ids) + rollout.max_tokens):
            raise InputError(
                f"{task.label}: a prompt of {len(turn.context_ids)} tokens and a reply of up to "
                f"{rollout.max_tokens} exceed the model's context of {policy.context_limit} tokens"
            )
        if reference is not None and len(turn.sampled_ids) > rollout.max_tokens:
            cramped.append(len(turn.sampled_ids))
    if cramped:
        logger.warning(
            "%d of %d references are longer than the reply limit of %d tokens; the longest has %d.",
            len(cramped),
            len(tasks),
            rollout.max_tokens,
            max(cramped),
        )
