"""Mirrors: local stand-ins for the other process's classes and objects.

A mirror has the special methods of its original, and forwards them. Those that would show the
original a value of ours, and let it judge that value, need a liberty first.
"""

import types
from collections.abc import Callable, Sequence
from typing import Any, Protocol

_ARITHMETIC = "add sub mul matmul truediv floordiv mod pow divmod lshift rshift and or xor"
_JUDGING = {
    *(f"__{form}{name}__" for name in _ARITHMETIC.split() for form in ("", "r", "i")),
    *(f"__{name}__" for name in ("lt", "le", "gt", "ge", "contains")),
}
_TELLING = (
    "call repr str format bytes bool len iter next reversed getitem setitem delitem enter exit "
    "int float complex index abs neg pos invert round trunc floor ceil fspath missing"
)
FORWARDED = frozenset(
    {*_JUDGING, *(f"__{name}__" for name in _TELLING.split()), "__eq__", "__hash__", "__await__"}
)
NAMING = ("__name__", "__qualname__", "__doc__")

# So that inspect.isgenerator() and its like give the answer that they would for the original.
_LOOKALIKES = {"builtins.generator": types.GeneratorType, "builtins.coroutine": types.CoroutineType}

hashes: dict[int, int] = {}
"""By a mirror's identity, the hash that came with it."""


class Far(Protocol):
    """The other process, as mirrors see it."""

    def ask(self, operation: str, target: Any, /, *arguments: Any, **keywords: Any) -> Any: ...

    def takes_liberty(self, name: str) -> bool: ...

    def equal(self, mirror: Any, other: Any) -> Any: ...


def class_maker(far: Far) -> Callable[[str, Sequence[type], Sequence[str]], type]:
    """Makes mirror classes, from an original's full name, its parents and the names it defines."""
    attributes = _attribute_methods(far)
    of_classes = {
        name: _forwarder(far, name) for name in ("__call__", "__iter__", "__len__", "__getitem__")
    }
    metaclass = type("MirrorClass", (type,), attributes | of_classes | {"__bool__": lambda _: True})

    def make(full_name: str, parents: Sequence[type], defined: Sequence[str]) -> type:
        members = attributes | {name: _member(far, name, parents) for name in defined}
        members["__doc__"] = property(lambda self: far.ask("getattr", self, "__doc__"))
        members["__copy__"] = _forwarder(far, "copy")
        members["__deepcopy__"] = lambda self, _: far.ask("deepcopy", self)
        if not any(issubclass(parent, BaseException) for parent in parents):
            members["__dict__"] = property(_forwarder(far, "vars"))
        if "__eq__" in members:
            members["__ne__"] = object.__ne__
        if lookalike := _LOOKALIKES.get(full_name):
            members["__class__"] = property(lambda _: lookalike)
        if lookalike is types.CoroutineType:
            members["send"] = lambda self, value: _finished(far, self).send(value)
        module, _, name = full_name.rpartition(".")
        made: type = metaclass(name, tuple(parents), members | {"__module__": module})
        return made

    return make


def _attribute_methods(far: Far) -> dict[str, Any]:
    def get(self: Any, name: str) -> Any:
        if (name.startswith("__") and name not in NAMING) or not far.takes_liberty(f".{name}"):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return far.ask("getattr", self, name)

    def put(self: Any, name: str, value: Any) -> None:
        if name.startswith("__") and isinstance(self, BaseException):
            BaseException.__setattr__(self, name, value)  # Its traceback, cause and notes.
        else:
            far.ask("setattr", self, name, value)

    return {"__getattr__": get, "__setattr__": put, "__delattr__": _forwarder(far, "delattr")}


def _member(far: Far, name: str, parents: Sequence[type]) -> Any:
    if name == "__eq__":
        return lambda self, other: far.equal(self, other)
    if name == "__hash__":
        return lambda self: hashes.get(id(self), 0)
    if name == "__await__":
        return lambda self: _finished(far, self)
    if name in FORWARDED and name not in _JUDGING:
        return _forwarder(far, name)
    if name.startswith("_") and name not in FORWARDED:
        raise ValueError(f"a mirror cannot have {name}")

    def inherited(self: Any) -> Any:
        """What a built-in base would do with the value that the mirror holds."""
        bases = (base for each in parents for base in each.__mro__ if type(base) is type)
        found = next((vars(base)[name] for base in bases if name in vars(base)), None)
        return found and found.__get__(self)

    def attribute(self: Any) -> Any:
        return far.ask("getattr", self, name) if far.takes_liberty(f".{name}") else inherited(self)

    def operator(self: Any, *others: Any) -> Any:
        if far.takes_liberty(name):
            return far.ask(name, self, *others)
        if method := inherited(self):
            return method(*others)
        return others[0] in iter(self) if name == "__contains__" else NotImplemented

    return operator if name in _JUDGING else property(attribute)


def _forwarder(far: Far, operation: str) -> Any:
    return lambda self, /, *arguments, **keywords: far.ask(operation, self, *arguments, **keywords)


def _finished(far: Far, awaitable: Any) -> Any:
    """Awaiting a mirror runs its original to the end, on the other process's event loop."""
    yield from ()
    return far.ask("__await__", awaitable)
