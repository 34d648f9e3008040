"""Making sets of tasks: by planting bugs, or from a public data set."""

import logging
from collections.abc import Sequence
from pathlib import Path

from mendgym.core.errors import BrokenTaskError, InputError, suggest
from mendgym.core.files import new_file
from mendgym.core.task import Task
from mendgym.core.task_file import write_tasks
from mendgym.kinds.math import importers as math_importers
from mendgym.kinds.migration import generator as migration_generator
from mendgym.kinds.migration import importers as migration_importers
from mendgym.kinds.migration.task import MigrationTask
from mendgym.kinds.python import builtin as python_builtin
from mendgym.kinds.python import importers as python_importers
from mendgym.kinds.python.grader import flaw
from mendgym.kinds.python.task import PythonTask
from mendgym.kinds.registry import for_each, kind_of, load_tasks
from mendgym.kinds.sql import builtin as sql_builtin
from mendgym.kinds.sql import generator as sql_generator
from mendgym.kinds.sql.database import load_database
from mendgym.kinds.sql.spider import read_spider
from mendgym.kinds.sql.working import WorkingQuery, read_queries
from mendgym.rollout.selfplay.breaker import originals
from mendgym.workflows.task_sets import report_left_out

logger = logging.getLogger(__name__)

_IMPORTERS = python_importers.IMPORTERS | math_importers.IMPORTERS | migration_importers.IMPORTERS
_MAKERS = ("sql", "python", "migration", "drift")
_FORMATS = ("spider", *_IMPORTERS)


def make_tasks(
    output: str | Path,
    *,
    kind: str = "sql",
    database: str | Path | None = None,
    queries: str | Path | None = None,
    split: str = "train",
    per_query: int = 3,
    families: Sequence[str] | None = None,
    seed: int = 0,
) -> int:
    """Plants bugs in working code, writes the sound tasks and returns how many there are.

    The code is the queries of a `.sql` file, on your `database`; or else a built-in `split`.
    """
    target = new_file(output)
    if split not in sql_builtin.SPLITS:
        raise InputError(f"unknown split {split!r}; {suggest(split, sql_builtin.SPLITS)}")
    if kind == "sql":
        working = _working_queries(database, queries, split)
        return _write(target, _plant_in_queries(working, per_query, families, seed))
    if kind not in _MAKERS:
        raise InputError(
            f"cannot make tasks of the kind {kind!r}; choose from {', '.join(_MAKERS)}"
        )
    if database or queries:
        raise InputError(f"a database and queries make sql tasks, not {kind} ones")
    if kind == "migration":
        made = migration_generator.make_tasks(
            split, seed=seed, per_change=per_query, families=families
        )
        return _write(target, _reproduced(made))
    # These import libcst, which is slow to load.
    from mendgym.kinds.drift.generator import make_tasks as make_drift
    from mendgym.kinds.python import generator

    if kind == "drift":
        scripts = originals(load_tasks(f"drift-{split}"))
        return _write(
            target, make_drift(scripts, seed=seed, per_script=per_query, families=families)
        )
    programs = python_builtin.working_programs(split)
    tasks = generator.make_tasks(programs, seed=seed, per_program=per_query, families=families)
    return _write(target, tasks)


def import_tasks(
    format: str, path: str | Path, output: str | Path, *, per_query: int = 1, seed: int = 0
) -> int:
    """Turns a public data set into tasks, writes the sound ones and returns how many there are."""
    name = format.lower().replace("math-500", "math500")
    if name not in _FORMATS:
        raise InputError(f"unknown format {format!r}; {suggest(name, _FORMATS)}")
    target = new_file(output)
    if name == "spider":
        working, skipped = read_spider(Path(path))
        _report("records were skipped", skipped)
        return _write(target, _plant_in_queries(working, per_query, None, seed))
    tasks = _IMPORTERS[name](Path(path))
    if name in migration_importers.IMPORTERS:
        return _write(target, _reproduced(tasks))
    return _write(target, _sound_programs(tasks) if name in python_importers.IMPORTERS else tasks)


def _working_queries(
    database: str | Path | None, queries: str | Path | None, split: str
) -> list[WorkingQuery]:
    if database is None and queries is None:
        return sql_builtin.working_queries(split)
    if database is None or queries is None:
        raise InputError("give both a database and its queries, or neither")
    if not Path(database).is_file():
        raise InputError(f"database not found: {database}")
    return read_queries(Path(queries), Path(database))


def _plant_in_queries(
    working: Sequence[WorkingQuery], per_query: int, families: Sequence[str] | None, seed: int
) -> Sequence[Task]:
    tasks = sql_generator.make_tasks(working, seed=seed, per_query=per_query, families=families)
    used = {task.id.removesuffix(f"-{task.family}") for task in tasks}
    unused = [query for query in working if query.id not in used]
    _report("queries gave no task", [_why_unused(query) for query in unused])
    return tasks


def _why_unused(query: WorkingQuery) -> str:
    error = load_database(query.database).run(query.query).error
    return f"{query.id}: {error or 'no bug could be planted that the grader tells from it'}"


def _sound_programs(tasks: Sequence[Task]) -> list[Task]:
    """A task whose only fault is a wrong example is kept, without its visible tests."""
    kept, stripped, dropped = [], [], []
    for task, reason in zip(tasks, for_each(flaw, tasks), strict=True):
        if reason is None:
            kept.append(task)
            continue
        assert isinstance(task, PythonTask)
        if task.visible_tests and not flaw(bare := task.model_copy(update={"visible_tests": None})):
            kept.append(bare)
            stripped.append(f"{task.id}: {reason}")
        else:
            dropped.append(f"{task.id}: {reason}")
    _report("tasks are kept without their visible tests", stripped)
    _report("tasks are unsound, and left out", dropped)
    return kept


def _reproduced(tasks: Sequence[Task]) -> list[Task]:
    """The migrations that can be fetched and built here, and that break as they say."""

    def reproduce(task: MigrationTask) -> Task | str:
        try:
            surveyed = migration_importers.with_its_tests(task)
        except BrokenTaskError as error:
            return f"{task.id}: {error}"
        reason = kind_of(surveyed).flaw(surveyed)
        return f"{task.id}: {reason}" if reason else surveyed

    results = for_each(reproduce, tasks)
    kept: list[Task] = [each for each in results if isinstance(each, MigrationTask)]
    skipped = [each for each in results if isinstance(each, str)]
    _report("tasks are skipped", skipped, shown=len(skipped))
    report_left_out(kept)
    return kept


def _write(path: Path, tasks: Sequence[Task]) -> int:
    if not tasks:
        raise InputError("no sound task could be made")
    write_tasks(path, tasks)
    return len(tasks)


def _report(what: str, reasons: Sequence[str], shown: int = 5) -> None:
    if reasons:
        more = [f"and {len(reasons) - shown} more"] if len(reasons) > shown else []
        logger.warning("%d %s:\n  %s", len(reasons), what, "\n  ".join([*reasons[:shown], *more]))
