"""The mutations that the generator can make to a working program, in five families."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from mendgym.kinds.python.bugs import logic, mistyped, security, structure, syntax
from mendgym.kinds.python.bugs.source import Source

Breaker = Callable[[Source], Iterable[str]]


@dataclass(frozen=True)
class Mutation:
    name: str
    family: str
    description: str
    candidates: Breaker
    """Broken versions of a program. Some may be harmless, so each must be checked before use."""

    @property
    def rare(self) -> bool:
        """Whether it fits so few programs that it should be used wherever it does."""
        return self.family == "security_bugs" or self.candidates is structure.lost_memoisation


FAMILIES = {
    "easy": "easy",
    "medium": "medium",
    "hard": "hard",
    "type_errors": "medium",
    "security_bugs": "hard",
}
"""Each family, with the difficulty of its tasks."""

_BREAKERS: dict[str, dict[Breaker, str]] = {
    "easy": {
        syntax.missing_colon: "the colon before a block is left out",
        syntax.unbalanced_bracket: "a closing bracket is missing or doubled",
        syntax.unclosed_quote: "a string has no closing quote",
        syntax.missing_comma: "a comma is left out",
        syntax.assignment_for_equality: "= is written for ==",
        syntax.foreign_syntax: "an operator or constant is backwards, or from another language",
        syntax.misspelt_keyword: "a keyword has a typo",
        syntax.misspelt_variable: "one use of a variable has a typo",
        syntax.misspelt_builtin: "a built-in function has a typo",
        syntax.misspelt_method: "a method has a typo",
        syntax.missing_import: "an import is left out",
    },
    "medium": {
        logic.flipped_comparison: "a comparison says the opposite",
        logic.boundary: "a comparison wrongly includes or excludes its boundary",
        logic.wrong_operator: "one arithmetic operator stands in for another",
        logic.and_or: "`and` and `or` are confused",
        logic.off_by_one: "a whole number is one too large or too small",
        logic.flipped_boolean: "True and False are confused",
        logic.wrong_function: "a function or method gives way to its counterpart, as min to max",
        logic.dropped_not: "`not` is left out",
        logic.missing_return: "a result is computed but not returned",
    },
    "hard": {
        structure.return_in_loop: "the return after a loop has moved into it",
        structure.reset_in_loop: "the assignment before a loop has moved into it",
        structure.lost_accumulation: "a variable is overwritten instead of updated",
        structure.dropped_statement: "a statement is left out",
        structure.dropped_guard: "an early exit is left out",
        structure.dropped_condition: "a filter, a special case or half a condition is left out",
        structure.dropped_step: "a call such as sorted, abs or strip is left out",
        structure.swapped_arguments: "two arguments or operands have changed places",
        structure.wrong_variable: "another variable of the same function is used",
        structure.lost_memoisation: "a function has lost its cache, and exceeds the budget",
    },
    "type_errors": {
        mistyped.dropped_conversion: "a call such as str, int or len is left out",
        mistyped.quoted_number: "a number is written as a string",
        mistyped.float_division: "/ is written for //",
        mistyped.uncalled_method: "a method is named but not called",
        mistyped.wrong_container: "a container or its method is of the wrong type",
        mistyped.wrong_brackets: "a container is called instead of indexed",
        mistyped.dropped_iterator: "range, enumerate or items is left out",
    },
    "security_bugs": {
        security.eval_of_input: "input is run with eval instead of being parsed",
        security.string_built_sql: "a query has its values pasted in instead of passed",
        security.dropped_escaping: "input reaches HTML, a shell, a URL, a regex or a log raw",
        security.weak_escaping: "escaping lets quotes or slashes through",
        security.path_traversal: "a path is no longer reduced to its name, or normalised",
        security.partial_match: "a pattern checks only part of the input",
        security.dropped_permission_check: "a check that raises PermissionError is left out",
    },
}

MUTATIONS: dict[str, Mutation] = {
    breaker.__name__: Mutation(breaker.__name__, family, description, breaker)
    for family, breakers in _BREAKERS.items()
    for breaker, description in breakers.items()
}
