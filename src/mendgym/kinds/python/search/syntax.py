"""Edits for a file that does not parse, which has no tree to go by."""

import keyword
from collections.abc import Iterator
from difflib import get_close_matches

from mendgym.kinds.python.parsing import compile_error
from mendgym.kinds.python.search.modules import TOKEN, Module
from mendgym.kinds.python.search.splices import Edit

_MARKS = (":", ")", "]", "}", ",", '"', "'", "(", "[", " =", " in", " +", ".")
_MISTAKEN = {
    "=": "==",
    "===": "==",
    "=<": "<=",
    "=>": ">=",
    "<>": "!=",
    "&&": "and",
    "||": "or",
    "!": "not ",
    "++": " += 1",
    "--": " -= 1",
    "else if": "elif",
    ";": ":",
    ")": "]",
    "]": ")",
}


def error_line(module: Module) -> int:
    return getattr(compile_error(module.text), "lineno", None) or 1


def syntax_edits(module: Module) -> Iterator[Edit]:
    """Python often notices a mistake only a line or two after it."""
    last, text = error_line(module), module.text
    for line in range(max(last - 2, 1), last + 2):
        start, end = module.start_of(line), module.start_of(line + 1)
        for token in (each for each in TOKEN.finditer(text, start, end) if each[1]):
            yield Edit(*token.span(), "", -3.0)
            at_end = not text[token.end() : end].strip()
            yield from (Edit(token.end(), token.end(), mark, at_end - 2.5) for mark in _MARKS)
            yield from (Edit(token.start(), token.start(), mark, -3.0) for mark in "\"'")
            for word in get_close_matches(token[1], keyword.kwlist):
                yield Edit(*token.span(), word, -1.0)
            for wrong, right in _MISTAKEN.items():
                if text.startswith(wrong, token.start()):
                    yield Edit(token.start(), token.start() + len(wrong), right, -1.0)
        first = end - len(text[start:end].lstrip(" \t"))
        for width in range(0, first - start + 9):
            yield Edit(start, first, " " * width, -2.0 - bool(width % 4))
