"""Edits of a query that does not parse, or that misplaces an aggregate."""

import re
from collections.abc import Iterator

from mendgym.core.fixing import Candidate
from mendgym.kinds.sql.compact.scopes import KEYWORDS, Scope, Word
from mendgym.kinds.sql.repair.names import TYPO, is_typo
from mendgym.kinds.sql.repair.query import AGGREGATES, CLAUSES, COMPARISONS, Query, aggregates

_SYNTAX_ERROR = re.compile(r"syntax error|incomplete input|unrecognized token|unterminated")
_NEAR = re.compile(r'near "(.*)"')
_OPERATORS = {"=>": ">=", "=<": "<=", "=!": "!=", "&&": "and", "===": "="}
_AFTER_A_LIST = (*CLAUSES[1:], "union", "intersect", "except", "select", ")", ",", "")
_REACH = 3
"""A misspelt keyword reads as a name, so the error is reported a few words later."""


def is_syntax_error(error: str) -> bool:
    return _SYNTAX_ERROR.search(error) is not None


def stray_commas(query: Query) -> list[Word]:
    commas = (word for word in query.words if word.text == ",")
    return [word for word in commas if query.beside(word, 1).text in _AFTER_A_LIST]


def syntax_edits(query: Query, error: str) -> Iterator[Candidate]:
    if commas := stray_commas(query):
        yield query.edit("syntax", TYPO, *(query.delete([each]) for each in commas))
    unlisted = [
        query.after(query.beside(word, -1), ",")
        for scope in query.scopes
        for word in scope.words
        if query.is_label(word) and query.beside(word, -1).text != "as" and scope.owners(word.name)
    ]
    if unlisted:
        yield query.edit("syntax", 1, *unlisted)
    yield from _unbalanced(query)
    yield from _reordered(query)
    near = found[1].lower() if (found := _NEAR.search(error)) else None
    for word in [each for each in query.words if each.text.lower() == near] or query.words[-1:]:
        yield from _at(query, word)
        for earlier in (query.beside(word, -step) for step in range(_REACH + 1)):
            yield from _keywords(query, earlier)


def aggregate_edits(query: Query) -> Iterator[Candidate]:
    """An aggregate in WHERE moves to HAVING, or gets a query of its own."""
    for scope in query.scopes:
        clauses, conditions = query.clauses(scope), query.items(scope, "where")
        own = [each for each in conditions if aggregates([w for w in each if w in scope.words])]
        for condition in own:
            yield from _in_subquery(query, scope, condition)
        is_conjunction = all(word.text != "or" for word in clauses.get("where", ()))
        if own and "having" not in clauses and (is_conjunction or len(own) == len(conditions)):
            joiner = f" {query.keyword('and')} "
            moved = joiner.join(map(query.written, own))
            if rest := [each for each in conditions if each not in own]:
                kept = query.replace(clauses["where"][1:], joiner.join(map(query.written, rest)))
            else:
                moved, kept = query.written(clauses["where"][1:]), query.delete(clauses["where"])
            having = query.new_clause(scope, "having", f"{query.keyword('having')} {moved}")
            yield query.edit("grouping", 1, kept, having)


def _in_subquery(query: Query, scope: Scope, condition: list[Word]) -> Iterator[Candidate]:
    for word in condition[1:]:
        is_compared = query.beside(word, -1).text in COMPARISONS
        if word.text in AGGREGATES and is_compared and (tables := query.clauses(scope).get("from")):
            call = query.through(word, condition[-1])
            text = f"({query.keyword('select')} {query.written(call)} {query.written(tables)})"
            yield query.edit("subquery", 1, query.replace(call, text))


def _at(query: Query, word: Word) -> Iterator[Candidate]:
    """Something is doubled, left over or left out just before this word."""
    before = query.beside(word, -1)
    if not before.text:
        return
    if before.text == word.text and word.text not in "()":
        yield query.edit("syntax", TYPO, query.delete([word]))
    if operator := _OPERATORS.get(before.text + word.text):
        yield query.edit("syntax", TYPO, query.replace([before, word], query.keyword(operator)))
    for table, column in ((query.beside(word, -2), before), (before, word)):
        if table.name and column.name and any(scope.source(table.name) for scope in query.scopes):
            joined = f"{query.written([table])}.{query.written([column])}"
            yield query.edit("syntax", TYPO, query.replace([table, column], joined))
    if before.text in ("group", "order", "partition"):
        yield query.edit("syntax", TYPO, query.after(before, f" {query.keyword('by')}"))
    for spare in (each for each in (before, word) if each.text in ("and", "or", ",", ".")):
        yield query.edit("syntax", 0.5, query.delete([spare]))
    if word.text in ("where", ","):
        joiner = " " * (word.text == ",") + query.keyword("and")
        yield query.edit("syntax", 0.5, query.replace([word], joiner))
    for step in range(1, _REACH + 2):
        earlier = query.beside(word, -step)
        if earlier.text and not (earlier.name and query.beside(earlier, 1).text == "("):
            yield query.edit("syntax", 0.5 / step, query.after(earlier, ","))
            for missing in ("and", "from", "where", "on", "end", "then"):
                added = query.after(earlier, f" {query.keyword(missing)}")
                yield query.edit("syntax", 0.3 / step, added)


def _keywords(query: Query, word: Word) -> Iterator[Candidate]:
    if word.kind != "word":
        return
    is_real = any(t.name.lower() == word.text or t.column(word.text) for t in query.database.tables)
    is_unknown = word.name and not is_real and word.text not in AGGREGATES
    for keyword in sorted(KEYWORDS) if is_unknown else ():
        if is_typo(word.text, keyword):
            yield query.edit("keyword", TYPO, query.replace([word], query.keyword(keyword)))
    if word.text in ("groupby", "orderby"):
        yield query.edit(
            "keyword", TYPO, query.replace([word], query.keyword(f"{word.text[:5]} by"))
        )
    if query.beside(word, -1).text in ("from", "join") and not (word.name or is_real):
        for table in (each for each in query.database.tables if is_typo(word.text, each.name)):
            yield query.edit("table", TYPO, query.replace([word], query.name(table.name)))
    if is_real and not word.name:
        yield query.edit("quotes", 0.5, query.replace([word], f'"{query.written([word])}"'))


def _unbalanced(query: Query) -> Iterator[Candidate]:
    """A bracket or a quote is closed where a list, a clause or a line ends."""
    texts = [word.text for word in query.words]
    surplus = texts.count(")") - texts.count("(")
    for word in query.words:
        if surplus > 0 and word.text == ")":
            is_doubled = query.beside(word, -1).text == ")"
            yield query.edit("syntax", 1 if is_doubled else 0.3, query.delete([word]))
        ends = query.beside(word, 1).text in (*_AFTER_A_LIST, "as", "and", "or")
        if surplus < 0 and ends:
            yield query.edit("syntax", 0.5, query.after(word, ")"))
    if query.text.count("'") % 2:
        for value in re.finditer(r"(?<![\w%])'[\w%@.:-]+(?![\w%@.:'-])", query.text):
            closed = f"{query.text[: value.end()]}'{query.text[value.end() :]}"
            yield Candidate(closed, "syntax")


def _reordered(query: Query) -> Iterator[Candidate]:
    for scope in query.scopes:
        clauses = query.clauses(scope)
        ordered = sorted(clauses, key=CLAUSES.index)
        if ordered != list(clauses):
            pairs = zip(clauses.values(), ordered, strict=True)
            moves = (query.replace(old, query.written(clauses[new])) for old, new in pairs)
            yield query.edit("syntax", 1, *moves)
