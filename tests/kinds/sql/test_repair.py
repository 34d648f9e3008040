"""The search's edits of a query, with no model, and what it refuses."""

import random
from pathlib import Path

import pytest

import mendgym
from mendgym.core.fixing import Candidate, Trial
from mendgym.kinds.registry import load_tasks
from mendgym.kinds.sql.compact.notation import expand, shorten
from mendgym.kinds.sql.database import load_database
from mendgym.kinds.sql.kind import SqlKind
from mendgym.kinds.sql.repair.conditions import deleted_condition
from mendgym.kinds.sql.repair.logic import variations
from mendgym.kinds.sql.repair.mending import mended
from mendgym.kinds.sql.repair.query import Query
from mendgym.kinds.sql.repair.ranking import Ranking
from mendgym.kinds.sql.repair.spelling import in_style_of
from mendgym.kinds.sql.task import SqlTask

LIBRARY = """
CREATE TABLE Members (id INTEGER PRIMARY KEY, Name TEXT, town TEXT, joined_on TEXT);
CREATE TABLE books (id INTEGER PRIMARY KEY, title TEXT, pages INTEGER, "order" INTEGER);
CREATE TABLE loans (id INTEGER PRIMARY KEY, member_id REFERENCES Members, book_id REFERENCES books,
                    borrowed_on TEXT, returned_on TEXT, fine REAL);
INSERT INTO Members VALUES (1, 'Ada', 'Leeds', '2020'), (2, 'Bo', 'York', '2021'),
                           (3, 'Cy', 'York', '2022');
INSERT INTO books VALUES (1, 'Emma', 400, 2), (2, 'Kim', 300, 1), (3, 'Ulysses', 700, 3);
INSERT INTO loans VALUES (1, 2, 1, '2023', NULL, 1.5), (2, 2, 2, '2024', '2024', 2),
                         (3, 1, 2, '2024', NULL, 4), (4, NULL, 1, '2025', '2025', 0);
"""
DATABASE = load_database(script=LIBRARY)


@pytest.fixture
def search(here):
    Path("library.sql").write_text(LIBRARY)

    def run(query, statement=None, **options):
        Path("q.sql").write_text(query)
        return mendgym.fix("q.sql", "none", database="library.sql", statement=statement, **options)

    return run


def both(marked):
    """`a «old|new» b` as the broken query and its repair."""
    before, rest = marked.split("«")
    change, after = rest.split("»")
    return [before + each + after for each in change.split("|")]


@pytest.mark.parametrize(
    "marked",
    [
        "select «titel|title» -- its name\n  from books\n where pages <> 3",
        "SELECT b.title FROM «book|books» b",
        "SELECT «book_title, pgs|title, pages» FROM books",
        "SELECT «m|l».fine FROM loans l JOIN Members m ON m.id = l.member_id",
        "SELECT «x|b».title FROM books b",
        "SELECT «|l.»id, fine FROM loans l JOIN books b ON b.id = l.book_id",
        "SELECT title, pages«,|»\nFROM books",
        "SELECT fine FROM loans l JOIN books b ON «l book_id = b id|l.book_id = b.id»",
        "SELECT fine FROM loans l JOIN books b ON l.book_id = b« |.»id WHERE b.pages > 1",
        "SELECT title «FORM|FROM» books",
        "SELECT title FROM books «WERE|WHERE» pages > 1",
        "SELECT town FROM Members GROUP «|BY »town",
        "SELECT title FROM books WHERE pages «=>|>=» 400",
        "SELECT max(pages«|)» FROM books",
        "SELECT «cont|count»(*) FROM books",
        "SELECT max(pages)«|,» min(pages) FROM books",
        "SELECT Name FROM Members WHERE town = «York|'York'»",
        "SELECT Name FROM Members WHERE town = 'York«|'» ORDER BY 1",
        'SELECT «order|"order"» FROM books',
        "SELECT title FROM books «LIMIT 1 ORDER BY pages|ORDER BY pages LIMIT 1»",
        "SELECT sum(fine) AS owed FROM loans ORDER BY «owd|owed»",
        "WITH t AS (SELECT pages AS size FROM books) SELECT «sise|size» FROM t",
        "SELECT town FROM Members «WHERE sum(id) > 1 GROUP BY 1|GROUP BY 1 HAVING sum(id) > 1»",
        "SELECT «titel, pagse FROM boks|title, pages FROM books»",
        "SELECT date_trunc('year', borrowed_on) AS year, sum(«fnie|fine») FROM loans GROUP BY 1",
    ],
)
def test_an_error_is_mended_and_nothing_else_changes(search, marked):
    broken, right = both(marked)
    assert search(broken).get("text") == right


def test_a_sum_of_dates_ranks_below_a_sum_of_numbers_whatever_the_question_says():
    database = load_database(script="CREATE TABLE orders (total REAL, placed_at TIMESTAMP);")
    ranking = Ranking(Query("SELECT sum(x) FROM orders", database), "Orders placed", {}, 1.0)
    queries = [f"SELECT sum({name}) FROM orders" for name in ("total", "placed_at")]
    ranked = ranking.promising(Trial(Candidate(each)) for each in queries)
    assert [each.candidate.text for each in ranked] == queries


def test_the_question_chooses_between_a_near_name_and_a_join(search):
    query = "SELECT l.fine\nFROM loans l\nWHERE l.joined_on > '2020'"
    assert "l.borrowed_on >" in search(query, "Fines on books borrowed after 2020")["text"]
    assert search(query, "Fines of members who joined after 2020")["text"] == (
        "SELECT l.fine\nFROM loans l\nJOIN Members m ON l.member_id = m.id\n"
        "WHERE m.joined_on > '2020'"
    )


@pytest.mark.parametrize(
    ("marked", "statement"),
    [
        ("SELECT fine FROM loans WHERE returned_on «=|IS» NULL", "Fines on open loans"),
        ("SELECT town, fine FROM loans l JOIN Members m ON m.id = l.«id|member_id»", "Town fines"),
        ("SELECT title, fine FROM books b, loans l«| WHERE l.book_id = b.id»", "Fines by title"),
        ("SELECT title FROM books WHERE id IN (SELECT «fine|book_id» FROM loans)", "Books on loan"),
        ("SELECT book_id, member_id, sum(fine) FROM loans GROUP BY 1«|, member_id»", "Debts"),
        ("SELECT title FROM books ORDER BY pages«| DESC» LIMIT 1", "The longest book"),
        ("SELECT Name FROM Members WHERE town = '«york|York»'", "Who is in york?"),
        ("SELECT title FROM books WHERE pages > «3500|350»", "Books over 350 pages"),
        ("SELECT town, count(*) FROM Members«| GROUP BY town»", "Members in each town"),
        (
            "SELECT Name FROM Members WHERE id NOT IN "
            "(SELECT member_id FROM loans«| WHERE member_id IS NOT NULL»)",
            "Who never borrowed?",
        ),
    ],
)
def test_wrong_rows_are_mended_from_the_keys_and_the_data(search, marked, statement):
    broken, right = both(marked)
    assert search(broken, statement, wrong=True).get("text") == right


def test_a_rival_is_shown_and_a_mere_guess_is_not_offered(search):
    found = search("SELECT id FROM loans l JOIN books b ON b.id = l.book_id")
    assert "+SELECT l.id" in found["diff"]
    assert "+SELECT b.id" in found["runner_up"]
    query = "SELECT sum(fine) FROM loans WHERE fine > 1.5 AND book_id < 3"
    found = search(query, "What is owed?", wrong=True, write=True, verbose=True)
    assert (found["status"], found["diff"], Path("q.sql").read_text()) == ("no_fix", "", query)
    assert found["guess"]
    assert "same rows" in str(found["turned_down"])


@pytest.mark.parametrize(
    ("query", "dialect"),
    [
        ("SELECT Name FROM Members WHERE town ILIKE 'y%'", "PostgreSQL"),
        ("SELECT borrowed_on::date AS day, count(*) FROM loans GROUP BY 1", "PostgreSQL"),
        ("SELECT DISTINCT ON (town) town, Name FROM Members ORDER BY town", "PostgreSQL"),
        ("SELECT EXTRACT(YEAR FROM joined_on) FROM Members", "PostgreSQL"),
        ("SELECT 1 FROM loans WHERE borrowed_on > now() - INTERVAL '3 days'", "PostgreSQL"),
        ("SELECT 1 FROM loans WHERE borrowed_on > DATE_SUB(NOW(), INTERVAL 3 DAY)", "MySQL"),
        ("SELECT regexp_split_to_table(title, ' ') FROM public.books", "PostgreSQL"),
        ("SELECT YEAR(joined_on) FROM Members", "MySQL"),
        ("SELECT TOP 2 title FROM books", "SQL Server"),
    ],
)
def test_a_query_in_another_dialect_is_left_alone(search, query, dialect):
    found = search(query)
    assert (found["status"], dialect in found["message"]) == ("not_broken", True)


@pytest.mark.parametrize(
    ("old", "new", "is_deleted"),
    [
        ("WHERE pages > 1 AND title = 'Kim'", "WHERE title = 'Kim'", True),
        ("WHERE (pages > 1 OR pages < 0) AND id = 2", "WHERE (pages > 1) AND id = 2", True),
        ("WHERE title = NULL", "WHERE 1 = 1", True),
        ("WHERE pages > (SELECT avg(pages) FROM books)", "", True),
        ("WHERE pages > 9", "ORDER BY pages LIMIT 1", True),
        ("JOIN loans l ON l.book_id = b.id AND l.fine > 2", "JOIN loans l ON book_id = b.id", True),
        ("WHERE pages >= 1 AND pages <= 9", "WHERE pages BETWEEN 1 AND 9", False),
        ("WHERE pages = 'Kim'", "WHERE title = 'Kim'", False),
        ("WHERE pages = (SELECT max(pages) FROM books)", "ORDER BY pages DESC LIMIT 1", False),
        ("WHERE id IN (SELECT book_id FROM loans)", "JOIN loans ON book_id = b.id", False),
    ],
)
def test_a_deleted_condition_is_told_from_a_rewritten_one(old, new, is_deleted):
    queries = (Query(f"SELECT title FROM books b {each}", DATABASE) for each in (old, new))
    assert bool(deleted_condition(*queries)) == is_deleted


def test_a_short_reply_is_carried_back_into_the_users_style():
    old = (
        "SELECT m.Name AS who, l.fine\nFROM loans AS l -- open ones\n"
        'INNER JOIN Members AS m ON m.id = l.member_id\nWHERE m.town <> "York"\nORDER BY l.fine ASC'
    )
    reply = "select name, returned_on from loans join members where town != 'York' order by fine"
    styled = in_style_of(Query(old, DATABASE), expand(reply, DATABASE))
    assert styled == old.replace("who, l.fine", "who, l.returned_on")


def test_a_compact_replys_names_are_mended_in_evaluation_and_never_in_training():
    reference = (
        "SELECT Name FROM Members m JOIN loans ON member_id = m.id "
        "JOIN books b ON b.id = book_id WHERE title = 'Emma'"
    )
    task = SqlTask(id="a", statement="Who?", broken="SELECT 1", reference=reference, schema=LIBRARY)
    kind, reply = SqlKind(), "select nmae from member where title = 'Emma'"
    compact = kind.with_prompt(task, "compact")
    assert kind.grade(kind.for_evaluation(compact), reply).solved
    assert not kind.grade(compact, reply).solved
    assert not kind.grade(kind.for_evaluation(task), reply).solved


def test_restyling_keeps_the_rows_of_any_query():
    for task in load_tasks("sql-test")[::4]:
        database = task.load()
        reply = expand(shorten(task.reference, database), database)
        styled = in_style_of(Query(task.broken, database), reply)
        assert database.run(styled).rows == database.run(task.reference).rows, styled


def test_any_text_can_be_edited_and_every_mend_compiles():
    randomness = random.Random(0)
    query = """SELECT m . Name AS n , count ( * ) FROM Members m JOIN loans ON m . id = book_id
        WHERE town = 'x' AND fine NOT IN ( SELECT pages FROM books ) GROUP BY 1 ORDER BY n"""
    whole = query.split()
    for _ in range(80):
        words = whole[: randomness.randint(1, 2 * len(whole))]
        for _ in range(randomness.randint(1, 3)):
            place = randomness.randrange(len(words) + 1)
            words[place : place + 1] = randomness.choices(whole, k=randomness.randint(0, 2))
        query = Query(" ".join(words), DATABASE)
        for each in mended(Candidate(query.text), DATABASE, "Names in York", most=2):
            assert DATABASE.run(each.text).error is None
        for each in list(variations(query, "Names of 3 in York"))[::5]:
            deleted_condition(query, Query(in_style_of(query, each.text), DATABASE))
