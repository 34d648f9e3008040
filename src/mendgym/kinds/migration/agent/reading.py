"""Showing and searching text, within bounds."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mendgym.core.diffs import lines_of
from mendgym.kinds.migration.inside import matching
from mendgym.sandbox.channel import Channel
from mendgym.sandbox.limits import Limits
from mendgym.sandbox.pool import Pool

AROUND, MOST_RESULTS = 50, 50
_LONGEST_LINE, _LONGEST_OUTPUT = 300, 8000

_pool = Pool([matching.__name__])


class ToolError(Exception):
    """A call cannot be carried out. Its message is for the model."""


def bounded(text: str) -> str:
    """Long text loses its middle."""
    text, half = text.encode(errors="replace").decode(), _LONGEST_OUTPUT // 2
    if (excess := len(text) - _LONGEST_OUTPUT) <= 0:
        return text
    return f"{text[:half]}\n({excess} characters left out)\n{text[-half:]}"


def window(text: str, line: int) -> str:
    lines = lines_of(text)
    if not 1 <= line <= max(len(lines), 1):
        raise ToolError(f"there is no line {line}; the last is {len(lines)}")
    return excerpt(lines, max(line - AROUND, 1), min(line + AROUND, len(lines)))


def excerpt(lines: Sequence[str], first: int, last: int) -> str:
    above = [f"({first - 1} lines above)"] if first > 1 else []
    below = [f"({len(lines) - last} lines below)"] if last < len(lines) else []
    return "\n".join([*above, *_numbered(lines, range(first, last + 1)), *below]) or "(empty)"


def search_text(pattern: str, text: str) -> str:
    (numbers,) = _in_sandbox(pattern, None, [text])
    return _results(_numbered(lines_of(text), numbers))


def count_matches(pattern: str, texts: Mapping[str, str]) -> str:
    found = zip(texts, _in_sandbox(pattern, None, list(texts.values())), strict=True)
    return _results([f"{path}: {len(numbers)} matching" for path, numbers in found if numbers])


def substitute(pattern: str, replacement: str, text: str) -> tuple[str, int]:
    ((changed, count),) = _in_sandbox(pattern, replacement, [text])
    return changed, count


def _numbered(lines: Sequence[str], numbers: Iterable[int]) -> list[str]:
    shown = ((number, "".join(lines[number - 1 : number]).rstrip("\r\n")) for number in numbers)
    return [
        f"{n}: {text[:_LONGEST_LINE]}{'...' * (len(text) > _LONGEST_LINE)}" for n, text in shown
    ]


def _results(lines: Sequence[str]) -> str:
    if len(lines) > MOST_RESULTS:
        return f"{len(lines)} results are too many; use a narrower pattern."
    return "\n".join(lines) or "No match."


def _in_sandbox(pattern: str, replacement: str | None, texts: list[str]) -> Any:
    def converse(cell: Channel) -> Any:
        cell.send([pattern, replacement, texts])
        return cell.receive()

    result = _pool.run([matching.__name__], Limits(), converse).result
    if result is None:
        raise ToolError("the pattern takes too long, or there is too much to search")
    if isinstance(result, str):
        raise ToolError(f"not a valid regular expression or replacement: {result}")
    return result
