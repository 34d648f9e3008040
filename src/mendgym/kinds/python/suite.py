"""Compiling test source into separate, numbered tests, each of which must report a pass."""

import ast
import builtins
import marshal
import sys
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from threading import Lock

from mendgym.core.errors import BrokenTaskError
from mendgym.kinds.python.inside.judge import RECORDER

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_RUNNERS = ("unittest.main", "pytest.main")
_MAIN_GUARD = "__name__ == '__main__'"
_compiling = Lock()  # Warning filters belong to the whole process.


@dataclass(frozen=True)
class Suite:
    code: str
    """Marshalled, in hexadecimal."""
    texts: Sequence[str]
    """The source of each test."""
    names: Sequence[str]
    """Those that the program provides."""
    expects_stop: bool


NO_TESTS = Suite(marshal.dumps(compile("", "tests.py", "exec")).hex(), (), (), expects_stop=False)


@lru_cache(maxsize=4096)
def compile_suite(tests: str, reference: str, entry_point: str | None) -> Suite:
    with _compiling, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Such as a data set's invalid escape sequences.
        tree, solution = _parse(tests, "tests do"), _parse(reference, "reference does")
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        imports, names = _divide_names(tree, solution, used, entry_point)
        splitter = _Splitter(tests, tree)
        body = splitter.split()
        if not splitter.texts:
            raise BrokenTaskError("the tests assert nothing")
        futures = [each for each in body if getattr(each, "module", None) == "__future__"]
        tree.body = [*futures, *imports, *(each for each in body if each not in futures)]
        try:
            code = compile(ast.fix_missing_locations(tree), "tests.py", "exec", optimize=0)
        except SyntaxError as error:
            raise BrokenTaskError(f"the tests do not compile: {error.msg}") from error
    return Suite(marshal.dumps(code).hex(), splitter.texts, names, "StopIteration" in used)


def _parse(source: str, what: str) -> ast.Module:
    try:
        return ast.parse(source.removeprefix("\ufeff"))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise BrokenTaskError(f"the {what} not compile: {error}") from error


def _divide_names(
    tests: ast.Module, reference: ast.Module, used: set[str], entry_point: str | None
) -> tuple[list[ast.stmt], list[str]]:
    """The imports that the tests take for granted, and the names left for the program.

    Modules and built-ins are the judge's own, or a program could redefine `abs` or `math`.
    """
    defined = {each.name for each in reference.body if isinstance(each, _DEFINITIONS)}
    defined |= {entry_point} if entry_point else set()
    imports: list[ast.stmt] = []
    own = set(vars(builtins))
    for statement in reference.body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            bound = {each: each.asname or each.name.partition(".")[0] for each in statement.names}
            statement.names = [
                each for each, name in bound.items() if name in (used | {"*"}) - defined
            ]
            imports += [statement] if statement.names else []
            own.update(bound.values())
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            defined |= _stored_names(statement)
    owners = (node.value for node in ast.walk(tests) if isinstance(node, ast.Attribute))
    modules = {each.id for each in owners if isinstance(each, ast.Name)} & sys.stdlib_module_names
    assigned = _stored_names(tests)
    assigned |= {node.arg for node in ast.walk(tests) if isinstance(node, ast.arg)}
    imports += [
        ast.Import([ast.alias(name)]) for name in sorted(modules - defined - own - assigned)
    ]
    # A star import may have covered some of the program's names.
    imports += ast.parse("\n".join(f"globals().pop({n!r}, 0)" for n in used & defined)).body
    return imports, sorted((used - own - modules) | (used & defined))


def _stored_names(tree: ast.AST) -> set[str]:
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


class _Splitter:
    """A test is a top-level statement that checks something, or a test function or method.

    The statements of a function that is only called once, at the top level, count as top-level.
    """

    def __init__(self, source: str, tree: ast.Module) -> None:
        self._lines = source.replace("\r\n", "\n").split("\n")
        self._body = list(_without_runners(tree.body))
        nodes = [node for statement in self._body for node in ast.walk(statement)]
        self._mentions = [node.id for node in nodes if isinstance(node, ast.Name)]
        self._helpers = {each.name: each for each in self._body if isinstance(each, _FUNCTIONS)}
        self._classes = {each.name: each for each in self._body if isinstance(each, ast.ClassDef)}
        bare = (each.value for each in self._body if isinstance(each, ast.Expr))
        self._called = {ast.unparse(each.func) for each in bare if isinstance(each, ast.Call)}
        self.texts: list[str] = []

    def split(self) -> list[ast.stmt]:
        body = [self._top_level(statement) for statement in self._body]
        return body + [call for statement in self._body for call in self._calls_to(statement)]

    def _top_level(self, statement: ast.stmt) -> ast.stmt:
        match statement:
            case ast.Expr(ast.Call(ast.Name(name))) if self._mentions.count(name) == 1:
                helper = self._helpers.get(name)
                if isinstance(helper, ast.FunctionDef) and any(map(self._checks, helper.body)):
                    helper.body = [self._maybe_test(each) for each in helper.body]
                    return statement
        return self._maybe_test(statement)

    def _maybe_test(self, statement: ast.stmt) -> ast.stmt:
        return self._test(statement, statement) if self._checks(statement) else statement

    def _checks(self, node: ast.AST) -> bool:
        if isinstance(node, _DEFINITIONS):
            return False
        if isinstance(node, ast.Call):
            name = getattr(node.func, "id", None) or getattr(node.func, "attr", "")
            if name in self._helpers or name.startswith(("assert", "raises")):
                return True
        is_check = isinstance(node, ast.Assert | ast.Raise)
        return is_check or any(map(self._checks, ast.iter_child_nodes(node)))

    def _calls_to(self, definition: ast.stmt) -> Iterator[ast.stmt]:
        """Even if the tests run it in some way of their own, which might ignore a failure."""
        if isinstance(definition, _FUNCTIONS) and definition.name.startswith("test"):
            is_helper = definition.args.args and definition.name in self._mentions
            if not is_helper and definition.name not in self._called:
                yield self._test(ast.Expr(_recorder("call", _name(definition.name))), definition)
        elif isinstance(definition, ast.ClassDef):
            lineage = self._lineage(definition)
            bases = [ast.unparse(base) for each in lineage for base in each.bases]
            if definition.name.startswith("Test") or any("TestCase" in base for base in bases):
                members = (member for each in reversed(lineage) for member in each.body)
                methods = {each.name: each for each in members if isinstance(each, _FUNCTIONS)}
                for name in (name for name in methods if name.startswith("test")):
                    call = _recorder("call", _name(definition.name), ast.Constant(name))
                    yield self._test(ast.Expr(call), methods[name])

    def _lineage(self, definition: ast.ClassDef) -> list[ast.ClassDef]:
        """The class, then those of its ancestors that the tests define."""
        parents = (self._classes.get(ast.unparse(base)) for base in definition.bases)
        earlier = (each for each in parents if each and each.lineno < definition.lineno)
        return [definition, *(each for parent in earlier for each in self._lineage(parent))]

    def _test(self, statement: ast.stmt, shown: ast.stmt) -> ast.stmt:
        lines = self._lines[shown.lineno - 1 : shown.end_lineno]
        indent = " " * shown.col_offset
        self.texts.append("\n".join(line.removeprefix(indent) for line in lines))
        match statement:
            case ast.Assert(ast.Compare(ast.Call()) as comparison):
                comparison.left = _recorder("got", comparison.left)
        context = _recorder("test", ast.Constant(len(self.texts) - 1))
        return ast.copy_location(ast.With([ast.withitem(context)], [statement]), shown)


def _without_runners(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """What `python tests.py` would run, but for a framework's own search for tests."""
    for statement in body:
        if isinstance(statement, ast.If) and ast.unparse(statement.test) == _MAIN_GUARD:
            yield from _without_runners(statement.body)
        elif not (
            isinstance(statement, ast.Expr | ast.Raise)
            and any(runner in ast.unparse(statement) for runner in _RUNNERS)
        ):
            yield statement


def _name(name: str) -> ast.expr:
    return ast.Name(name, ast.Load())


def _recorder(method: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Attribute(_name(RECORDER), method, ast.Load()), list(arguments), [])
