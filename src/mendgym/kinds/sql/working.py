"""Working queries, the raw material that the generator breaks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mendgym.core.errors import InputError
from mendgym.core.files import read_text

_PIECE = re.compile(
    r"""
      (?P<comment> --[^\n]* )
    | (?P<space> \s+ | /\*.*?\*/ )
    | (?P<end> ; )
    | (?P<code> '[^']*' | "[^"]*" | `[^`]*` | \[[^\]]*\] | \w+ | [^'"`] )
    | (?P<unclosed> . )
    """,
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True)
class WorkingQuery:
    id: str
    statement: str
    """What the query is meant to return, in words."""
    query: str
    database: Path


def read_queries(path: Path, database: Path) -> list[WorkingQuery]:
    """Read a file of queries, each ended by `;` and preceded by a `-- comment`, its statement."""
    text = read_text(path).replace("\r\n", "\n")
    queries = [
        WorkingQuery(f"{path.stem}-{number}", statement, query, database)
        for number, (statement, query) in enumerate(_split(text, path), start=1)
    ]
    if not queries:
        raise InputError(f"{path}: holds no queries")
    return queries


def _split(text: str, path: Path) -> Iterator[tuple[str, str]]:
    """Each statement with its query. Comments inside a query are dropped: they would be hints."""
    statement: list[str] = []
    query = ""
    line = 1
    comment_line = code_line = 0
    for piece in _PIECE.finditer(text + "\n;"):
        match piece.lastgroup:
            case "unclosed":
                raise InputError(f"{path}:{line}: this quote is never closed")
            case "comment" if not query and line > code_line:
                if line > comment_line + 1:  # a blank line sets a heading apart
                    statement = []
                statement += piece[0].lstrip("-").split()
                comment_line = line
            case "code":
                if not statement:
                    raise InputError(
                        f"{path}:{line}: put a '-- comment' above this query to say what it returns"
                    )
                query += piece[0]
            case "space" if query:
                query += piece[0] if piece[0].isspace() else " "
            case "end" if query:
                yield " ".join(statement), query.strip()
                statement, query, code_line = [], "", line
        line += piece[0].count("\n")
