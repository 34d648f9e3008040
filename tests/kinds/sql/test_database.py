import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mendgym.core.errors import InputError
from mendgym.kinds.sql.database import ForeignKey, load_database

SCRIPT = """
CREATE TABLE team (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE player (id INTEGER PRIMARY KEY AUTOINCREMENT, team_id INT REFERENCES TEAM, age INT);
CREATE VIEW veteran AS SELECT id FROM player WHERE age > 30;
INSERT INTO team VALUES (1, 'red'), (2, 'blue');
INSERT INTO player VALUES (1, 1, 35), (2, 1, 20), (3, 2, NULL);
"""
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


def write_database(path: Path, script: str = SCRIPT) -> Path:
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


def contents(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_schema_lists_views_and_resolves_foreign_keys() -> None:
    team, player, veteran = load_database(script=SCRIPT).tables
    assert [(c.name, c.type) for c in team.columns] == [("id", "INTEGER"), ("name", "TEXT")]
    assert team.unique_keys == (("id",), ("name",))
    assert player.foreign_keys == (ForeignKey(("team_id",), "team", ("id",)),)
    assert veteran.is_view


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM player",
        "DELETE FROM player RETURNING id",
        "WITH x AS (SELECT 1) UPDATE player SET age = 0",
        "UPDATE sqlite_master SET sql = ''",
        "DROP TABLE player",
        "CREATE TEMP TABLE player (id)",
        "ATTACH '{folder}/new.db' AS other",
        "VACUUM INTO '{folder}/copy.db'",
        "PRAGMA query_only = OFF",
        "PRAGMA case_sensitive_like = ON",
        "BEGIN",
        "ANALYZE",
        "SELECT load_extension('{folder}/none')",
        "SELECT 1; DELETE FROM player",
    ],
)
def test_only_reading_is_allowed(sql: str, tmp_path: Path) -> None:
    database = load_database(write_database(tmp_path / "teams.db"))
    before = contents(tmp_path)
    assert database.run(sql.format(folder=tmp_path)).error
    assert database.run("SELECT count(*), 'a' LIKE 'A' FROM player").rows == [(3, 1)]
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "sql",
    [
        "PRAGMA table_info(team)",
        "SELECT name FROM pragma_table_info('team')",
        "SELECT value FROM json_each('[1, 2]')",
        "SELECT name FROM team; -- both",
    ],
)
def test_unusual_ways_of_reading_work(sql: str) -> None:
    assert len(load_database(script=SCRIPT).run(sql).rows) == 2


@pytest.mark.parametrize(
    "sql",
    [
        ENDLESS + "SELECT count(*) FROM n",
        ENDLESS + "SELECT i FROM n",
        ENDLESS + "SELECT group_concat(i) FROM n",
        ENDLESS + "SELECT i, zeroblob(100000) || i FROM n ORDER BY -i",
        ENDLESS + "SELECT max(date('now', i || ' days')) FROM n",
        "WITH RECURSIVE s(t) AS (SELECT 'x' UNION ALL SELECT t || t FROM s) SELECT max(t) FROM s",
        "SELECT hex(zeroblob(900000000))",
        "SELECT randomblob(900000000)",
        "SELECT printf('%.2000000000c', 'x')",
        "SELECT format('%.*c', '2000000000', 'x')",
        "SELECT replace(hex(zeroblob(50000)), '0', hex(zeroblob(50000)))",
        "SELECT trim(hex(zeroblob(60000)), printf('%.100000c', 'x') || '0')",
    ],
)
def test_a_runaway_query_is_stopped_by_counting_not_by_the_clock(sql: str) -> None:
    database = load_database(script=SCRIPT)
    start = time.process_time()
    error = database.run(sql).error
    assert time.process_time() - start < 0.5
    assert error
    assert error.endswith(("budget of operations", "budget of memory"))


def test_a_long_value_is_allowed_to_a_query_that_does_little() -> None:
    assert load_database(script=SCRIPT).run("SELECT length(hex(zeroblob(50000)))").rows == [
        (10**5,)
    ]


def test_the_cost_of_a_query_does_not_depend_on_what_ran_before() -> None:
    database = load_database(script=SCRIPT)
    sql = ENDLESS + "SELECT i FROM n LIMIT 77"
    assert len({database.run(sql).cost for _ in range(20)}) == 1


def test_chance_and_the_clock_are_fixed() -> None:
    database = load_database(script=SCRIPT)
    sql = "SELECT random(), randomblob(3), julianday('now'), strftime('%f'), CURRENT_TIMESTAMP"
    assert database.run(sql).rows == database.run(sql).rows != []
    assert database.run("SELECT date('NOW', 'localtime'), date()").rows == [("2025-06-15",) * 2]


@pytest.mark.parametrize(
    "call",
    [
        "printf('%5.2f|%-4s|%d%%', 3.14159, 'a', 7)",
        "replace('banana', 'an', NULL), replace(1221, 2, 'x'), instr('héllo', 'l')",
        "trim('xxaxx', 'x'), ltrim('  a'), rtrim(100, 0)",
        "strftime('%Y-%m', '2020-01-31', '+1 month'), date('junk'), unixepoch('2001-01-01')",
    ],
)
def test_guarded_functions_give_what_sqlite_gives(call: str) -> None:
    with closing(sqlite3.connect(":memory:")) as plain:
        expected = plain.execute(f"SELECT {call}").fetchall()
    assert load_database(script=SCRIPT).run(f"SELECT {call}").rows == expected


@pytest.mark.parametrize("sql", ["", "-- nothing", "SELECT '\0'", "SELECT '\ud800'", "SELECT ?"])
def test_malformed_text_is_an_error_not_an_exception(sql: str) -> None:
    assert load_database(script=SCRIPT).run(sql).error


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text(st.characters()), st.sampled_from(["", "SELECT ", "SELECT printf('", "PRAGMA "]))
def test_no_text_makes_run_raise(text: str, opening: str) -> None:
    load_database(script=SCRIPT).run(opening + text)


def test_invalid_utf8_in_data_stays_distinguishable() -> None:
    sql = "SELECT CAST(x'ff' AS TEXT), CAST(x'fe' AS TEXT)"
    ((first, second),) = load_database(script=SCRIPT).run(sql).rows
    assert first != second


def test_a_wal_database_with_an_odd_name_gets_no_side_files(tmp_path: Path) -> None:
    path = write_database(tmp_path / "a b?c#d%20.db", "PRAGMA journal_mode = WAL;" + SCRIPT)
    before = contents(tmp_path)
    assert load_database(path).run("SELECT count(*) FROM team").rows == [(2,)]
    assert contents(tmp_path) == before


def test_rows_still_in_the_write_ahead_log_are_seen(tmp_path: Path) -> None:
    path = write_database(tmp_path / "live.db", "PRAGMA journal_mode = WAL;" + SCRIPT)
    load_database(path)
    with closing(sqlite3.connect(path, isolation_level=None)) as writer:
        writer.execute("INSERT INTO team VALUES (3, 'green')")
        before = contents(tmp_path)
        assert load_database(path).run("SELECT count(*) FROM team").rows == [(3,)]
        assert contents(tmp_path) == before


def test_the_fingerprint_follows_content(tmp_path: Path) -> None:
    original = write_database(tmp_path / "one.db")
    copy = Path(shutil.copy(original, tmp_path / "two.db"))
    (script := tmp_path / "three.sql").write_text(SCRIPT)
    prints = {load_database(path).fingerprint for path in (original, copy, script)}
    assert prints == {load_database(script=SCRIPT).fingerprint}
    write_database(copy, "INSERT INTO team VALUES (3, zeroblob(9000))")
    assert load_database(copy).fingerprint not in prints


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("notes.db", b"plain text, long enough to be no header" * 9, "not a database"),
        ("empty.db", b"", "no tables"),
        ("empty.sql", b"-- nothing", "no tables"),
        ("typo.sql", b"CREATE TABEL t (x)", "syntax error"),
        ("binary.sql", b"\x00\x81\xff", "text"),
    ],
)
def test_a_bad_file_is_named(name: str, content: bytes, cause: str, tmp_path: Path) -> None:
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        load_database(tmp_path / name)


def test_a_missing_file_is_named_and_not_created(tmp_path: Path) -> None:
    with pytest.raises(InputError, match=r"absent\.db"):
        load_database(tmp_path / "absent.db")
    assert not contents(tmp_path)


@pytest.mark.parametrize(
    "statement",
    [
        "ATTACH '{folder}/new.db' AS other",
        "VACUUM INTO '{folder}/copy.db'",
        ENDLESS + "SELECT count(*) FROM n",
        "PRAGMA max_page_count = 9999999;"
        + ENDLESS
        + "INSERT INTO t SELECT zeroblob(99999) FROM n",
    ],
)
def test_a_script_is_confined(statement: str, tmp_path: Path) -> None:
    with pytest.raises(InputError, match="schema script"):
        load_database(script="CREATE TABLE t (x);" + statement.format(folder=tmp_path))
    assert not contents(tmp_path)


def test_another_thread_can_use_a_database() -> None:
    database = load_database(script=SCRIPT)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(database.run, "SELECT instr('ab', 'b')").result().rows == [(2,)]
