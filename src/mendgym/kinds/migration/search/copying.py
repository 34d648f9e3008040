"""A short definition from the old version, as code of the repository's own."""

import ast
import builtins
import re
from importlib.util import resolve_name
from textwrap import dedent

from mendgym.kinds.migration.evidence.installed import Description, Installed
from mendgym.kinds.migration.evidence.source import Import, bound_by, imported_by, last_part
from mendgym.kinds.python.parsing import parsed

_MOST_LINES, _MOST_DEPTH = 120, 2
_NOTICE = re.compile(r"warn|deprecat|set_module|dispatch", re.IGNORECASE)


def copy_of(before: Description, old: Installed, new: Installed, depth: int = 0) -> tuple[str, ...]:
    """Its imports, and then its source with its helpers. Empty if it cannot stand alone."""
    module, _, name = before.home.rpartition(".")
    tree = parsed(old.source(module))
    if not tree or name != last_part(before.name):
        return ()
    is_package = str(old.file_of(module)).endswith("__init__.py")
    binders = _binders(tree, module if is_package else module.rpartition(".")[0])
    if name not in binders and (own := parsed(dedent(before.source))) and own.body:
        # It is defined in a branch for one version of Python.
        binders[name] = ast.increment_lineno(own.body[0], old.source(module).count("\n"))
    imports: list[str] = []
    kept: dict[str, ast.stmt] = {}
    wanted = [name]
    for each in wanted:
        statement = binders.get(each)
        if statement and not isinstance(statement, Import):
            kept[each] = statement = _Plain().visit(statement)
            wanted += sorted(_free_names(statement).difference(wanted))
        elif isinstance(statement, Import) and not new.lacks(
            imported_by(statement, statement.names[0])
        ):
            imports.append(ast.unparse(statement))
        elif statement or not hasattr(builtins, each):
            if not (lines := _replacement(old.describe(f"{module}.{each}"), old, new, depth)):
                return ()
            imports += lines
    in_order = sorted(set(kept.values()), key=lambda each: each.lineno)
    text = "\n\n\n".join(map(ast.unparse, in_order))
    if name not in kept or text.count("\n") > _MOST_LINES:
        return ()
    credit = f"# Copied from an earlier version of {module}, whose licence applies."
    return (*imports, f"\n\n{credit}\n{text}\n")


def _replacement(used: Description, old: Installed, new: Installed, depth: int) -> tuple[str, ...]:
    """For a global that has gone too, or that depended on the version of Python."""
    name, (module, _, own) = last_part(used.name), used.home.rpartition(".")
    if used.literal:
        return (f"{name} = {used.literal}",)
    if module and "<" not in used.home and not new.lacks(used.home):
        return (f"from {module} import {own}{f' as {name}' * (own != name)}",)
    return copy_of(used, old, new, depth + 1) if depth < _MOST_DEPTH else ()


def result_of(before: Description) -> tuple[list[str], ast.expr] | None:
    """The parameters of a function that only returns one expression, and that expression."""
    tree = parsed(f"if 1:\n{before.source}" if before.source[:1].isspace() else before.source)
    for node in ast.walk(_Plain().visit(tree)) if tree and before.kind != "class" else ():
        match node:
            case ast.FunctionDef(args=taken, body=[ast.Return(ast.expr() as result)]):
                return [each.arg for each in taken.args], result
    return None


def _binders(tree: ast.Module, package: str) -> dict[str, ast.stmt]:
    """The statement that gives each global its value. An import is cut down to that name."""
    found: dict[str, ast.stmt] = {}
    for top in tree.body:
        for statement in top.body if isinstance(top, ast.Try) else [top]:
            match statement:
                case ast.Import(names):
                    found |= {bound_by(each): ast.Import([each]) for each in names}
                case ast.ImportFrom(module, names, level) if level <= package.count(".") + bool(
                    package
                ):
                    module = resolve_name("." * level + (module or ""), package)
                    found |= {bound_by(each): ast.ImportFrom(module, [each], 0) for each in names}
                case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Assign([ast.Name(name)]):
                    found[name] = statement
    return found


def _free_names(statement: ast.stmt) -> set[str]:
    nodes = list(ast.walk(statement))
    names = [each for each in nodes if isinstance(each, ast.Name)]
    bound = {each.id for each in names if not isinstance(each.ctx, ast.Load)}
    bound |= {each.arg for each in nodes if isinstance(each, ast.arg)}
    bound |= {bound_by(each) for each in nodes if isinstance(each, ast.alias)}
    bound |= {getattr(each, "name", "") for each in nodes}
    return {each.id for each in names} - bound


class _Plain(ast.NodeTransformer):
    """Takes out docstrings, annotations and notices of deprecation."""

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        if isinstance(node, ast.arg):
            node.annotation = None
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            node.decorator_list = [e for e in node.decorator_list if not _is_notice(e)]
            node.body = [each for each in node.body if not _is_idle(each)] or [ast.Pass()]
        return node


def _is_notice(node: ast.expr) -> bool:
    return bool(_NOTICE.search(ast.unparse(node.func if isinstance(node, ast.Call) else node)))


def _is_idle(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and (
        isinstance(statement.value, ast.Constant) or _is_notice(statement.value)
    )
