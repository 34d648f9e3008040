"""Folders of Python files as tasks: functions with doctests, and ConDefects' recorded fixes."""

import ast
import doctest
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from mendgym.core.errors import InputError
from mendgym.core.making import warn_of
from mendgym.core.source_file import SourceFile
from mendgym.kinds.python.functions import Definition
from mendgym.kinds.python.parsing import parsed
from mendgym.kinds.python.search.modules import is_docstring
from mendgym.kinds.python.task import PythonTask

LONGEST_PROGRAM = 1200
"""In characters. A longer one costs many tokens for the one line that it teaches."""

_END_OF_SUMMARY = re.compile(r"\n\s*\n|>>>")


def from_doctests(path: Path) -> list[PythonTask]:
    """Each top-level function, with whatever else of its file it needs, and nothing broken."""
    tasks: dict[str, PythonTask] = {}
    unread = []
    for file in [path] if path.is_file() else _files_in(path, "*.py"):
        name = file.relative_to(path).with_suffix("").as_posix() if file != path else file.stem
        try:
            tasks |= {task.id: task for task in _documented(name, SourceFile.read(file).text)}
        except (InputError, SyntaxError, ValueError) as error:
            unread.append(f"{file}: {error}")
    warn_of("files cannot be read, and are left out", unread)
    if not tasks:
        raise InputError(f"{path} has no short function with a doctest that gives a plain value")
    return list(tasks.values())


def from_condefects(path: Path) -> list[PythonTask]:
    tasks = []
    for faulty in _files_in(path, "faultyVersion.py"):
        files = faulty, faulty.with_name("correctVersion.py")
        broken, reference = (SourceFile.read(each).text for each in files)
        if len(reference) <= LONGEST_PROGRAM:
            tasks.append(contest_fix(faulty.parent.name, broken, reference))
    return tasks


def contest_fix(name: str, broken: str, reference: str) -> PythonTask:
    """ConDefects' repository has neither the problems' statements nor their tests."""
    statement = "A solution to a problem from a programming contest."
    return PythonTask(
        id=name, statement=statement, broken=broken, reference=reference, untested=True
    )


def _files_in(folder: Path, pattern: str) -> list[Path]:
    found = (each for each in folder.rglob(pattern) if each.is_file())
    # A hidden folder holds tools or an environment.
    if not (files := [f for f in found if "/." not in f"/{f.relative_to(folder).as_posix()}"]):
        raise InputError(f"{folder} is not a folder that holds any {pattern}")
    return sorted(files)


def _documented(name: str, text: str) -> Iterator[PythonTask]:
    body = ast.parse(text).body
    docstrings = {n: ast.get_docstring(n) or "" for n in body if isinstance(n, ast.FunctionDef)}
    for node in (each for statement in body for each in ast.walk(statement)):
        if isinstance(node, Definition | ast.ClassDef):
            node.body = [each for each in node.body if not is_docstring(each)] or [ast.Pass()]
    for function, docstring in docstrings.items():
        if not (tests := _assertions(docstring)):
            continue
        code = ast.unparse(ast.Module(_needed(body, function, ast.parse(tests)), [])) + "\n"
        summary = " ".join(_END_OF_SUMMARY.split(docstring)[0].split())
        if len(code) <= LONGEST_PROGRAM:
            yield PythonTask(
                id=f"{name}:{function.name}",
                statement=summary or f"The function {function.name}.",
                reference=code,
                tests=tests,
                entry_point=function.name,
            )


def _assertions(docstring: str) -> str | None:
    """From the examples that show a plain value, after those that only set something up."""
    lines = []
    for example in doctest.DocTestParser().get_examples(docstring):
        match (tree := parsed(example.source)) and tree.body, example.want.strip():
            case [ast.Expr(value)], want if _is_literal(want) and "print(" not in example.source:
                lines.append(ast.unparse(ast.parse(f"assert ({ast.unparse(value)}) == ({want}\n)")))
            case [_, *_], "":
                lines.append(example.source.rstrip())
    return "\n".join(lines) + "\n" if any(line.startswith("assert ") for line in lines) else None


def _is_literal(text: str) -> bool:
    try:
        ast.literal_eval(text)
    except (SyntaxError, ValueError, TypeError):
        return False
    return "..." not in text


def _needed(body: Sequence[ast.stmt], function: ast.stmt, tests: ast.AST) -> list[ast.stmt]:
    """The function, and the statements that bind the names which it or the tests lead to."""
    kept, pending = {function}, [function, tests]
    while pending:
        names = {each.id for each in ast.walk(pending.pop()) if isinstance(each, ast.Name)}
        found = [each for each in body if each not in kept and names & _bound_by(each)]
        kept.update(found)
        pending += found
    return [each for each in body if each in kept]


def _bound_by(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.Import(aliases) | ast.ImportFrom(_, aliases):
            return {each.asname or each.name.partition(".")[0] for each in aliases}
        case ast.FunctionDef(name) | ast.ClassDef(name):
            return {name}
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return {name}
    return set()
