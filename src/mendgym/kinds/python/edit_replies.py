"""A reply that holds only the changed lines, so that it costs tokens in proportion to them."""

import ast
import difflib
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from mendgym.core.diffs import DiffError, apply_diff, lines_of
from mendgym.core.environment import Observation
from mendgym.core.markup import final_answer
from mendgym.core.replies import FENCE, ReplyFormat
from mendgym.kinds.python.parsing import parsed
from mendgym.kinds.python.replies import PROGRAM

_DIFF = re.compile(r"^```diff[ \t]*\n(.*?)(?:^```|\Z)", re.MULTILINE | re.DOTALL)
_FILE_NAMES = re.compile(r"\A(?:.*\n)*?--- .*\n\+\+\+ .*\n(?=@@)")


@dataclass(frozen=True)
class EditBlock(ReplyFormat):
    """A diff without line numbers. Its answer, read or written, is still the whole program."""

    instruction: str | None = (
        "Fix the Python code. Reply with a diff: each line to remove after a -, and each line to "
        "add after a +."
    )
    opening: str = f"{FENCE}diff\n"
    stop: tuple[str, ...] = (FENCE,)
    program: str = ""
    """The one that the prompt shows."""

    def ask_again(self, feedback: str) -> Observation:
        return super().ask_again(f"{feedback}\nWrite another diff of the original code.")

    def read(self, reply: str) -> str:
        """Raises DiffError. A reply with no diff in it may hold the whole program."""
        text = final_answer(reply).replace("\r\n", "\n")
        if diffs := _DIFF.findall(text):
            return self._patched(_FILE_NAMES.sub("", diffs[-1]))
        return self._patched(text) if text.startswith(("-", "+", "@@")) else PROGRAM.read(reply)

    def write(self, answer: str) -> str:
        return f"{self.opening}{self._diff(answer)}{FENCE}"

    def can_write(self, answer: str) -> bool:
        return FENCE not in self._diff(answer)

    def rewrite(self, reply: str, opening: str) -> str:
        try:
            answer = self.read(reply)
        except DiffError:
            return reply
        return self.write(answer) if self.can_write(answer) else reply

    def is_futile(self, reply: str) -> bool:
        """Whether it does not apply, or leaves a program that does not parse or has not changed."""
        try:
            new, old = parsed(self.read(reply)), parsed(self.program)
        except DiffError:
            return True
        return new is None or (old is not None and ast.dump(new) == ast.dump(old))

    def _patched(self, hunks: str) -> str:
        """Each hunk goes to the first place, after the one before it, that has its old lines."""
        head = "--- program\n+++ program\n" + "@@\n" * (not hunks.startswith("@@"))
        return "".join(apply_diff({"program": _plain(self.program)}, head + hunks).values()).strip()

    def _diff(self, answer: str) -> str:
        """With as few unchanged lines as place it rightly."""
        old, new = lines_of(_plain(self.program)), lines_of(_plain(answer))
        for context in range(4):
            hunks = "@@\n".join(_hunks(old, new, context))
            with suppress(DiffError):
                if self._patched(hunks) == "".join(new).strip():
                    return hunks
        return "".join(_hunks(old, new, len(old)))


def _hunks(old: list[str], new: list[str], context: int) -> Iterator[str]:
    for group in difflib.SequenceMatcher(None, old, new, False).get_grouped_opcodes(context):
        lines = []
        for tag, start, end, new_start, new_end in group:
            lines += [f"{' ' if tag == 'equal' else '-'}{line}" for line in old[start:end]]
            lines += [f"+{line}" for line in new[new_start:new_end] if tag != "equal"]
        yield "".join(lines)


def _plain(code: str) -> str:
    """As a prompt shows it."""
    return code.replace("\r\n", "\n").strip() + "\n"
