"""A working program as a tree with positions, so that a bug changes one spot and nothing else.

The tree finds the spot, and the edit is made to the text: a syntax error has no tree to print.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

import libcst as cst
from libcst.helpers import get_full_name_for_node
from libcst.metadata import MetadataWrapper, ParentNodeProvider, PositionProvider

Node = TypeVar("Node", bound=cst.CSTNode)

_LINE_END = re.compile(r"\r\n?|\n")
_NOT_EVALUATED = (cst.Import, cst.ImportFrom, cst.Global, cst.Nonlocal, cst.Annotation)
_OPERATORS = (cst.BaseCompOp, cst.BaseBinaryOp, cst.BaseBooleanOp, cst.BaseAugOp)
_ATOMS = (
    cst.Name,
    cst.Attribute,
    cst.Subscript,
    cst.Call,
    cst.BaseString,
    cst.List,
    cst.ListComp,
)


class Source:
    """One program. Each edit returns a new program text."""

    def __init__(self, code: str) -> None:
        wrapper = MetadataWrapper(cst.parse_module(code), unsafe_skip_copy=True)
        self.code = wrapper.module.code
        self._positions = wrapper.resolve(PositionProvider)
        self._parents = wrapper.resolve(ParentNodeProvider)
        self._line_starts = [0, *(end.end() for end in _LINE_END.finditer(self.code))]
        self._line_starts.append(len(self.code))  # libcst ends even the last line with a newline
        self._nodes = list(walk(wrapper.module))
        self._imports = dict(self._imported_names())

    def find(self, *types: type[Node]) -> list[Node]:
        return [node for node in self._nodes if isinstance(node, types)]

    def parent(self, node: cst.CSTNode) -> cst.CSTNode:
        return self._parents[node]

    def ancestors(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        while node in self._parents:
            node = self._parents[node]
            yield node

    def function_of(self, node: cst.CSTNode) -> cst.FunctionDef | None:
        return next((up for up in self.ancestors(node) if isinstance(up, cst.FunctionDef)), None)

    def calls(self, *names: str) -> list[cst.Call]:
        """Calls with arguments to these functions, under whatever name they were imported."""
        return [call for call in self.find(cst.Call) if call.args and self.full_name(call) in names]

    def full_name(self, node: cst.CSTNode) -> str:
        head, dot, rest = (get_full_name_for_node(node) or "").partition(".")
        return self._imports.get(head, head) + dot + rest

    def method_calls(self, *names: str) -> list[cst.Call]:
        return [
            call
            for call in self.find(cst.Call)
            if isinstance(call.func, cst.Attribute) and call.func.attr.value in names
        ]

    def reads(self) -> list[cst.Name]:
        """The names whose values are used."""
        return [name for name in self.find(cst.Name) if self._is_read(name)]

    def variables(self, within: cst.CSTNode) -> dict[str, int]:
        """The parameters and variables of a piece of code, each with where it is first bound."""
        first: dict[str, int] = {}
        for node in walk(within):
            if isinstance(node, cst.Name) and self._is_bound(node):
                first.setdefault(node.value, self.span(node)[0])
        return first

    def span(self, node: cst.CSTNode) -> tuple[int, int]:
        """Where the node starts and ends, with its own parentheses."""
        first = last = node
        if isinstance(node, cst.BaseExpression) and node.lpar:
            first, last = node.lpar[0], node.rpar[-1]
        start, end = self._positions[first].start, self._positions[last].end
        return (
            self._line_starts[start.line - 1] + start.column,
            self._line_starts[end.line - 1] + end.column,
        )

    def lines(self, node: cst.CSTNode) -> tuple[int, int]:
        """The span of the whole lines that the node touches."""
        position = self._positions[node]
        return self._line_starts[position.start.line - 1], self._line_starts[position.end.line]

    def indent(self, statement: cst.CSTNode) -> str:
        return self.code[self.lines(statement)[0] : self.span(statement)[0]]

    def text(self, node: cst.CSTNode) -> str:
        return self.code[slice(*self.span(node))]

    def splice(self, start: int, end: int, text: str) -> str:
        return self.code[:start] + text + self.code[end:]

    def replace(self, node: cst.CSTNode, text: str) -> str:
        return self.splice(*self.span(node), text)

    def swap(self, first: cst.CSTNode, second: cst.CSTNode) -> str:
        (start, left), (right, end) = self.span(first), self.span(second)
        return self.splice(start, end, self.text(second) + self.code[left:right] + self.text(first))

    def unwrap(self, outer: cst.CSTNode, inner: cst.BaseExpression) -> str:
        """Put a part in place of the whole, in parentheses where it would bind differently."""
        text = self.text(inner)
        is_tight = isinstance(
            self.parent(outer),
            cst.Attribute | cst.Subscript | cst.BinaryOperation | cst.UnaryOperation,
        )
        is_needed = isinstance(inner, cst.GeneratorExp) or (
            is_tight and not isinstance(inner, _ATOMS)
        )
        return self.replace(outer, f"({text})" if is_needed and not inner.lpar else text)

    def remove_lines(self, node: cst.CSTNode) -> str:
        """Blank lines that would be left at the top go too: they would give the bug away."""
        start, end = self.lines(node)
        return self.code[:start] + (self.code[end:] if start else self.code[end:].lstrip("\r\n"))

    def reindent(self, statement: cst.CSTNode, indent: str) -> str:
        start, end = self.lines(statement)
        old = re.compile(f"^{re.escape(self.indent(statement))}(?=.*\\S)", re.MULTILINE)
        return self.splice(start, end, old.sub(indent, self.code[start:end]))

    def swap_operators(self, swaps: Mapping[str, Sequence[str]]) -> Iterator[str]:
        for node in self._nodes:
            if isinstance(node, _OPERATORS):
                for other in swaps.get(" ".join(self.text(node).split()), ()):
                    yield self.replace(node, other)

    def swap_methods(self, swaps: Mapping[str, Sequence[str]]) -> Iterator[str]:
        for attribute in self.find(cst.Attribute):
            for other in swaps.get(attribute.attr.value, ()):
                yield self.replace(attribute.attr, other)

    def unwrap_calls(self, *names: str) -> Iterator[str]:
        """Each call to one of these functions replaced by its first argument."""
        for call in self.calls(*names):
            yield self.unwrap(call, call.args[0].value)

    def _is_bound(self, node: cst.CSTNode) -> bool:
        match self.parent(node):
            case cst.Element() | cst.StarredElement() | cst.Tuple() | cst.List() as group:
                return self._is_bound(group)
            case cst.Param(name=target) | cst.AsName(name=target):
                return node is target
            case (
                cst.AssignTarget(target=target)
                | cst.AnnAssign(target=target)
                | cst.NamedExpr(target=target)
                | cst.For(target=target)
                | cst.CompFor(target=target)
            ):
                return node is target
        return False

    def _is_read(self, name: cst.Name) -> bool:
        match self.parent(name):
            case cst.Attribute(attr=label) | cst.FunctionDef(name=label) | cst.ClassDef(name=label):
                if name is label:
                    return False
            case cst.Arg(keyword=keyword) if name is keyword:
                return False
        return not self._is_bound(name) and not any(
            isinstance(node, _NOT_EVALUATED) for node in self.ancestors(name)
        )

    def _imported_names(self) -> Iterator[tuple[str, str]]:
        for alias in self.find(cst.ImportAlias):
            statement, name = self.parent(alias), alias.evaluated_name
            if isinstance(statement, cst.ImportFrom) and statement.module:
                module = get_full_name_for_node(statement.module)
                yield alias.evaluated_alias or name, f"{module}.{name}"
            elif alias.evaluated_alias:
                yield alias.evaluated_alias, name


def walk(node: cst.CSTNode) -> Iterator[cst.CSTNode]:
    """The node and all that it holds, in the order of the text."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(node.children))


def simple(statement: cst.CSTNode) -> cst.BaseSmallStatement | None:
    """What a line holds, if that is one simple statement."""
    if isinstance(statement, cst.SimpleStatementLine) and len(statement.body) == 1:
        return statement.body[0]
    return None
