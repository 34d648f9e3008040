"""Listing, making, importing and checking sets of tasks."""

import logging
from collections.abc import Sequence
from pathlib import Path

from mendgym.core.errors import InputError, suggest
from mendgym.core.task import Task
from mendgym.core.task_file import write_tasks
from mendgym.kinds.registry import BUILTIN_SETS, kind_of, load_tasks
from mendgym.kinds.sql import builtin, generator
from mendgym.kinds.sql.database import load_database
from mendgym.kinds.sql.spider import read_spider
from mendgym.kinds.sql.working import WorkingQuery, read_queries
from mendgym.workflows.results import Json

logger = logging.getLogger(__name__)

_IMPORTERS = {"spider": read_spider}


def list_task_sets() -> list[Json]:
    """The built-in sets, with their sizes."""
    sets = {name: load_tasks(name) for name in BUILTIN_SETS}
    return [
        {
            "name": name,
            "kind": tasks[0].kind,
            "tasks": len(tasks),
            "families": len({task.family for task in tasks}),
            "origins": len({task.origin for task in tasks}),
        }
        for name, tasks in sets.items()
    ]


def check_tasks(tasks: str | Path) -> dict[str, str | None]:
    """By id, why each task is unsound; None if its reference passes and its broken form fails."""
    return {task.id: _flaw(task) for task in load_tasks(tasks)}


def make_tasks(
    output: str | Path,
    *,
    database: str | Path | None = None,
    queries: str | Path | None = None,
    split: str = "train",
    per_query: int = 3,
    families: Sequence[str] | None = None,
    seed: int = 0,
) -> int:
    """Plants bugs in working queries, writes the sound tasks and returns how many there are.

    The queries are those of a `.sql` file, on your `database`; or else of a built-in `split`.
    """
    if database is not None and queries is not None:
        if not Path(database).is_file():
            raise InputError(f"database not found: {database}")
        working = read_queries(Path(queries), Path(database))
    elif database is not None or queries is not None:
        raise InputError("give both a database and its queries, or neither")
    elif split in builtin.SPLITS:
        working = builtin.working_queries(split)
    else:
        raise InputError(f"unknown split {split!r}; {suggest(split, builtin.SPLITS)}")
    return _plant(working, Path(output), per_query, families, seed)


def import_tasks(
    format: str, path: str | Path, output: str | Path, *, per_query: int = 1, seed: int = 0
) -> int:
    """Turns a public data set into tasks, writes the sound ones and returns how many there are."""
    if format not in _IMPORTERS:
        raise InputError(f"unknown format {format!r}; {suggest(format, _IMPORTERS)}")
    working, skipped = _IMPORTERS[format](Path(path))
    _report("records were skipped", skipped)
    return _plant(working, Path(output), per_query, None, seed)


def _plant(
    working: Sequence[WorkingQuery],
    output: Path,
    per_query: int,
    families: Sequence[str] | None,
    seed: int,
) -> int:
    if output.exists():
        raise InputError(f"{output} already exists; remove it or choose another output file")
    if (blocker := next(each for each in output.absolute().parents if each.exists())).is_file():
        raise InputError(f"cannot write {output}: {blocker} is not a folder")
    tasks = generator.make_tasks(working, seed=seed, per_query=per_query, families=families)
    used = {task.id.removesuffix(f"-{task.family}") for task in tasks}
    _report(
        "queries gave no task", [_why_unused(query) for query in working if query.id not in used]
    )
    if not tasks:
        raise InputError("no sound task could be made")
    write_tasks(output, tasks)
    return len(tasks)


def _why_unused(query: WorkingQuery) -> str:
    error = load_database(query.database).run(query.query).error
    return f"{query.id}: {error or 'no bug could be planted that the grader tells from it'}"


def _flaw(task: Task) -> str | None:
    try:
        return kind_of(task).flaw(task)
    except InputError as error:
        raise InputError(f"{task.label}: {error}") from error


def _report(what: str, reasons: Sequence[str], shown: int = 5) -> None:
    if reasons:
        more = [f"and {len(reasons) - shown} more"] if len(reasons) > shown else []
        logger.warning("%d %s:\n  %s", len(reasons), what, "\n  ".join([*reasons[:shown], *more]))
