"""More tasks for a set, from new bugs in its own references."""

import logging
from collections.abc import Container
from random import Random

from mendgym.core.breaking import Break
from mendgym.core.seeds import derive_seed
from mendgym.core.task import Task
from mendgym.kinds.registry import for_each, kind_of
from mendgym.workflows.preparation import playable, sample
from mendgym.workflows.task_settings import TaskSet

logger = logging.getLogger(__name__)

_MOST_TASKS = 1500
"""Those whose references are used. Each bug is run, so a large file would be slow to start."""


def fresh_tasks(tasks: list[Task], settings: TaskSet) -> list[Task]:
    """One for each original and each bug that fits it, and the same ones in every run."""
    if not (bugs := settings.fresh_bugs):
        return []
    originals = {(t.cluster, t.statement): t for t in playable(sample(tasks, _MOST_TASKS))}
    found = for_each(lambda task: _breaks(task, bugs), list(originals.values()))
    breaks = [each for of_one in found for each in of_one]
    logger.info("Planted %d fresh bugs in the references of %s", len(breaks), settings.source)
    if unused := sorted(set(bugs) - {each.primitive for each in breaks}):
        logger.warning(
            "tasks.fresh_bugs: no reference of %s takes %s.", settings.source, " or ".join(unused)
        )
    return [each.task for each in breaks]


def _breaks(task: Task, bugs: Container[str]) -> list[Break]:
    kind, randomness = kind_of(task), Random(derive_seed(task.cluster, task.statement))
    if kind.breakage is None or not kind.reference_replies(task):
        return []
    return [made for _, made in kind.breakage.valid_breaks(task, randomness, bugs)]
