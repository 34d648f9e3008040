"""Finds where a query orders and limits its rows, and rewrites it to expose ties.

It works on tokens, so the rest of the query reaches SQLite exactly as it was written.
"""

from dataclasses import dataclass

from mendgym.kinds.sql.engine.tokens import Token, strip, tokenize


@dataclass(frozen=True)
class Ordering:
    sql: str
    body: str
    """The query without its outermost LIMIT."""
    ordered: bool
    offset: str | None
    """The expression for the rows skipped; None where there is no LIMIT."""
    inner_limits: tuple[int, ...]
    """Where the LIMIT of each ordered subquery starts."""

    def with_ties_broken(self, width: int, direction: str) -> str:
        """All the rows before the limit, with ties sorted by the columns of the result."""
        terms = ", ".join(f"{position + 1} {direction}" for position in range(width))
        return f"{self.body}\n{',' if self.ordered else 'ORDER BY'} {terms}"

    def with_inner_ties_broken(self, direction: str) -> str:
        sql = self.sql
        for start in reversed(self.inner_limits):
            sql = f"{sql[:start]}, 1 {direction} {sql[start:]}"
        return sql


def read_ordering(query: str) -> Ordering:
    sql = strip(query)
    ordered = [False]  # for each open bracket, whether an ORDER BY has been seen in it
    inner_limits = []
    outer: list[Token] = []
    for token in tokenize(sql):
        if token.text == "(":
            ordered.append(False)
        elif token.text == ")" and len(ordered) > 1:
            ordered.pop()
        elif token.text == "order":
            ordered[-1] = True
        elif len(ordered) == 1:
            outer.append(token)
        elif token.text == "limit" and ordered[-1]:
            inner_limits.append(token.start)

    limit = next((token for token in outer if token.text == "limit"), None)
    if limit is None:
        return Ordering(sql, sql, ordered[0], None, tuple(inner_limits))
    offset = "0"
    for token in outer[outer.index(limit) :]:
        if token.text == "offset":
            offset = sql[token.end :]
        elif token.text == ",":
            offset = sql[limit.end : token.start]
    return Ordering(sql, sql[: limit.start], ordered[0], offset, tuple(inner_limits))
