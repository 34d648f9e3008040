"""Bugs of one token, after which the program computes something else."""

from collections.abc import Iterator

import libcst as cst

from mendgym.kinds.python.bugs.source import Source

_OPPOSITES = {
    "<": [">"],
    ">": ["<"],
    "<=": [">="],
    ">=": ["<="],
    "==": ["!="],
    "!=": ["=="],
    "in": ["not in"],
    "not in": ["in"],
    "is": ["is not"],
    "is not": ["is"],
}
_BOUNDARIES = {"<": ["<="], "<=": ["<"], ">": [">="], ">=": [">"]}
# Never ** or <<: one huge power can run for minutes, and no count of operations would stop it.
_ARITHMETIC = {
    "+": ["-"],
    "-": ["+"],
    "*": ["+"],
    "/": ["*"],
    "//": ["%"],
    "%": ["//"],
    "**": ["*"],
}
_UPDATES = {"+=": ["-="], "-=": ["+="], "*=": ["+="], "//=": ["%="], "/=": ["-="]}
_FUNCTIONS = {"min": "max", "max": "min", "any": "all", "all": "any", "sum": "max"}
_METHODS = {
    "lower": ["upper"],
    "upper": ["lower"],
    "islower": ["isupper"],
    "isupper": ["islower"],
    "isdigit": ["isalpha"],
    "isalpha": ["isdigit"],
    "startswith": ["endswith"],
    "endswith": ["startswith"],
    "strip": ["lstrip", "rstrip"],
    "lstrip": ["rstrip"],
    "rstrip": ["lstrip"],
    "keys": ["values"],
    "values": ["keys"],
    "ceil": ["floor"],
    "floor": ["ceil"],
    "sort": ["reverse"],
}


def flipped_comparison(source: Source) -> Iterator[str]:
    return source.swap_operators(_OPPOSITES)


def boundary(source: Source) -> Iterator[str]:
    return source.swap_operators(_BOUNDARIES)


def wrong_operator(source: Source) -> Iterator[str]:
    yield from source.swap_operators(_ARITHMETIC)
    yield from source.swap_operators(_UPDATES)


def and_or(source: Source) -> Iterator[str]:
    return source.swap_operators({"and": ["or"], "or": ["and"]})


def off_by_one(source: Source) -> Iterator[str]:
    for number in source.find(cst.Integer):
        for other in (number.evaluated_value + 1, number.evaluated_value - 1):
            if other >= 0:
                yield source.replace(number, str(other))


def flipped_boolean(source: Source) -> Iterator[str]:
    for name in source.reads():
        if name.value in ("True", "False"):
            yield source.replace(name, "False" if name.value == "True" else "True")


def wrong_function(source: Source) -> Iterator[str]:
    for name, other in _FUNCTIONS.items():
        for call in source.calls(name):
            yield source.replace(call.func, other)
    yield from source.swap_methods(_METHODS)


def dropped_not(source: Source) -> Iterator[str]:
    for operation in source.find(cst.UnaryOperation):
        if isinstance(operation.operator, cst.Not):
            yield source.unwrap(operation, operation.expression)


def missing_return(source: Source) -> Iterator[str]:
    for statement in source.find(cst.Return):
        if statement.value is not None:
            yield source.replace(statement, source.text(statement.value))
