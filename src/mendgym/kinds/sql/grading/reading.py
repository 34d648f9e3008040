"""Reads the clues in a query: from its syntax tree, or failing that from its tokens."""

from collections.abc import Iterator
from itertools import product

import sqlglot
from sqlglot import exp

from mendgym.kinds.sql.database import Database, Table
from mendgym.kinds.sql.engine.tokens import tokenize
from mendgym.kinds.sql.grading.clues import Clues, Condition, Constant, Place

_PASSES: dict[type[exp.Expr], int] = {exp.GT: 1, exp.LT: -1, exp.NEQ: 1, exp.NullSafeNEQ: 1}
_EQUALITIES = (exp.EQ, exp.NullSafeEQ, exp.Is)
_COMPARISONS = (*_PASSES, *_EQUALITIES, exp.GTE, exp.LTE)
_MOST_CONDITIONS = 200
_QUIET = sqlglot.ErrorLevel.IGNORE


def tables_read(database: Database, reads: frozenset[tuple[str, str]]) -> list[Table]:
    names = {name.lower() for name, _ in reads}
    return [table for table in database.tables if table.name.lower() in names]


def read_clues(database: Database, sql: str, reads: frozenset[tuple[str, str]]) -> Clues:
    tables = tables_read(database, reads)
    stored = [table for table in tables if not table.is_view]
    texts = [sql, *(table.sql for table in tables if table.is_view)]
    try:
        trees = [sqlglot.parse_one(text, read="sqlite") for text in texts]
        clues = _TreeReader(database, stored, trees).read()
    except (sqlglot.errors.SqlglotError, RecursionError):
        clues = read_tokens("\n".join(texts), stored)
    clues.conditions = list(dict.fromkeys(clues.conditions))[:_MOST_CONDITIONS]
    return clues


def read_tokens(sql: str, tables: list[Table]) -> Clues:
    """A guess that needs no parser: each constant belongs to the last column named before it."""
    clues = Clues()
    places: list[Place] = []
    clause = previous = ""
    for token in tokenize(sql):
        named = _named(token.content, tables) if token.kind in ("word", "quoted") else []
        if token.text in ("select", "where", "on", "group", "having", "order", "limit"):
            clause = token.text
        elif named:
            if clause == "on":
                clues.joins += product(places, named)
            if clause == "group":
                clues.grouped += named
            places = named
        elif token.kind == "number":
            number = _number(token.text) * (-1 if previous == "-" else 1)
            if isinstance(number, int) and clause in ("having", "limit"):
                (clues.counts if clause == "having" else clues.limits).append(number)
            clues.conditions += (Condition(place, number) for place in places)
        elif token.kind == "string" or token.text.startswith('"'):
            clues.conditions += (
                Condition(place, token.content, 0, "pattern" if previous == "like" else "value")
                for place in places
            )
        previous = token.text
    return clues


class _TreeReader:
    def __init__(self, database: Database, tables: list[Table], trees: list[exp.Expr]) -> None:
        self._database = database
        self._tables = tables
        self._nodes = [node for tree in trees for node in tree.walk()]
        self._aliases = {n.alias.lower(): n.this for n in self._nodes if isinstance(n, exp.Alias)}
        self._counts_rows = any(
            isinstance(n, exp.Count | exp.Sum | exp.Window) for n in self._nodes
        )
        self._null_tested: list[Place] = []
        self._clues = Clues()

    def read(self) -> Clues:
        for node in self._nodes:
            self._read_comparison(node)
            self._read_structure(node)
        clues = self._clues
        clues.null_traps = [place for place in clues.null_traps if place not in self._null_tested]
        return clues

    def _read_comparison(self, node: exp.Expr) -> None:
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null):
            self._null_tested += self._places(node.this)
        elif isinstance(node, _COMPARISONS):
            equal = isinstance(node, _EQUALITIES)
            self._compare(node.this, node.expression, _PASSES.get(type(node), 0), equal)
        elif isinstance(node, exp.Between):
            self._compare(node.this, node.args["low"], equal=False)
            self._compare(node.this, node.args["high"], equal=False)
        elif isinstance(node, exp.In):
            for option in filter(None, [*node.expressions, node.args.get("query")]):
                self._compare(node.this, option)
        elif isinstance(node, exp.Case) and node.this:
            for branch in node.args["ifs"]:
                self._compare(node.this, branch.this)
        elif isinstance(node, exp.Nullif | exp.Coalesce):
            for other in filter(None, [node.args.get("expression"), *node.expressions]):
                self._compare(node.this, other, equal=False)
        elif isinstance(node, exp.StrPosition):
            if (sought := self._constant(node.args["substr"])) is not None:
                for place in self._places(node.this):
                    self._clues.conditions.append(Condition(place, f"%{sought}%", 0, "pattern"))
        elif isinstance(node, exp.Like | exp.Glob):
            pattern = self._constant(node.expression)
            if isinstance(pattern, str):
                if isinstance(node, exp.Glob):
                    pattern = pattern.replace("*", "%").replace("?", "_")
                for place in self._places(node.this):
                    self._clues.conditions.append(Condition(place, pattern, 0, "pattern"))

    def _read_structure(self, node: exp.Expr) -> None:
        clues = self._clues
        if isinstance(node, exp.Group):
            for term in node.expressions:
                places = self._places(_term(term, node.parent))
                clues.grouped += places
                clues.identities += places if len(node.expressions) == 1 else []
        elif isinstance(node, exp.Window):
            for term in node.args.get("partition_by") or ():
                clues.grouped += self._places(term)
        elif isinstance(node, exp.Join):
            for name in node.args.get("using") or ():
                places = _named(name.name, self._tables)
                clues.joins += product(places, places)
        elif isinstance(node, exp.SetOperation):
            for left, right in zip(_outputs(node.this), _outputs(node.expression), strict=False):
                self._match(left, right, identifies=not isinstance(node, exp.Union))
                if isinstance(node, exp.Intersect):  # it takes two NULLs for a match
                    clues.null_traps += self._places(right)
        elif isinstance(node, exp.In) and (query := node.args.get("query")):
            self._match(node.this, query, identifies=True)
            if isinstance(node.parent, exp.Not):
                clues.null_traps += self._places(query)
        elif isinstance(node, exp.Query) and (limit := node.args.get("limit")):
            parts = filter(None, (limit, node.args.get("offset")))
            sizes = [self._constant(part.expression) for part in parts if part.expression]
            clues.limits.append(sum(size for size in sizes if isinstance(size, int)))
            for term in node.args["order"].expressions if node.args.get("order") else ():
                if not term.args.get("desc") and term.args.get("nulls_first"):
                    clues.null_traps += self._places(_term(term.this, node))

    def _match(self, left: exp.Expr, right: exp.Expr, identifies: bool) -> None:
        pairs = list(product(self._places(left), self._places(right)))
        self._clues.joins += pairs
        if identifies:
            self._clues.identities += [one for one, other in pairs if one == other]

    def _compare(
        self, left: exp.Expr, right: exp.Expr, passes: int = 0, equal: bool = True
    ) -> None:
        if (constant := self._constant(right)) is not None:
            self._bound(left, constant, passes, equal)
        elif (constant := self._constant(left)) is not None:
            self._bound(right, constant, -passes, equal)
        else:
            pairs = list(product(self._places(left), self._places(right)))
            (self._clues.joins if equal else self._clues.rivals).extend(pairs)
            if equal and _is_correlation(left):
                self._clues.grouped += [place for pair in pairs for place in pair]

    def _bound(self, subject: exp.Expr, constant: Constant, passes: int, equal: bool) -> None:
        subject, constant = self._solve(self._definition(subject), constant)
        places = self._places(subject)
        counted = not places or subject.find(exp.Count, exp.Case, exp.Window)
        if self._counts_rows and counted and not isinstance(constant, str):
            self._clues.counts.append(int(max(0, min(constant, 10**9))))
            return
        formats = {literal.name for literal in subject.find_all(exp.Literal)}
        for place in places:
            condition = Condition(place, constant, passes, exact=equal)
            if isinstance(subject, exp.Length):
                condition = condition._replace(reading="length")
            elif formats & {"%m", "%d"}:
                condition = condition._replace(reading="month" if "%m" in formats else "day")
            self._clues.conditions.append(condition)
        if len(places) > 1 and not isinstance(constant, str):
            # A sum or product is at the boundary when one term is and the others are neutral.
            neutral = 1 if subject.find(exp.Mul, exp.Div) else 0
            self._clues.conditions += (Condition(place, neutral) for place in places)

    def _solve(self, subject: exp.Expr, constant: Constant) -> tuple[exp.Expr, Constant]:
        """Turns `x * 12 > 600` into `x > 50`."""
        while isinstance(subject, exp.Add | exp.Sub | exp.Mul | exp.Div):
            inner, operand = subject.this, self._constant(subject.expression)
            if operand is None and isinstance(subject, exp.Add | exp.Mul):
                inner, operand = subject.expression, self._constant(subject.this)
            if not operand or isinstance(operand, str) or isinstance(constant, str):
                break
            constant = {
                "add": constant - operand,
                "sub": constant + operand,
                "mul": constant / operand,
                "div": constant * operand,
            }[subject.key]
            subject = inner.unnest()
        return subject, constant

    def _constant(self, node: exp.Expr) -> Constant | None:
        if isinstance(node, exp.Literal):
            return node.name if node.is_string else _number(node.name)
        if isinstance(node, exp.Column):
            # SQLite takes a name in double quotes that names nothing for a string.
            known = node.table or node.name.lower() in self._aliases or self._resolve(node)
            return node.name if node.this.args.get("quoted") and not known else None
        if node.find(exp.Column, exp.Select, exp.AggFunc, exp.Window):
            return None
        rows = self._database.run(f"SELECT {node.sql('sqlite', unsupported_level=_QUIET)}").rows
        return rows[0][0] if rows and isinstance(rows[0][0], Constant) else None

    def _definition(self, node: exp.Expr) -> exp.Expr:
        """The expression that an alias or a scalar subquery stands for."""
        node = node.unnest()
        if isinstance(node, exp.Query) and node.selects:
            node = node.selects[0].unalias()
        if isinstance(node, exp.Column) and not self._resolve(node):
            node = self._aliases.get(node.name.lower(), node)
        return node

    def _places(self, node: exp.Expr) -> list[Place]:
        columns = self._definition(node).find_all(exp.Column)
        return list(dict.fromkeys(place for column in columns for place in self._resolve(column)))

    def _resolve(self, column: exp.Column) -> list[Place]:
        for sources in _scopes(column):
            wanted = column.table.lower()
            names = [s.name for s in sources if not wanted or s.alias_or_name.lower() == wanted]
            tables = [table for table in map(self._database.table, names) if table in self._tables]
            if places := _named(column.name, list(filter(None, tables))):
                return places
        # It comes through a view or a subquery, most likely under its own name.
        return _named(column.name, self._tables)


def _scopes(node: exp.Expr) -> Iterator[list[exp.Expr]]:
    """The sources of each SELECT around a node, innermost first."""
    select = node.parent_select
    while select is not None:
        clauses = [select.args.get("from_"), *(select.args.get("joins") or ())]
        yield [clause.this for clause in clauses if clause]
        select = select.parent_select


def _is_correlation(node: exp.Expr) -> bool:
    """Whether this is in the WHERE of a subquery that counts, which groups as GROUP BY does."""
    select = node.parent_select
    in_where = isinstance(node.find_ancestor(exp.Where, exp.Select), exp.Where)
    return bool(select and select.parent and in_where and select.selects[0].find(exp.Count))


def _outputs(query: exp.Expr | None) -> list[exp.Expr]:
    return list(query.selects) if isinstance(query, exp.Query) else []


def _term(term: exp.Expr, query: exp.Expr | None) -> exp.Expr:
    """A term of GROUP BY or ORDER BY, where a number is a position in the result."""
    outputs = _outputs(query)
    is_position = isinstance(term, exp.Literal) and term.is_int
    return (
        outputs[int(term.name) - 1] if is_position and 0 < int(term.name) <= len(outputs) else term
    )


def _named(name: str, tables: list[Table]) -> list[Place]:
    return [Place(table.name, column.name) for table in tables if (column := table.column(name))]


def _number(text: str) -> int | float:
    if text[:2].lower() == "0x":
        return int(text[2:18], 16)
    return int(text) if text.isdecimal() and len(text) < 19 else float(text)
