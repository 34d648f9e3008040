import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from typing import cast

import pytest

from mendgym.core.grade import Verdict
from mendgym.core.task_file import read_tasks
from mendgym.kinds.sql.bugs import FAMILIES
from mendgym.kinds.sql.builtin import SETS, SPLITS, working_queries
from mendgym.kinds.sql.grader import grade_query
from mendgym.kinds.sql.task import SqlTask


def frozen(split: str) -> list[SqlTask]:
    return cast(list[SqlTask], read_tasks(SETS[f"sql-{split}"], lambda _: SqlTask))


def is_silent(task: SqlTask) -> bool:
    return FAMILIES[str(task.family)].silent


@pytest.mark.parametrize("split", SPLITS)
def test_every_task_is_sound(split: str) -> None:
    for task in frozen(split):
        assert grade_query(task, task.reference).solved, task.id
        expected = Verdict.WRONG if is_silent(task) else Verdict.FAILS
        assert grade_query(task, task.broken).verdict is expected, task.id


@pytest.mark.parametrize(("split", "per_query"), [("train", 4), ("validation", 2), ("test", 2)])
def test_the_frozen_sets_match_the_working_queries(split: str, per_query: int) -> None:
    found = Counter((task.statement, task.reference, task.database) for task in frozen(split))
    assert found == {
        (query.statement, query.query, query.database): per_query
        for query in working_queries(split)
    }


def test_splits_share_no_database_or_query() -> None:
    databases = [path for split in SPLITS for path in {task.database for task in frozen(split)}]
    assert len(databases) == len(set(databases)) == 16
    queries = [query.query for split in SPLITS for query in working_queries(split)]
    assert len(queries) == len(set(queries))


@pytest.mark.parametrize("split", ["train", "test"])
def test_every_family_is_present_and_none_dominates(split: str) -> None:
    counts = Counter(task.family for task in frozen(split))
    assert set(counts) == set(FAMILIES)
    assert max(counts.values()) <= 2 * counts.total() / len(FAMILIES)


@pytest.mark.parametrize("split", SPLITS)
def test_between_a_third_and_half_of_the_bugs_are_silent(split: str) -> None:
    tasks = frozen(split)
    assert 1 / 3 <= sum(map(is_silent, tasks)) / len(tasks) <= 1 / 2


@pytest.mark.parametrize("split", SPLITS)
def test_databases_keep_their_keys_and_answer_every_query(split: str) -> None:
    for query in working_queries(split):
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.executescript("PRAGMA foreign_keys = ON;" + query.database.read_text())
            assert connection.execute(query.query).fetchall(), query.id


def test_listing_the_sets_does_not_load_the_parser() -> None:
    program = "import sys, mendgym.kinds.sql.builtin; sys.exit('sqlglot' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
