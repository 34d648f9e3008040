"""Reply formats: how a reply is asked for, read and written."""

import re
from dataclasses import dataclass

from mendgym.core.environment import Observation
from mendgym.core.markup import Block, code_blocks, final_answer, trimmed
from mendgym.core.tools import Tool

FENCE = "```"

_INLINE = re.compile(r"`([^`]+)`")
_SENTENCE = re.compile(r"\**[A-Z][a-z'\u2019]*(?:[,.!]? [A-Za-z`].*)?[.:!]\**\s*")


@dataclass(frozen=True)
class ReplyFormat:
    """Plain text, whose answer follows any thinking. Other formats override `read` and `write`."""

    instruction: str | None = None
    opening: str = ""
    stop: tuple[str, ...] = ()
    prefix: str = ""
    """The answer's first characters, which are written for the policy after the opening."""

    def ask(self, prompt: str, tools: tuple[Tool, ...] = ()) -> Observation:
        return Observation(prompt, self.instruction, self.opening + self.prefix, self.stop, tools)

    def ask_again(self, feedback: str) -> Observation:
        return Observation(feedback, None, self.opening + self.prefix, self.stop)

    def read(self, reply: str) -> str:
        """The one answer that counts. Its choice never depends on whether it is right."""
        return final_answer(reply)

    def write(self, answer: str) -> str:
        return self.opening + answer

    def is_futile(self, reply: str) -> bool:
        """As `Environment.is_futile`, by the reply's form alone."""
        return False

    def can_write(self, answer: str) -> bool:
        """A reply ends at its first stop string, so an answer that holds one cannot be taught."""
        return not any(stop in answer for stop in self.stop)

    def rewrite(self, reply: str, opening: str) -> str:
        """Another model's reply, cut down to its answer after the learner's opening.

        A plug-in's or a server's format is known only by that opening, which may start a block.
        """
        _, fence, rest = opening.rpartition(FENCE)
        language, _, prefix = rest.partition("\n")
        if not (fence and language.isalnum()):
            return reply
        return CodeBlock(prefix=prefix, languages=(language,)).rewrite(reply, opening)


@dataclass(frozen=True)
class CodeBlock(ReplyFormat):
    """The whole code, in a block that the opening starts."""

    stop: tuple[str, ...] = (FENCE,)
    languages: tuple[str, ...] = ()

    def read(self, reply: str) -> str:
        return self.choose(final_answer(reply)).code.strip()

    def write(self, answer: str) -> str:
        return f"{self.opening}{answer.rstrip()}\n{FENCE}"

    def rewrite(self, reply: str, opening: str) -> str:
        code = self.choose(final_answer(reply)).code.strip().removeprefix(self.prefix)
        return f"{opening}{code}\n{FENCE}" if self.can_write(code) else reply

    def is_whole(self, code: str) -> bool:
        """Whether it has the shape of an answer, unlike a usage example, output or one line."""
        return False

    def choose(self, text: str) -> Block:
        """The last whole answer, preferably marked with our language.

        Failing that, the last marked block, or else the first.
        """
        blocks = [block for block in self._candidates(text) if block.code]
        whole = [block for block in blocks if self.is_whole(block.code)]
        marked = [block for block in whole or blocks if block.language in self.languages]
        return (marked[-1:] or whole[-1:] or blocks or [Block("")])[0]

    def _candidates(self, text: str) -> list[Block]:
        blocks = code_blocks(text)
        before = Block(trimmed(text[: blocks[0].start] if blocks else text))
        if not any(block.code for block in blocks):
            return self._unfenced(before.code)
        is_lone = not (blocks[0].closed or blocks[0].language)
        if is_lone and before.code and not before.code.endswith((":", ".", "!")):
            # The first fence may close a block that the prompt opened.
            blocks[0] = max(before, blocks[0], key=lambda block: self.is_whole(block.code))
        return blocks

    def _unfenced(self, text: str) -> list[Block]:
        """The code between any sentences, or else within them."""
        lines = text.split("\n")
        kept = [n for n, line in enumerate(lines) if line.strip() and not _SENTENCE.fullmatch(line)]
        code = "\n".join(lines[kept[0] : kept[-1] + 1]) if kept else text
        if inline := _INLINE.fullmatch(code.strip()):
            return [Block(inline[1])]
        if kept and self.is_whole(code):
            return [Block(code)]
        quoted = [Block(each) for each in _INLINE.findall(text) if self.is_whole(each)]
        return quoted or [Block(code)]


def last_code(text: str) -> str:
    """That of a prompt's or a reply's last block, for a reader who does not know its format."""
    return "".join(block.code for block in code_blocks(text)[-1:])


def fenced(code: str, language: str) -> str:
    return f"{FENCE}{language}\n{code}\n{FENCE}"
