"""Edits that may pass the tests, and are still no repair."""

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import pairwise

from mendgym.core.fixing import resemblance
from mendgym.kinds.python.parsing import parsed

_LEAST_KEPT, _LEAST_RESEMBLANCE = 0.75, 0.6
_ESCAPES = ("except", "exit", "_exit", "quit", "skip", "SkipTest", "xfail", "suppress")
_TOKEN = re.compile(r"#.*|(\w+|\S)")
# Text that a quote follows may be in a string. It is matched too, so as to be searched only once.
_COMMENT = re.compile(r"((?:^|\s)#[^'\"\n]*$)|#[^'\"\n]*['\"]", re.MULTILINE)
_CHECK = re.compile(r"^[ \t]*(?:assert\b|self\.assert|>>>).*", re.MULTILINE)
_EXITS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_ORDINARY = (0, 1, -1, "", " ", None)


def refusal(old: str, new: str, test_literals: Collection[object]) -> str | None:
    if objection := destructive_edit(old, new):
        return objection
    if not ((before := parsed(old)) and (after := parsed(new))):
        return None
    was, now = (Counter(map(ast.dump, _conditions(tree))) for tree in (before, after))
    # A rewrite may put a call such as `max` in a condition's place.
    is_rewritten = _names(after) - _names(before)
    if now.total() < was.total() and not is_rewritten:
        return "Error: it passes by deleting a condition."
    if _idle_parts(after) > _idle_parts(before):
        return "Error: it passes by putting a condition or a statement out of use."
    copied = literals_in(after).intersection(test_literals) - literals_in(before) - set(_ORDINARY)
    added = (each for each in _conditions(after) if ast.dump(each) not in was)
    singles_out = now.total() > was.total() and any(_singles_out(each, copied) for each in added)
    if singles_out or (copied and _computed_results(after) < _computed_results(before)):
        return "Error: it passes by special-casing the tests."
    return None


def destructive_edit(old: str, new: str) -> str | None:
    """A check passes easily once the failing code is deleted, or its error is swallowed."""
    before, after = (list(filter(None, _TOKEN.findall(code))) for code in (old, new))
    for name in re.findall(r"\b(?:def|class) +(\w+)", old):
        if name not in after:
            return f"Error: {name} has been removed."
    loses_a_check = any(after.count(word) < before.count(word) for word in ("assert", "raise"))
    if loses_a_check or len(after) < _LEAST_KEPT * len(before):
        return "Error: a part of the code has been removed."
    if _changes(_CHECK, old, new) and parsed(old):
        return "Error: an assertion has been changed."
    if _changes(_COMMENT, old, new):
        return "Error: a comment has been removed."
    if any(after.count(word) > before.count(word) for word in _ESCAPES):
        return "Error: the failure is hidden, not fixed."
    is_other = resemblance(before, after) < _LEAST_RESEMBLANCE
    return "Error: the code is too unlike the original." if is_other else None


def literals_in(tree: ast.AST) -> set[object]:
    return {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)}


def _changes(lines: re.Pattern[str], old: str, new: str) -> bool:
    before, after = ({"".join(each.split()) for each in lines.findall(code)} for code in (old, new))
    return bool(before - after - {""})


def _conditions(tree: ast.AST) -> Iterator[ast.expr]:
    """Each that is tested, and each that `and` or `or` joins, however deep."""
    for node in ast.walk(tree):
        match node:
            case ast.If(test) | ast.While(test) | ast.IfExp(test):
                parts = [test]
            case ast.comprehension(ifs=parts) | ast.BoolOp(_, parts):
                pass
            case ast.Compare(_, [_, _, *_], [_, *parts]):
                pass
            case _:
                continue
        yield from (each for each in parts if not isinstance(each, ast.BoolOp))


def _idle_parts(tree: ast.AST) -> int:
    """Conditions with one outcome, branches that do nothing, and statements after an exit."""
    count = sum(not _names(each) for each in _conditions(tree))
    for node in ast.walk(tree):
        match node:
            case ast.Compare(left, [_], [right]):
                count += ast.dump(left) == ast.dump(right) or not _names(node)
            case ast.If(body=[ast.Pass()]) | ast.Expr(
                ast.Name() | ast.Attribute() | ast.Subscript()
            ):
                count += 1
            case ast.BoolOp(_, parts):
                count += len(parts) - len(set(map(_without_not, parts)))
        for block in (getattr(node, "body", None), getattr(node, "orelse", None)):
            if isinstance(block, list):
                count += sum(isinstance(first, _EXITS) for first, _ in pairwise(block))
    return count


def _singles_out(condition: ast.expr, copied: Collection[object]) -> bool:
    """Whether it compares with a value that only the tests had, or with a whole collection."""
    match condition:
        case ast.Compare(_, [ast.Eq() | ast.NotEq()], [ast.List([_, *_]) | ast.Tuple([_, *_])]):
            return not _names(condition.comparators[0])
        case ast.Compare(_, [ast.Eq() | ast.NotEq() | ast.In() | ast.NotIn()]):
            return not literals_in(condition).isdisjoint(copied)
    return False


def _computed_results(tree: ast.AST) -> int:
    return sum(bool(_names(node)) for node in ast.walk(tree) if isinstance(node, ast.Return))


def _without_not(node: ast.expr) -> str:
    return ast.dump(node.operand if isinstance(node, ast.UnaryOp) else node)


def _names(tree: ast.AST) -> set[str]:
    nodes = (node for node in ast.walk(tree) if isinstance(node, ast.Name | ast.Attribute))
    return {node.id if isinstance(node, ast.Name) else node.attr for node in nodes}
