"""SQL tasks from a database and working queries."""

import logging
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from mendgym.core.errors import InputError, suggest
from mendgym.core.files import read_text
from mendgym.core.task import Task
from mendgym.kinds.sql import generator
from mendgym.kinds.sql.database import load_database
from mendgym.kinds.sql.engine.sources import open_file, run_script
from mendgym.kinds.sql.engine.tokens import normalise
from mendgym.kinds.sql.filling import write_filled
from mendgym.kinds.sql.translation import DIALECTS, UnfaithfulError, in_sqlite, script_in_sqlite
from mendgym.kinds.sql.working import WorkingQuery, read_queries
from mendgym.workflows.making.outputs import beside, report

logger = logging.getLogger(__name__)


def own_queries(
    database: Path,
    queries: Path,
    output: Path,
    dialect: str | None,
    columns: Mapping[str, str] | None,
) -> list[WorkingQuery]:
    """Those that SQLite can run, each once, on a database that has rows."""
    if dialect not in (None, "sqlite", *DIALECTS):
        raise InputError(
            f"unknown dialect {dialect!r}; {suggest(dialect or '', ['sqlite', *DIALECTS])}"
        )
    if not database.is_file():
        raise InputError(f"database not found: {database}")
    written = read_queries(queries, database, columns)
    database = _with_rows(database, output, dialect, [each.query for each in written])
    kept: dict[tuple[str, str], WorkingQuery] = {}
    refused, repeated, translated = [], [], []
    for each in written:
        try:
            text = in_sqlite(each.query, load_database(database), dialect)
        except UnfaithfulError as reason:
            refused.append(f"{each.id}: {reason}")
            continue
        query = replace(each, query=text, database=database)
        if (
            first := kept.setdefault((normalise(text), each.statement.lower()), query)
        ) is not query:
            repeated.append(f"{each.id}: as {first.id}")
        elif normalise(text) != normalise(each.query):
            translated.append(f"{each.id}: {text}")
    report("queries gave no task, since SQLite cannot run them faithfully", refused, len(refused))
    report("queries are repeats", repeated)
    report("queries were translated", translated)
    return list(kept.values())


def plant_in_queries(
    working: Sequence[WorkingQuery], per_query: int, families: Sequence[str] | None, seed: int
) -> Sequence[Task]:
    tasks = generator.make_tasks(working, seed=seed, per_query=per_query, families=families)
    used = {task.id.removesuffix(f"-{task.family}") for task in tasks}
    unused = [query for query in working if query.id not in used]
    report("queries gave no task", [_why_unused(query) for query in unused])
    return tasks


def _why_unused(query: WorkingQuery) -> str:
    error = load_database(query.database).run(query.query).error
    return f"{query.id}: {error or 'no bug could be planted that the grader tells from it'}"


def _with_rows(database: Path, output: Path, dialect: str | None, queries: Sequence[str]) -> Path:
    """The user's own file is never changed: rows go into a copy beside the output."""
    script = read_text(database) if database.suffix.lower() == ".sql" else None
    is_foreign = script is not None and dialect in DIALECTS
    try:
        script = script_in_sqlite(script, dialect) if script and dialect in DIALECTS else script
    except UnfaithfulError as error:
        raise InputError(f"{database}: {error}") from error
    loaded = load_database(script=script) if is_foreign else load_database(database)
    empty = [name for name, rows in loaded.samples.items() if not rows]
    if not (empty or is_foreign):
        return database
    (copy,) = beside(output, "-filled.sqlite")
    source: sqlite3.Connection = run_script(script) if script else open_file(database.resolve())
    with closing(source):
        unfilled = write_filled(source, copy, queries)
    logger.info(
        "The tasks use %s, where empty tables have made-up rows: %s", copy, ", ".join(empty)
    )
    report("tables stay empty, since no made-up row met their constraints", unfilled)
    return copy
