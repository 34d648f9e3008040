"""Whether a repair has deleted a condition, which is the easiest way to change a query's rows."""

from collections.abc import Iterator

from mendgym.kinds.sql.compact.scopes import Scope, Word
from mendgym.kinds.sql.repair.query import Query, split

_OTHER_FILTERS = ("limit", "except", "intersect")


def deleted_condition(old: Query, new: Query) -> str | None:
    """Its text. One that is replaced by another, or written in another way, is not deleted."""
    before, after = list(_conditions(old)), list(_conditions(new))
    if len(after) >= len(before):
        return None
    kept = {_content(word) for each in after for word in each}
    has_new_filter = any(_count(new, each) > _count(old, each) for each in _OTHER_FILTERS)
    for condition in before:
        values = {_content(word) for word in condition if _is_value(old, word)}
        names = {each.name for each in old.references_in(condition)}
        has_subquery = any(word.text == "select" for word in condition)
        is_rewritten = has_subquery and (has_new_filter or _became_a_join(condition, old, new))
        if not ((values or names) & kept or is_rewritten):
            return old.written(condition)
    return None


def _became_a_join(condition: list[Word], old: Query, new: Query) -> bool:
    """The conditions inside its subquery are checked by themselves."""
    inner = {s.name for scope in old.scopes for s in scope.sources if s.joiner[0] in condition}
    joined = {s.name for scope in new.scopes if len(scope.sources) > 1 for s in scope.sources}
    outer = {s.name for scope in old.scopes if condition[0] in scope.words for s in scope.sources}
    return bool(inner) and inner <= joined - outer


def _conditions(query: Query) -> Iterator[list[Word]]:
    """Those that filter rows, and not those that only join two tables or test a constant."""
    for scope in query.scopes:
        joins = (split(source.condition[1:], ("and", "or")) for source in scope.sources)
        written = [*query.items(scope, "where"), *query.items(scope, "having")]
        for each in _leaves([*written, *(part for parts in joins for part in parts)]):
            columns = [r for r in query.references_in(each) if not _is_value(query, r.words[-1])]
            named = {word for column in columns for word in column.words}
            # A name just after a table's is a column that has lost its dot.
            named.update(w for w in each if w.name and _is_table(query.beside(w, -1), scope))
            rest = [word.text for word in each if word not in named]
            is_join = (
                len(scope.sources) > 1 and len(columns) > 1 and set(rest) <= {"=", "(", ")", ","}
            )
            if any(word.name for word in each) and not (
                is_join or query.beside(each[0], -1).text == "using"
            ):
                yield each


def _is_table(word: Word, scope: Scope) -> bool:
    return bool(word.name and scope.source(word.name))


def _leaves(conditions: list[list[Word]]) -> Iterator[list[Word]]:
    for each in conditions:
        is_bracketed = len(each) > 2 and (each[0].text, each[-1].text) == ("(", ")")
        parts = (
            split(each[1:-1], ("and", "or")) if is_bracketed and each[1].text != "select" else []
        )
        yield from _leaves(parts) if len(parts) > 1 else [each]


def _is_value(query: Query, word: Word) -> bool:
    is_text = word.text.startswith('"') and not any(r.source for r in query.references_in([word]))
    return word.kind in ("string", "number") or is_text


def _content(word: Word) -> str:
    return word.name or word.text.strip("'%").lower()


def _count(query: Query, text: str) -> int:
    return sum(word.text == text for word in query.words)
