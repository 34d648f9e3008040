import pytest

from mendgym.kinds.sql.bugs import FAMILIES
from mendgym.kinds.sql.bugs.source import Source
from mendgym.kinds.sql.database import load_database

SCRIPT = """
CREATE TABLE owners (id INTEGER PRIMARY KEY, town TEXT);
CREATE TABLE pets (
  id INTEGER PRIMARY KEY, name TEXT, kind TEXT, age INTEGER, owner_id INTEGER REFERENCES owners
);
INSERT INTO pets VALUES (1, 'Rex', 'dog', 3, 1), (2, 'Tib', 'cat', 5, 1);
"""
FILTER = "SELECT name FROM pets WHERE age >= 3 AND kind = 'dog'"
GROUP = "SELECT kind FROM pets GROUP BY kind HAVING AVG(age) > 3"
JOIN = "SELECT pets.id, town FROM pets JOIN owners ON owner_id = owners.id"
SORT = "SELECT DISTINCT kind FROM pets ORDER BY kind DESC LIMIT 2"
NULL = "SELECT id FROM pets WHERE name IS NULL"
NESTED = "SELECT id FROM pets WHERE age > (SELECT AVG(age) FROM pets)"

EXAMPLES = [
    ("flipped_comparison", FILTER, ">=", "<="),
    ("boundary", FILTER, ">=", ">"),
    ("wrong_aggregate", GROUP, "AVG", "SUM"),
    ("sort_direction", SORT, "DESC", "ASC"),
    ("sort_direction", "SELECT id FROM pets ORDER BY age LIMIT 1", "age", "age DESC"),
    ("missing_distinct", SORT, "DISTINCT ", ""),
    ("missing_distinct", "SELECT COUNT(DISTINCT kind) FROM pets", "DISTINCT ", ""),
    ("wrong_column", FILTER, "name", "kind"),
    ("wrong_constant", FILTER, "3", "5"),
    ("wrong_constant", FILTER, "dog", "cat"),
    ("and_or", FILTER, "AND", "OR"),
    ("null_test", NULL, "IS", "="),
    ("wrong_join", JOIN, "owner_id", "pets.id"),
    ("wrong_join", JOIN.replace("JOIN", "LEFT JOIN"), "LEFT ", ""),
    ("misspelt_keyword", FILTER, "FROM", "FORM"),
    ("misspelt_table", FILTER, "pets", "pet"),
    ("misspelt_column", FILTER, "name", "nmae"),
    ("misspelt_function", GROUP, "AVG", "AVERAGE"),
    ("stray_comma", FILTER, "name", "name,"),
    ("unbalanced_parenthesis", GROUP, ")", ""),
    ("unclosed_quote", FILTER, "dog'", "dog"),
    ("unquoted_string", FILTER, "'dog'", "dog"),
    ("missing_keyword", GROUP, " BY", ""),
    ("clause_order", SORT, "ORDER BY kind DESC LIMIT 2", "LIMIT 2 ORDER BY kind DESC"),
    ("aggregate_in_where", GROUP, GROUP[22:], "WHERE AVG(age) > 3 GROUP BY kind"),
    ("aggregate_in_where", NESTED, "(SELECT AVG(age) FROM pets)", "AVG(age)"),
    ("ambiguous_column", JOIN, "pets.id", "id"),
    ("wrong_qualifier", JOIN, "town", "pets.town"),
    ("bad_operator", FILTER, ">=", "=>"),
    ("foreign_limit", SORT, "LIMIT 2", "FETCH FIRST 2 ROWS ONLY"),
]


def candidates(family: str, query: str, statement: str = "Each dog aged 3 or more.") -> set[str]:
    source = Source(query, statement, load_database(script=SCRIPT))
    return set(FAMILIES[family].candidates(source))


@pytest.mark.parametrize(("family", "query", "right", "wrong"), EXAMPLES)
def test_a_family_plants_its_bug(family: str, query: str, right: str, wrong: str) -> None:
    broken = query.replace(right, wrong)
    assert broken in candidates(family, query)
    runs = load_database(script=SCRIPT).run(broken).error is None
    assert runs == FAMILIES[family].silent


def test_every_family_has_an_example() -> None:
    assert {example[0] for example in EXAMPLES} == set(FAMILIES)


def test_the_authors_case_and_spacing_survive() -> None:
    query = "select  Name\n\tfrom PETS where kind='é'  and age>3 ;"
    assert candidates("and_or", query) == {query.replace("and", "or")}


def test_the_and_of_between_is_not_a_conjunction() -> None:
    assert not candidates("and_or", "SELECT id FROM pets WHERE age BETWEEN 1 AND 4")


def test_sql_inside_a_string_is_left_alone() -> None:
    assert not candidates("boundary", "SELECT id FROM pets WHERE name = '>'")


def test_a_constant_that_the_statement_omits_is_left_alone() -> None:
    assert not candidates("wrong_constant", FILTER, "Grown-up hounds, 30 of them.")


def test_a_double_quoted_word_is_a_string_unless_it_names_a_column() -> None:
    query = 'SELECT "name" FROM pets WHERE kind = "dog"'
    assert candidates("unquoted_string", query) == {query.replace('"dog"', "dog")}
