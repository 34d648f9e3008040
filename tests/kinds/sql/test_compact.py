"""The compact prompt, its notation, and its further tries."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mendgym.core.blocking import wait_for
from mendgym.kinds.registry import kind_of, load_tasks
from mendgym.kinds.sql.compact.notation import expand, shorten
from mendgym.kinds.sql.compact.prompt import describe, shown_tables, symptom
from mendgym.kinds.sql.database import load_database
from mendgym.kinds.sql.task import SqlTask

SPIDER = Path(os.environ.get("MENDGYM_TEST_DATA", "../shared/data")) / "spider_train"
SCRIPT = """
CREATE TABLE Keeper (Keeper_ID INTEGER PRIMARY KEY, Name TEXT, Sex TEXT, "Order" INT);
CREATE TABLE Animal (ID INTEGER PRIMARY KEY, Name TEXT, Kind TEXT, "Weight (kg)" REAL,
    Keeper_ID INT REFERENCES Keeper, Mother INT REFERENCES Animal);
CREATE TABLE Swap (Giver INT REFERENCES Keeper, Taker INT REFERENCES Keeper, Année INT);
CREATE TABLE Shift (Keeper_ID INT, Day TEXT);
INSERT INTO Keeper VALUES (1, 'Ann O''Neil', 'F', 2), (2, 'Bo', 'M', 1), (3, 'Cy', 'M', 3);
INSERT INTO Animal VALUES (1, 'Ida', 'yak', 400, 1, NULL), (2, 'Jo', 'Snow Owl', 2, 2, 1),
    (3, 'Kit', 'Owl', 1, 1, 1);
INSERT INTO Swap VALUES (1, 2, 2020), (2, 3, 2021);
INSERT INTO Shift VALUES (1, 'Monday'), (3, 'Friday');
"""
ZOO = load_database(script=SCRIPT)
JOINED = "FROM Animal AS T1 JOIN Keeper T2 ON T2.Keeper_ID = T1.Keeper_ID"


@pytest.mark.parametrize(
    ("query", "short"),
    [
        (
            f"SELECT T1.Kind, T2.Name {JOINED};",
            "select kind, keeper . name from animal join keeper",
        ),
        (f"SELECT T2.Keeper_ID {JOINED}", "select keeper_id from animal join keeper"),
        (
            'SELECT COUNT(*) FROM Animal WHERE Kind<>"Owl" -- not owls',
            "select count(*) from animal where kind != 'Owl'",
        ),
        (
            'SELECT "Name" FROM `Keeper` ORDER BY [Order] ASC',
            'select name from keeper order by "order"',
        ),
        (
            "SELECT Day FROM Keeper k INNER JOIN Shift s ON k.Keeper_ID = s.Keeper_ID",
            "select day from keeper join shift",
        ),
        ("SELECT Kind FROM Animal JOIN Keeper", "select kind from animal cross join keeper"),
        (
            "SELECT Name FROM Keeper k JOIN Swap s ON k.Keeper_ID = s.Taker",
            "select name from keeper join swap on keeper . keeper_id = swap . taker",
        ),
    ],
)
def test_what_the_schema_says_is_left_out(query, short):
    assert shorten(query, ZOO) == short
    assert ZOO.run(expand(short, ZOO)).rows == ZOO.run(query).rows != []


@pytest.mark.parametrize(
    "query",
    [
        "SELECT a.Name, m.Name FROM Animal a JOIN Animal m ON a.Mother = m.ID",
        "SELECT a.Keeper_ID FROM Keeper k LEFT OUTER JOIN Animal a ON a.Keeper_ID = k.Keeper_ID",
        "SELECT Name FROM Animal a WHERE ID > (SELECT min(b.ID) FROM Animal b WHERE b.ID < a.ID)",
        "SELECT Keeper_ID, Kind FROM Animal JOIN Keeper USING (Keeper_ID)",
        "SELECT Day FROM Keeper NATURAL JOIN Shift",
        f"SELECT T1.Name AS Sex {JOINED} ORDER BY T2.Sex DESC, T1.ID",
        f"SELECT T1.Kind Name {JOINED} ORDER BY Name",
        f"SELECT T1.* {JOINED} AND T2.Sex = 'F'",
        "SELECT k.Name, n FROM Keeper k JOIN (SELECT Giver, count(*) n FROM Swap) ON Giver = 1",
        "WITH Shift AS (SELECT 7 AS x) SELECT x, Name FROM Keeper JOIN Shift",
        'WITH t(n) AS (SELECT 1) SELECT 2 FROM t WHERE 1 = "n"',
        'SELECT count(*) AS "All" FROM Animal GROUP BY Kind HAVING 0 < "All"',
        'SELECT Name FROM Keeper WHERE Name != "Kind" UNION SELECT Kind FROM Animal',
        "SELECT Année, X'00', 1e3, - -1, 'a' || ' ( * )', Giver >= 2 FROM Swap",
        'SELECT "Weight (kg)" FROM Animal WHERE Mother IS DISTINCT FROM 1',
        "SELECT a.Name FROM Animal a, Keeper k WHERE a.Keeper_ID = k.Keeper_ID",
        "SELECT Kind FROM (Animal a JOIN Keeper k ON a.Keeper_ID = k.Keeper_ID) WHERE k.Sex = 'F'",
        "SELECT a.rowid, sum(a.ID) OVER (ORDER BY a.Name ASC) FROM Animal a",
    ],
)
def test_the_notation_keeps_the_meaning(query):
    assert ZOO.run(expand(shorten(query, ZOO), ZOO)).rows == ZOO.run(query).rows != []
    assert ZOO.run(expand(query, ZOO)).rows == ZOO.run(query).rows


def test_a_left_join_without_a_condition_is_not_given_one():
    short = shorten("SELECT s.Day FROM Keeper k LEFT JOIN Shift s", ZOO)
    assert len(ZOO.run(expand(short, ZOO)).rows) == 3 * 2


@pytest.mark.skipif(not SPIDER.is_dir(), reason="needs Spider train in MENDGYM_TEST_DATA")
def test_the_notation_keeps_the_meaning_of_real_queries():
    for record in json.loads((SPIDER / "train.json").read_text())[:3000:4]:
        name, query = record["db_id"], record["query"]
        database = load_database(SPIDER / f"database/{name}/{name}.sqlite")
        again = expand(shorten(query, database), database)
        assert database.run(again).rows == database.run(query).rows, query


WORDS = f'SELECT T1.Name ( ) , * ; \' "x" . ON LEFT USING UNION WITH {JOINED} WHERE'.split()


@given(st.lists(st.sampled_from(WORDS), max_size=16).map(" ".join))
def test_any_text_has_a_prompt(text):
    assert describe(ZOO, "Who?", text, [(expand(text, ZOO), "No")]).endswith("\nNo")


def test_the_prompt_has_keys_codes_values_and_hints():
    prompt = describe(ZOO, "Who keeps yaks, or the snow owl?", "SELECT Sex FROM Animal")
    assert prompt.splitlines() == [
        "table keeper: keeper_id, name, sex 'F' 'M', \"order\"",
        'table animal: id, name, kind, "weight (kg)", keeper_id -> keeper, mother -> animal . id',
        'table swap: giver -> keeper . keeper_id, taker -> keeper . keeper_id, "année"',
        "table shift: keeper_id, day",
        "Question: Who keeps yaks, or the snow owl?",
        "Values: kind = 'yak' in animal, kind = 'Snow Owl' in animal",
        "Wrong: select sex from animal",
        "No column sex; see sex in keeper",
    ]


@pytest.mark.parametrize(
    ("query", "seen"),
    [
        ("SELECT 1 FROM Animals", "No table animals; see animal"),
        ("SELECT a.animal_kind FROM Animal a", "No column animal_kind; see kind in animal"),
        ("SELECT zzz FROM Animal", "No column zzz"),
        ("SELECT 1 WHERE 0", "No rows"),
    ],
)
def test_the_symptom_names_what_was_probably_meant(query, seen):
    assert symptom(ZOO, query) == seen


def test_a_large_schema_is_cut_to_the_tables_in_question_and_those_between():
    others = (f"CREATE TABLE other_{n} (a_long_column_name, another_one);" for n in range(200))
    large = load_database(script="".join(others) + SCRIPT)
    shown = shown_tables(
        large, "Which animals are fed on Friday?", "SELECT 1 FROM Swap", budget=300
    )
    assert {"Animal", "Keeper", "Shift", "Swap"} <= {table.name for table in shown}
    assert len(shown) < 8


def test_a_further_try_sees_each_wrong_query_with_its_feedback():
    fields = {"broken": "SELECT 1", "reference": f"SELECT T1.Kind {JOINED} WHERE T2.Sex = 'F'"}
    task = SqlTask(id="zoo", statement="What do women keep?", script=SCRIPT, **fields)
    environment = kind_of(task).environment(kind_of(task).with_prompt(task, "compact"), 4)
    first = wait_for(environment.start())
    wait_for(environment.step("select kind from keeper"))
    third = wait_for(environment.step("select kind, id from animal"))
    assert third.restarts
    assert third.text.removeprefix(first.text).splitlines()[1:] == [
        "Wrong: select kind from keeper",
        "No column kind; see kind in animal",
        "Wrong: select kind, id from animal",
        "returns too many columns",
    ]
    outcome = wait_for(environment.step("select kind from keeper join animal where sex = 'F'"))
    assert outcome.rewards == {"correct": 1, "promptness": pytest.approx(0.05)}


def test_in_evaluation_a_query_is_futile_if_it_was_shown_as_wrong_or_does_not_compile():
    fields = {"broken": "SELECT A.Name FROM Animal A", "reference": "SELECT Kind FROM Animal"}
    task = SqlTask(id="zoo", statement="What is kept?", script=SCRIPT, prompt="compact", **fields)
    kind = kind_of(task)
    queries = [f"select {each} from animal" for each in ("name", "(", "id", "kind")]
    for turns, played, expected in [(1, [], queries[:2]), (3, queries[2:3], queries[:3])]:
        environment = kind.environment(kind.for_evaluation(task), turns)
        for query in played:
            wait_for(environment.step(query))
        assert list(filter(environment.is_futile, queries)) == expected
    assert not any(map(kind.environment(task, 1).is_futile, queries))


NAMES = "select name from animal"


@pytest.mark.parametrize(
    ("rejected", "same_fault", "other_fault"),
    [
        ("select name, kind from animal", "select id, name, kind from animal", NAMES),
        (NAMES, "select kind from animal", f"{NAMES} where id = 1"),
        (f"{NAMES} where id = 1", f"{NAMES} where id = 2", NAMES),
        (f"{NAMES} where id < 3", f"{NAMES} where id in (1, 2)", f"{NAMES} where id != 2"),
        (f"{NAMES} where id < 3", f"{NAMES} where id = 3", f"{NAMES} where id != 2"),
        (f"{NAMES} where kind != 'yak'", f"{NAMES} where id != 2", f"{NAMES} where id != 1"),
        (f"{NAMES} where id > 1 order by id desc", NAMES, f"{NAMES} where id >= 2"),
        (f"{NAMES} where id = 9", f"{NAMES} where id = 8", NAMES),
    ],
)
def test_feedback_rules_out_queries_with_the_same_fault(rejected, same_fault, other_fault):
    reference = f"{NAMES} where id > 1 order by id"
    task = SqlTask(id="zoo", statement="Who?", script=SCRIPT, broken="", reference=reference)
    kind = kind_of(task)
    environment = kind.environment(kind.for_evaluation(kind.with_prompt(task, "compact")), 3)
    queries = [same_fault, other_fault, reference]
    assert not any(map(environment.is_futile, queries))
    wait_for(environment.step(rejected))
    assert list(filter(environment.is_futile, queries)) == [same_fault]


def test_feedback_on_column_names_lets_the_same_names_swap_their_values():
    reference = "select min(id) a, max(id) b from animal"
    task = SqlTask(id="zoo", statement="Which?", script=SCRIPT, broken="", reference=reference)
    kind = kind_of(task)
    environment = kind.environment(kind.for_evaluation(kind.with_prompt(task, "compact")), 3)
    wait_for(environment.step("select max(id) a, min(id) b from animal"))
    assert environment.is_futile("select min(id) a, sum(id) b from animal")
    assert not environment.is_futile(reference)


def test_the_taught_reply_solves_its_task_and_the_standard_prompt_is_as_it_was():
    for task in load_tasks("sql-validation")[::4]:
        kind = kind_of(task)
        compact = kind.with_prompt(task, "compact")
        assert kind.grade(compact, kind.reference_reply(compact)).solved, task.id
        assert kind.with_prompt(compact, "standard").fingerprint == task.fingerprint
