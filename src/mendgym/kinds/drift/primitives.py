"""The six ways in which a script's use of a library drifts. Each changes every place it fits."""

import keyword
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import combinations, takewhile
from random import Random
from typing import Annotated, Any, ClassVar

import libcst as cst
from libcst.helpers import get_full_name_for_node
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, NonNegativeInt

from mendgym.kinds.drift.names import former_module, former_name
from mendgym.kinds.python.bugs.source import walk

_RESEMBLANCE = 0.5
"""How like the old name a new one must be, to be a clue to it."""


def _require_names(dotted: str) -> str:
    if not all(part.isidentifier() and not keyword.iskeyword(part) for part in dotted.split(".")):
        raise ValueError(f"{dotted!r} is not a Python name")
    return dotted


Word = Annotated[str, Field(pattern=r"^[A-Za-z0-9_. -]{1,40}$")]
Dotted = Annotated[Word, AfterValidator(_require_names)]
Name = Annotated[Dotted, AfterValidator(lambda dotted: dotted.rpartition(".")[2])]
"""`math.sqrt` and `sqrt` mean the same."""


class Primitive(BaseModel, ABC):
    model_config = ConfigDict(frozen=True, extra="forbid")

    difficulty: ClassVar[str]

    @property
    @abstractmethod
    def target(self) -> str: ...

    @abstractmethod
    def rewrite(self, node: Any) -> Any:
        """What takes this node's place."""

    @classmethod
    @abstractmethod
    def options(cls, node: Any, randomness: Random) -> Iterator[dict[str, Any]]:
        """Parameters that would change this node."""

    def erases(self, script: cst.Module) -> Sequence[str]:
        """What a repairer must find elsewhere, because the break leaves no clue to it."""
        return ()

    def apply(self, script: cst.Module) -> str:
        return script.visit(_Rewriter(self)).code


class _Rewriter(cst.CSTTransformer):
    def __init__(self, primitive: Primitive) -> None:
        super().__init__()
        self._primitive = primitive

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        return self._primitive.rewrite(updated_node)


class _Renaming(Primitive, ABC):
    old: Name
    new: Name

    @property
    def target(self) -> str:
        return self.old

    def erases(self, script: cst.Module) -> Sequence[str]:
        likeness = SequenceMatcher(None, self.old.lower(), self.new.lower()).ratio()
        return () if likeness >= _RESEMBLANCE else [self.old]


class RenameCall(_Renaming):
    difficulty = "easy"

    def rewrite(self, node: Any) -> Any:
        if isinstance(node, cst.ImportFrom) and isinstance(node.names, Sequence):
            names = [each.with_changes(name=self._renamed(each.name)) for each in node.names]
            return node.with_changes(names=names)
        return node.with_changes(func=self._renamed(node.func)) if _callee(node) else node

    def _renamed(self, name: Any) -> Any:
        if isinstance(name, cst.Attribute):
            return name.with_changes(attr=self._renamed(name.attr))
        return name.with_changes(value=self.new) if name.value == self.old else name

    @classmethod
    def options(cls, node: Any, randomness: Random) -> Iterator[dict[str, Any]]:
        if old := _callee(node):
            yield {"old": old, "new": former_name(old, randomness)}


class MoveImport(_Renaming):
    difficulty = "easy"
    old: Dotted
    new: Dotted

    def rewrite(self, node: Any) -> Any:
        if self.old not in _modules(node) or self.new == self.old:
            return node
        moved = cst.parse_expression(self.new)
        if isinstance(node, cst.ImportFrom):
            return node.with_changes(module=moved)
        bound = cst.AsName(cst.Name(self.old.partition(".")[0]))
        names = [
            each.with_changes(name=moved, asname=each.asname or bound)
            if each.evaluated_name == self.old
            else each
            for each in node.names
        ]
        return node.with_changes(names=names)

    @classmethod
    def options(cls, node: Any, randomness: Random) -> Iterator[dict[str, Any]]:
        for old in _modules(node):
            yield {"old": old, "new": former_module(old, randomness)}


class RenameKey(_Renaming):
    difficulty = "medium"
    old: Word
    new: Word

    def rewrite(self, node: Any) -> Any:
        if (key := _key(node)) is None or key.evaluated_value != self.old:
            return node
        return node.deep_replace(key, key.with_changes(value=f"{key.quote}{self.new}{key.quote}"))

    @classmethod
    def options(cls, node: Any, randomness: Random) -> Iterator[dict[str, Any]]:
        if (key := _key(node)) and (old := key.evaluated_value) and isinstance(old, str):
            yield {"old": old, "new": former_name(old, randomness)}


class _OnFunction(Primitive, ABC):
    function: Name

    def rewrite(self, node: Any) -> Any:
        fits = _callee(node) == self.function
        return node.with_changes(args=self.arguments(list(node.args))) if fits else node

    @abstractmethod
    def arguments(self, given: list[cst.Arg]) -> list[cst.Arg]: ...


class RenameKwarg(_Renaming, _OnFunction):
    difficulty = "medium"

    def arguments(self, given: list[cst.Arg]) -> list[cst.Arg]:
        new = cst.Name(self.new)
        return [a.with_changes(keyword=new) if _keyword(a) == self.old else a for a in given]

    @classmethod
    def options(cls, node: Any, randomness: Random) -> Iterator[dict[str, Any]]:
        for old in _keywords(node):
            yield {"function": _callee(node), "old": old, "new": former_name(old, randomness)}


class DropKwarg(_OnFunction):
    difficulty = "hard"
    name: Name

    @property
    def target(self) -> str:
        return self.name

    def arguments(self, given: list[cst.Arg]) -> list[cst.Arg]:
        kept = [each for each in given if _keyword(each) != self.name]
        # The last argument's comma and spacing close the call.
        return kept and [*kept[:-1], kept[-1].with_changes(comma=given[-1].comma)]

    def erases(self, script: cst.Module) -> Sequence[str]:
        calls: list[Any] = [node for node in walk(script) if _callee(node) == self.function]
        dropped = [a.value for call in calls for a in call.args if _keyword(a) == self.name]
        literals = (cst.Integer, cst.Float, cst.SimpleString)
        parts: list[Any] = [node for value in dropped for node in walk(value)]
        return [str(node.evaluated_value) for node in parts if isinstance(node, literals)]

    @classmethod
    def options(cls, node: Any, randomness: Random) -> Iterator[dict[str, Any]]:
        for name in _keywords(node):
            yield {"function": _callee(node), "name": name}


class SwapArgs(_OnFunction):
    difficulty = "hard"
    i: NonNegativeInt
    j: NonNegativeInt

    @property
    def target(self) -> str:
        return self.function

    def arguments(self, given: list[cst.Arg]) -> list[cst.Arg]:
        if max(self.i, self.j) >= _positional(given):
            return given
        values = {self.i: given[self.j].value, self.j: given[self.i].value}
        return [each.with_changes(value=values.get(n, each.value)) for n, each in enumerate(given)]

    @classmethod
    def options(cls, node: Any, randomness: Random) -> Iterator[dict[str, Any]]:
        for i, j in combinations(range(_positional(node.args) if _callee(node) else 0), 2):
            yield {"function": _callee(node), "i": i, "j": j}


PRIMITIVES: dict[str, type[Primitive]] = {
    "rename_call": RenameCall,
    "move_import": MoveImport,
    "rename_kwarg": RenameKwarg,
    "drop_kwarg": DropKwarg,
    "swap_args": SwapArgs,
    "rename_key": RenameKey,
}


def _callee(node: Any) -> str | None:
    match node:
        case cst.Call(func=cst.Name(value=name) | cst.Attribute(attr=cst.Name(value=name))):
            return name
    return None


def _keyword(argument: cst.Arg) -> str | None:
    return argument.keyword.value if argument.keyword else None


def _keywords(node: Any) -> list[str]:
    return list(filter(None, map(_keyword, node.args))) if _callee(node) else []


def _positional(arguments: Sequence[cst.Arg]) -> int:
    return len(list(takewhile(lambda each: not (each.keyword or each.star), arguments)))


def _modules(node: Any) -> list[str]:
    if isinstance(node, cst.ImportFrom) and node.module and not node.relative:
        return [get_full_name_for_node(node.module) or ""]
    return [each.evaluated_name for each in node.names] if isinstance(node, cst.Import) else []


def _key(node: Any) -> cst.SimpleString | None:
    """The string in `x["key"]` or `x.get("key")`."""
    holder = node.args[0] if _callee(node) == "get" and node.args else node
    key = holder.value if holder is not node or isinstance(node, cst.Index) else None
    return key if isinstance(key, cst.SimpleString) else None
