"""The types that cross between processes as data, and how each is taken apart and rebuilt."""

import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from importlib import import_module
from itertools import chain
from typing import Any, NamedTuple

SCALARS = frozenset({type(None), bool, int, float, str})
"""JSON carries these as they are."""


class Shape(NamedTuple):
    parts: Callable[[Any], Iterable[Any]]
    build: Callable[..., Any] = lambda cls, *parts: cls(*parts)


def _fields(names: str) -> Shape:
    return Shape(lambda value: [getattr(value, name) for name in names.split()])


_COLLECTION = Shape(list, lambda cls, *parts: cls(parts))
_TEXT = Shape(lambda value: [str(value)])
_CLOCK = "hour minute second microsecond tzinfo"

# By name, so that no module is imported until one of its values crosses.
IMMUTABLE: dict[str, Shape] = {
    "builtins.tuple": _COLLECTION,
    "builtins.frozenset": _COLLECTION,
    "builtins.bytes": Shape(lambda value: [value.hex()], lambda _, text: bytes.fromhex(text)),
    "builtins.complex": _fields("real imag"),
    "builtins.range": _fields("start stop step"),
    "builtins.slice": _fields("start stop step"),
    "builtins.ellipsis": _fields(""),
    "builtins.NotImplementedType": _fields(""),
    "builtins.dict_keys": Shape(list, lambda _, *keys: dict.fromkeys(keys).keys()),
    "builtins.dict_items": Shape(list, lambda _, *pairs: dict(pairs).items()),
    "array.array": Shape(lambda value: [value.typecode, tuple(value)]),
    "datetime.date": _fields("year month day"),
    "datetime.time": _fields(_CLOCK),
    "datetime.datetime": _fields(f"year month day {_CLOCK}"),
    "datetime.timedelta": _fields("days seconds microseconds"),
    "datetime.timezone": Shape(lambda value: value.__getinitargs__()),
    "zoneinfo.ZoneInfo": _fields("key"),
    "decimal.Decimal": _TEXT,
    "fractions.Fraction": _fields("numerator denominator"),
    "pathlib.PosixPath": _TEXT,
    "pathlib.PurePosixPath": _TEXT,
    "uuid.UUID": _TEXT,
    "numpy.ndarray": Shape(
        lambda value: [tuple(value.ravel().tolist()), value.dtype.str, value.shape],
        lambda _, flat, kind, shape: import_module("numpy").array(flat, kind).reshape(shape),
    ),
}

MUTABLE: tuple[type, ...] = (Counter, OrderedDict, defaultdict, dict, list, set, bytearray, deque)
"""Each comes before any that it derives from."""

SUBCLASSABLE: dict[type, Callable[[Any], Any]] = {
    tuple: lambda value: tuple(tuple.__iter__(value)),
    frozenset: lambda value: frozenset(frozenset.__iter__(value)),
    str: str.__str__,
    bytes: bytes.__bytes__,
    int: int.__int__,
    float: float.__float__,
}
"""The plain value within an instance of a subclass, whatever that class overrides."""

_NAMELESS: tuple[object, ...] = (None, ..., NotImplemented, {}.keys(), {}.items())
_TYPES = {
    f"{cls.__module__}.{cls.__qualname__}": cls
    for cls in (object, type, *SCALARS, *MUTABLE, *map(type, _NAMELESS))
}


def name_of(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}".replace("pathlib._local", "pathlib")


def type_named(name: str) -> type | None:
    """A type that both processes have. Never one whose instances could act on this process."""
    module, _, short = name.rpartition(".")
    if name in _TYPES:
        return _TYPES[name]
    if name in IMMUTABLE:
        found: type = getattr(import_module(module), short)
        return found
    if module.partition(".")[0] in sys.stdlib_module_names:
        loaded = getattr(sys.modules.get(module), short, None)
        if isinstance(loaded, type) and issubclass(loaded, BaseException):
            return loaded
    return None


def container_base(cls: type) -> Any:
    return next((base for base in MUTABLE if issubclass(cls, base)), None)


def contents(container: Any, base: Any) -> list[Any]:
    """Flat, so that a change shows by comparing identities: a dict's keys and values alternate."""
    if issubclass(base, dict):
        return list(chain.from_iterable(base.items(container)))
    return list(base.__iter__(container))


def refill(container: Any, base: Any, items: list[Any]) -> None:
    base.clear(container)
    if base is OrderedDict:
        for key, value in zip(items[::2], items[1::2], strict=True):
            OrderedDict.__setitem__(container, key, value)
    elif issubclass(base, dict):
        dict.update(container, zip(items[::2], items[1::2], strict=True))
    elif base is set:
        set.update(container, items)
    else:
        base.extend(container, items)
