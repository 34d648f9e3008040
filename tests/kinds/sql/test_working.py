from pathlib import Path

import pytest

from mendgym.core.errors import InputError
from mendgym.kinds.sql.working import WorkingQuery, read_queries

DATABASE = Path("shop.sqlite")


def read(folder: Path, content: str | bytes) -> list[WorkingQuery]:
    path = folder / "shop.sql"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_queries(path, DATABASE)


def test_each_query_takes_the_comment_above_it(tmp_path: Path) -> None:
    assert read(tmp_path, "-- One.\nSELECT 1;\n\n-- Two,\n-- twice.\nSELECT\n  2") == [
        WorkingQuery("shop-1", "One.", "SELECT 1", DATABASE),
        WorkingQuery("shop-2", "Two, twice.", "SELECT\n  2", DATABASE),
    ]


@pytest.mark.parametrize("value", ["'a;b'", "'it''s; -- fine'", '"a;b"', "[a;b]", "`a;b`"])
def test_quotes_hide_semicolons_and_dashes(tmp_path: Path, value: str) -> None:
    [query] = read(tmp_path, f"-- What's this?\nSELECT {value};")
    assert query.query == f"SELECT {value}"


def test_windows_files_read_the_same(tmp_path: Path) -> None:
    text = "-- One.\nSELECT\n1;\n"
    assert read(tmp_path, "\ufeff" + text.replace("\n", "\r\n")) == read(tmp_path, text)


def test_other_comments_are_neither_statement_nor_query(tmp_path: Path) -> None:
    text = "-- Heading\n\n-- One.\nSELECT/* a; */1 -- hint\n; -- aside\n-- Two.\nSELECT 2;"
    found = [(query.statement, query.query) for query in read(tmp_path, text)]
    assert found == [("One.", "SELECT 1"), ("Two.", "SELECT 2")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("-- One.\nSELECT 1;\n\nSELECT 2;", r"shop\.sql:4: put a '-- comment'"),
        ("-- One.\nSELECT 'a;", r"shop\.sql:2: this quote or comment is never closed"),
        ("", r"shop\.sql: holds no queries"),
        ("-- Only talk.\n;", r"shop\.sql: holds no queries"),
        (b"\xff\xfe-", r"shop\.sql:1: not valid UTF"),
    ],
)
def test_a_bad_file_is_explained(tmp_path: Path, content: str | bytes, message: str) -> None:
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_a_missing_file_is_named(tmp_path: Path) -> None:
    with pytest.raises(InputError, match=r"cannot read .*absent\.sql"):
        read_queries(tmp_path / "absent.sql", DATABASE)
