"""Writing what was made: the tasks, their split, and the command that trains on them."""

import logging
import shlex
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from mendgym.core.errors import InputError
from mendgym.core.seeds import derive_seed
from mendgym.core.task import Task
from mendgym.core.task_file import write_tasks
from mendgym.kinds.registry import kind_of

logger = logging.getLogger(__name__)

_TEST_SHARE = 0.25
_CHARACTERS_PER_TOKEN = 2.2
"""Few enough for code in a small vocabulary."""


def write_sound(path: Path, tasks: Sequence[Task]) -> int:
    if not tasks:
        raise InputError("no sound task could be made")
    write_tasks(path, tasks)
    return len(tasks)


def write_split(path: Path, tasks: Sequence[Task], originals: str) -> int:
    """All of them at `path`, and two parts beside it that share no original."""
    written = write_sound(path, tasks)
    clusters = sorted({task.cluster for task in tasks}, key=derive_seed)
    logger.info("Kept %d tasks, from %d %s.", written, len(clusters), originals)
    if len(clusters) < 2:
        logger.warning("They have one original, so none can be held out for evaluation.")
        return written
    held_out = set(clusters[: max(round(_TEST_SHARE * len(clusters)), 1)])
    paths = beside(path, "-train.jsonl", "-test.jsonl")
    for is_test, target in enumerate(paths):
        part = [task for task in tasks if (task.cluster in held_out) == is_test]
        write_tasks(target, part)
        logger.info("  %s: %d tasks", target, len(part))
    longest = max(
        len(task_reply)
        for task in tasks
        for task_reply in kind_of(task).reference_replies(task) or [""]
    )
    settings = [f"tasks.train={paths[0]}", f"tasks.eval={paths[1]}", f"run.dir=runs/{path.stem}"]
    settings.append(f"rollout.max_tokens={max(round(longest / _CHARACTERS_PER_TOKEN), 48)}")
    logger.info("Next: %s", shlex.join(["mendgym", "train", "own", *settings]))
    return written


def beside(path: Path, *endings: str) -> list[Path]:
    """Names after that of `path`, numbered if any is taken."""
    stems = (path.stem if number == 1 else f"{path.stem}-{number}" for number in count(1))
    choices = ([path.with_name(stem + ending) for ending in endings] for stem in stems)
    return next(paths for paths in choices if not any(each.exists() for each in paths))


def report(what: str, reasons: Sequence[str], shown: int = 5) -> None:
    if reasons:
        more = [f"and {len(reasons) - shown} more"] if len(reasons) > shown else []
        logger.warning("%d %s:\n  %s", len(reasons), what, "\n  ".join([*reasons[:shown], *more]))
