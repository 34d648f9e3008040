"""Bugs that hand an operation a value of the wrong type."""

from collections.abc import Iterator

import libcst as cst

from mendgym.kinds.python.bugs.source import Source

_CONVERSIONS = ("str", "int", "float", "bool", "len", "list", "tuple", "set", "dict")
_OTHER_CONTAINERS = {
    "append": ["add", "extend"],
    "add": ["append"],
    "extend": ["append"],
    "remove": ["discard"],
    "items": ["keys", "values"],
}
_WRONG_EMPTIES = {"[]": ["{}", '""'], "{}": ["[]"], '""': ["[]", "0"], "''": ["[]", "0"]}


def dropped_conversion(source: Source) -> Iterator[str]:
    return source.unwrap_calls(*_CONVERSIONS)


def quoted_number(source: Source) -> Iterator[str]:
    for number in source.find(cst.Integer, cst.Float):
        yield source.replace(number, f'"{source.text(number)}"')


def float_division(source: Source) -> Iterator[str]:
    yield from source.swap_operators({"//": ["/"]})
    yield from source.swap_operators({"//=": ["/="]})


def uncalled_method(source: Source) -> Iterator[str]:
    for call in source.find(cst.Call):
        if isinstance(call.func, cst.Attribute) and not call.args:
            yield source.replace(call, source.text(call.func))


def wrong_container(source: Source) -> Iterator[str]:
    yield from source.swap_methods(_OTHER_CONTAINERS)
    for assignment in source.find(cst.Assign):
        for other in _WRONG_EMPTIES.get(source.text(assignment.value), ()):
            yield source.replace(assignment.value, other)


def wrong_brackets(source: Source) -> Iterator[str]:
    for subscript in source.find(cst.Subscript):
        inside = source.code[
            source.span(subscript.lbracket)[1] : source.span(subscript.rbracket)[0]
        ]
        yield source.replace(subscript, f"{source.text(subscript.value)}({inside})")


def dropped_iterator(source: Source) -> Iterator[str]:
    yield from source.unwrap_calls("enumerate")
    for call in source.calls("range"):
        if len(call.args) == 1:
            yield source.unwrap(call, call.args[0].value)
    for call in source.method_calls("items"):
        assert isinstance(call.func, cst.Attribute)
        yield source.unwrap(call, call.func.value)
