"""Bugs in how a program is put together: a part is missing, misplaced or repeated needlessly."""

from collections.abc import Iterator
from itertools import pairwise

import libcst as cst

from mendgym.kinds.python.bugs.source import Source, simple

_EXITS = (cst.Return, cst.Raise, cst.Continue, cst.Break)
_STEPS = ("abs", "sorted", "reversed", "round")
_METHOD_STEPS = ("strip", "lstrip", "rstrip", "lower", "upper", "copy")
_ORDERED = (cst.Subtract, cst.Divide, cst.FloorDivide, cst.Modulo, cst.Power)


def return_in_loop(source: Source) -> Iterator[str]:
    for block in source.find(cst.IndentedBlock):
        for loop, after in pairwise(block.body):
            if (inside := _loop_indent(source, loop)) and isinstance(simple(after), cst.Return):
                yield source.reindent(after, inside)


def reset_in_loop(source: Source) -> Iterator[str]:
    for block in source.find(cst.IndentedBlock):
        for before, loop in pairwise(block.body):
            if (inside := _loop_indent(source, loop)) and isinstance(simple(before), cst.Assign):
                assert isinstance(loop, cst.For | cst.While)
                start, end = source.lines(before)
                body = source.lines(loop.body.body[0])[0]
                moved = inside + source.code[start:end].lstrip()
                yield source.splice(start, body, source.code[end:body] + moved)


def lost_accumulation(source: Source) -> Iterator[str]:
    return source.swap_operators({"+=": ["="], "-=": ["="], "*=": ["="]})


def dropped_statement(source: Source) -> Iterator[str]:
    for block in source.find(cst.IndentedBlock):
        for statement in block.body if len(block.body) > 1 else ():
            if isinstance(simple(statement), cst.Assign | cst.AugAssign | cst.Expr | cst.Del):
                yield source.remove_lines(statement)


def dropped_guard(source: Source) -> Iterator[str]:
    for block in source.find(cst.IndentedBlock):
        for statement in block.body[:-1]:
            if (
                isinstance(statement, cst.If)
                and statement.orelse is None
                and isinstance(simple(statement.body.body[-1]), _EXITS)
            ):
                yield source.remove_lines(statement)


def dropped_condition(source: Source) -> Iterator[str]:
    for operation in source.find(cst.BooleanOperation):
        yield source.unwrap(operation, operation.left)
        yield source.unwrap(operation, operation.right)
    for choice in source.find(cst.IfExp):
        yield source.unwrap(choice, choice.body)
    for clause in source.find(cst.CompIf):
        start = len(source.code[: source.span(clause.test)[0]].rstrip().removesuffix("if").rstrip())
        yield source.splice(start, source.span(clause.test)[1], "")


def dropped_step(source: Source) -> Iterator[str]:
    yield from source.unwrap_calls(*_STEPS)
    for call in source.method_calls(*_METHOD_STEPS):
        assert isinstance(call.func, cst.Attribute)
        yield source.unwrap(call, call.func.value)


def swapped_arguments(source: Source) -> Iterator[str]:
    for call in source.find(cst.Call):
        for first, second in pairwise(call.args):
            if not (first.keyword or first.star or second.keyword or second.star):
                yield source.swap(first.value, second.value)
    for operation in source.find(cst.BinaryOperation):
        if isinstance(operation.operator, _ORDERED):
            yield source.swap(operation.left, operation.right)


def wrong_variable(source: Source) -> Iterator[str]:
    for name in source.reads():
        function = source.function_of(name)
        bound = source.variables(function) if function else {}
        if name.value in bound:
            for other, start in bound.items():
                if start < source.lines(name)[0] and other not in (name.value, "self", "_"):
                    yield source.replace(name, other)


def lost_memoisation(source: Source) -> Iterator[str]:
    for decorator in source.find(cst.Decorator):
        if source.full_name(decorator.decorator) in ("functools.cache", "functools.lru_cache"):
            yield source.remove_lines(decorator.decorator)


def _loop_indent(source: Source, statement: cst.CSTNode) -> str | None:
    """The indentation of a loop's body; None for anything but a plain, indented loop."""
    if (
        isinstance(statement, cst.For | cst.While)
        and isinstance(statement.body, cst.IndentedBlock)
        and statement.orelse is None
    ):
        return source.indent(statement.body.body[0])
    return None
