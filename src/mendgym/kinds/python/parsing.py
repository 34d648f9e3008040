"""Parsing code that may well be broken."""

import ast
import warnings

_UNCOMPILABLE = (SyntaxError, ValueError, RecursionError, MemoryError)


def parsed(code: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except _UNCOMPILABLE:
        return None


def compile_error(code: str) -> Exception | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(code, "file", "exec", dont_inherit=True)
    except _UNCOMPILABLE as error:
        return error
    return None
