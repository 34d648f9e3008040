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
    limited_subqueries: tuple[str, ...]

    def with_ties_broken(self, width: int, direction: str) -> str:
        """All the rows before the limit, with ties sorted by the columns of the result."""
        terms = ", ".join(f"{position + 1} {direction}" for position in range(width))
        return f"{self.body}\n{',' if self.ordered else 'ORDER BY'} {terms}"

    def with_inner_ties_broken(self, direction: str) -> str:
        sql = self.sql
        for start in reversed(self.inner_limits):
            sql = f"{sql[:start]}, 1 {direction} {sql[start:]}"
        return sql


@dataclass
class _Level:
    """The whole query, or the inside of a pair of brackets."""

    start: int
    ordered: bool = False
    limited: bool = False


def read_ordering(query: str) -> Ordering:
    sql = strip(query)
    levels = [_Level(0)]
    inner_limits, subqueries = [], []
    outer: list[Token] = []
    for token in tokenize(sql):
        if token.text == "(":
            levels.append(_Level(token.end))
        elif token.text == ")" and len(levels) > 1:
            if (level := levels.pop()).limited:
                subqueries.append(sql[level.start : token.start])
        elif token.text == "order":
            levels[-1].ordered = True
        elif len(levels) == 1:
            outer.append(token)
        elif token.text == "limit" and levels[-1].ordered:
            levels[-1].limited = True
            inner_limits.append(token.start)

    limit = next((token for token in outer if token.text == "limit"), None)
    return Ordering(
        sql,
        body=sql[: limit.start] if limit else sql,
        ordered=levels[0].ordered,
        offset=_offset(sql, outer[outer.index(limit) :]) if limit else None,
        inner_limits=tuple(inner_limits),
        limited_subqueries=tuple(subqueries),
    )


def _offset(sql: str, clause: list[Token]) -> str:
    for token in clause:
        if token.text == "offset":
            return sql[token.end :]
        if token.text == ",":  # LIMIT offset, count
            return sql[clause[0].end : token.start]
    return "0"
