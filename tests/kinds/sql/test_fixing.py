"""Fixing a query."""

import threading
from pathlib import Path

import pytest

from mendgym import InputError
from mendgym.core.blocking import wait_for
from mendgym.core.fixing import FixRequest, Replies
from mendgym.kinds.sql import edits
from mendgym.kinds.sql.engines.sqlite.session import SqliteSession
from mendgym.kinds.sql.kind import SqlKind


def test_a_query_is_fixed_after_feedback_and_written_only_when_asked(here, fix):
    before = "-- Old pets.\r\nSELECT name FORM pets WHERE age > 5;\r\n".encode("utf-16")
    (path := here / "old.sql").write_bytes(before)
    replies = ("SELECT name FROM pets", "SELECT name FROM pets WHERE age > 5")
    found = fix(path, *replies, database="pets.sql")
    assert (found["status"], path.read_bytes()) == ("fixed", before)
    assert "+SELECT name FROM pets WHERE age > 5;\r\n" in found["diff"]
    assert "does not show that it is right" in found["message"]
    assert found["asked"][0][1]["content"].endswith("Write the correct query for: Old pets.")
    assert "leaves out 5" in found["asked"][1][-1]["content"]
    fix(path, *replies, database="pets.sql", write=True)
    assert path.read_bytes() == before.replace(b"O\0R\0M", b"R\0O\0M")
    assert fix(path, "", database="pets.sql")["status"] == "not_broken"


@pytest.mark.parametrize(
    ("query", "prompt", "shown"),
    [
        ("SELECT name FROM pets", "compact", [True, False]),
        ("SELECT name FROM pets", "standard", [True]),
        ("SELECT nmae FROM pets", "compact", [True]),
    ],
)
def test_a_model_that_may_rewrite_is_also_asked_without_the_query(here, query, prompt, shown):
    (path := here / "q.sql").write_text(f"-- The age of each pet\n{query}")
    request = FixRequest(
        path=path, database=here / "pets.sql", wrong="name" in query, prompt=prompt
    )
    (target,) = SqlKind().fix_targets(request)
    rounds = (each for each in target.propose([], None) if isinstance(each, Replies))
    assert [query.lower() in wait_for(target.prompt()).text.lower() for _ in rounds] == shown


def test_replies_never_use_the_database_from_two_threads(here, fix, monkeypatch):
    threads, run = set(), SqliteSession.run

    def noting_thread(*arguments):
        threads.add(threading.get_ident())
        return run(*arguments)

    monkeypatch.setattr(SqliteSession, "run", noting_thread)
    Path("q.sql").write_text("SELECT nmae FROM pets")
    replies = [f"SELECT name{number} FROM pets" for number in range(8)]
    assert len(fix("q.sql", *replies, database="pets.sql", samples=4)["asked"]) == 8
    assert len(threads) == 1


def test_a_served_model_may_rewrite_a_wrong_query_but_not_delete_its_condition(here, fix):
    Path("q.sql").write_text("-- How old is the oldest?\nSELECT name FROM pets WHERE age > 0\n")
    replies = ("SELECT max(age) FROM pets", "SELECT max(age) FROM pets WHERE age > 0")
    found = fix("q.sql", *replies, database="pets.sql", wrong=True, verbose=True)
    assert found["text"].endswith(replies[1] + "\n")
    assert "leaves out the condition age > 0" in str(found["turned_down"])


@pytest.mark.parametrize(
    ("old", "new", "is_destructive"),
    [
        ("SELECT nmae, age FROM pets", "SELECT age FROM pets", True),
        ("SELECT nmae FROM pets ORDER BY age", "SELECT name FROM pets GROUP BY age", True),
        ("SELECT nmae FROM pets", "SELECT 1 + 1 + 1", True),
        ("SELECT nmae FROM pets LIMIT 10", "SELECT name FROM pets LIMIT 100", True),
        ("SELECT TOP 3 name FROM pets", "SELECT name FROM pets LIMIT 3", False),
        ("SELECT p.name, FROM FROM pets", "SELECT name FROM pets", False),
        ("SELECT age FROM pets WHERE name = Rex", "SELECT age FROM pets WHERE name = 'Rex'", False),
    ],
)
def test_a_destructive_edit_of_a_query_is_told_from_a_repair(old, new, is_destructive):
    assert bool(edits.destructive_edit(old, new)) == is_destructive


@pytest.mark.parametrize("query", ["DELETE FROM pets", "SELECT name FROM {{ ref('pets') }}"])
def test_a_sound_statement_that_the_engine_refuses_is_not_taken_for_a_bug(here, fix, query):
    Path("q.sql").write_text(query)
    with pytest.raises(InputError, match=r"only a SELECT|dbt compile"):
        fix("q.sql", "SELECT name FROM pets WHERE id = id", database="pets.sql")


def test_a_query_keeps_its_layout_and_a_misspelt_name_is_not_quoted_away(here, fix):
    Path("q.sql").write_text(text := "select nmae -- who\n  from pets\n  where name = Rex\n")
    names = ('"nmae"', "'nmae'", "name")
    replies = [f"SELECT {name} FROM pets WHERE name = 'Rex'" for name in names]
    found = fix("q.sql", *replies, database="pets.sql", tries=3)
    assert found["text"] == text.replace("nmae", "name").replace("Rex", "'Rex'")
    assert edits.in_layout_of("select a = 1", "SELECT a <= 1") == "select a <= 1"
