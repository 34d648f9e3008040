"""Bugs that Python itself points at: the program does not parse, or uses a name that is unknown.

Each function yields every broken program that it can make; the generator picks and checks one.
"""

import builtins
import keyword
from collections.abc import Iterable, Iterator

import libcst as cst

from mendgym.kinds.python.bugs.source import Source

_OPENING_KEYWORDS: dict[type[cst.CSTNode], str] = {
    cst.FunctionDef: "def",
    cst.ClassDef: "class",
    cst.Return: "return",
    cst.For: "for",
    cst.While: "while",
    cst.Else: "else",
    cst.Raise: "raise",
    cst.Yield: "yield",
    cst.Import: "import",
}
_FOREIGN_WORDS = {"True": "true", "False": "false", "None": "null"}
_FOREIGN_OPERATORS = {"and": ["&&"], "or": ["||"]}
_BACKWARDS_OPERATORS = {"<=": ["=<"], ">=": ["=>"], "!=": ["<>"]}


def missing_colon(source: Source) -> Iterator[str]:
    for block in source.find(cst.IndentedBlock):
        head = source.code[: source.span(block.header)[0]].rstrip()
        if head.endswith(":"):
            yield source.splice(len(head) - 1, len(head), "")


def unbalanced_bracket(source: Source) -> Iterator[str]:
    for node in source.find(cst.Call, cst.Subscript, cst.List, cst.ListComp, cst.Dict):
        end = source.span(node)[1]
        yield source.splice(end - 1, end, "")
        yield source.splice(end, end, source.code[end - 1])


def unclosed_quote(source: Source) -> Iterator[str]:
    for string in source.find(cst.SimpleString, cst.FormattedString):
        yield source.replace(string, source.text(string)[:-1])


def missing_comma(source: Source) -> Iterator[str]:
    for comma in source.find(cst.Comma):
        start = source.span(comma)[0]
        if source.code.startswith(", ", start):
            yield source.splice(start, start + 1, "")


def assignment_for_equality(source: Source) -> Iterator[str]:
    return source.swap_operators({"==": ["="]})


def foreign_syntax(source: Source) -> Iterator[str]:
    yield from source.swap_operators(_FOREIGN_OPERATORS)
    yield from source.swap_operators(_BACKWARDS_OPERATORS)
    for name in source.reads():
        if name.value in _FOREIGN_WORDS:
            yield source.replace(name, _FOREIGN_WORDS[name.value])


def misspelt_keyword(source: Source) -> Iterator[str]:
    for kind, word in _OPENING_KEYWORDS.items():
        for node in source.find(kind):
            if source.text(node).startswith(word):
                start = source.span(node)[0]
                for typo in _typos(word):
                    yield source.splice(start, start + len(word), typo)


def misspelt_variable(source: Source) -> Iterator[str]:
    bound = source.variables(source.find(cst.Module)[0])
    return _misspell(source, (name for name in source.reads() if name.value in bound))


def misspelt_builtin(source: Source) -> Iterator[str]:
    called = (call.func for call in source.find(cst.Call) if isinstance(call.func, cst.Name))
    return _misspell(source, (name for name in called if hasattr(builtins, name.value)))


def misspelt_method(source: Source) -> Iterator[str]:
    called = (call.func for call in source.find(cst.Call))
    return _misspell(source, (func.attr for func in called if isinstance(func, cst.Attribute)))


def missing_import(source: Source) -> Iterator[str]:
    for statement in source.find(cst.Import, cst.ImportFrom):
        yield source.remove_lines(statement)


def _misspell(source: Source, names: Iterable[cst.Name]) -> Iterator[str]:
    taken = {name.value for name in source.find(cst.Name)}
    for name in names:
        for typo in _typos(name.value):
            if typo not in taken:
                yield source.replace(name, typo)


def _typos(word: str) -> Iterator[str]:
    """One letter dropped, doubled or swapped. The first stays, to keep the word recognisable."""
    for index in range(1, len(word)):
        head, letter, tail = word[:index], word[index], word[index + 1 :]
        typos = [head + letter + letter + tail]
        if len(word) > 3:
            typos.append(head + tail)
        if tail and tail[0] != letter:
            typos.append(head + tail[0] + letter + tail[1:])
        yield from (typo for typo in typos if letter.isalpha() and not keyword.iskeyword(typo))
