"""A file's text with its syntax tree, divided into the units that are edited one at a time."""

import ast
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from mendgym.core.diffs import lines_of
from mendgym.kinds.python.functions import Definition
from mendgym.kinds.python.parsing import parsed
from mendgym.kinds.python.search.splices import Splice

TOKEN = re.compile(r"""#.*|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|[-+*/<>=!]=|\*\*|//|\S)""")


def tokens_of(code: str) -> list[str]:
    """By a pattern, because the code may well not parse. Comments are left out."""
    return [each for each in TOKEN.findall(code) if each]


class Module:
    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text
        self._lines = lines_of(text)
        self._starts = [0, *accumulate(map(len, self._lines))]

    @cached_property
    def tree(self) -> ast.Module | None:
        return parsed(self.text)

    @cached_property
    def units(self) -> list["Unit"]:
        """Its functions and methods, and the statements outside them."""
        return list(self._units(self.tree, ())) if self.tree else [self.whole]

    @cached_property
    def whole(self) -> "Unit":
        return Unit(self, None, range(1, len(self._lines) + 1))

    def unit_of(self, splice: Splice) -> "Unit":
        within = (u for u in self.units if u.start <= splice.start < u.end and splice.end <= u.end)
        return next(within, self.whole)

    def line_at(self, offset: int) -> int:
        return min(bisect_right(self._starts, offset), len(self._lines))

    def start_of(self, line: int) -> int:
        return self._starts[min(line - 1, len(self._lines))]

    def span(self, node: ast.expr | ast.stmt | ast.keyword) -> tuple[int, int]:
        end = self._offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return self._offset(node.lineno, node.col_offset), end

    def source(self, node: ast.expr | ast.stmt) -> str:
        return self.text[slice(*self.span(node))]

    def _offset(self, line: int, column: int) -> int:
        """The tree counts columns in bytes."""
        text = self._lines[line - 1]
        before = column if text.isascii() else len(text.encode()[:column].decode(errors="ignore"))
        return self._starts[line - 1] + before

    def _units(self, owner: ast.AST, classes: tuple[str, ...]) -> Iterator["Unit"]:
        for node in ast.iter_child_nodes(owner):
            if isinstance(node, ast.ClassDef):
                yield from self._units(node, (*classes, node.name))
            elif isinstance(node, Definition):
                yield Unit(self, node, lines_spanned(node), classes)
            elif any(isinstance(each, Definition) for each in ast.walk(node)):
                yield from self._units(node, classes)
            elif isinstance(node, ast.stmt) and not is_docstring(node):
                yield Unit(self, node, lines_spanned(node), classes)


@dataclass(frozen=True, eq=False)
class Unit:
    module: Module
    node: ast.stmt | None
    """None for the whole file."""
    lines: range
    classes: tuple[str, ...] = ()

    @cached_property
    def start(self) -> int:
        return self.module.start_of(self.lines.start)

    @cached_property
    def end(self) -> int:
        return self.module.start_of(self.lines.stop)

    @property
    def function(self) -> Definition | None:
        return self.node if isinstance(self.node, Definition) else None

    @property
    def name(self) -> str | None:
        """A function's, with its classes."""
        return ".".join([*self.classes, self.function.name]) if self.function else None

    @cached_property
    def body_start(self) -> int:
        """The end of the line before its first statement, where a function has such a line."""
        body = (
            [each for each in self.function.body if not is_docstring(each)] if self.function else []
        )
        if not body or body[0].lineno == self.lines.start:
            return self.start
        return self.module.start_of(lines_spanned(body[0]).start) - 1

    def code(self, splice: Splice | None = None) -> str:
        """A program of its own: what is indented stands in its classes, or else under an `if`."""
        text = self.module.text
        code = (
            splice.applied_to(text, self.start, self.end) if splice else text[self.start : self.end]
        )
        if self.classes:
            return f"class {self.classes[-1]}:\n{code}"
        return f"if True:\n{code}" if self.node and text[self.start].isspace() else code


def lines_spanned(node: ast.stmt) -> range:
    first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
    return range(first, (node.end_lineno or node.lineno) + 1)


def is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
