"""Finding the code in a model's reply."""

import re

FENCE = "```"

# A reply may be cut off, or end at a stop string, before its fence closes.
_BLOCK = re.compile(r"```(?:([\w+-]*)[ \t]*\r?\n)?(.*?)(?:```|\Z)", re.DOTALL)
_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)


def fenced(code: str, language: str) -> str:
    return f"{FENCE}{language}\n{code}\n{FENCE}"


def extract_code(reply: str, languages: tuple[str, ...]) -> str:
    """The last block marked as one of `languages`, else the first block, else the whole reply."""
    reply = _THINKING.sub("", reply)
    if reply.count(FENCE) == 1 and _closes_an_opening(reply):
        return reply.partition(FENCE)[0].strip()
    marked: list[str] = []
    others: list[str] = []
    for block in _BLOCK.finditer(reply):
        tag, code = block[1], block[2].strip()
        if tag is None:  # All on one line, where only a known language can be told from code.
            first, _, rest = code.partition(" ")
            tag, code = (first, rest.strip()) if first.lower() in languages else ("", code)
        if code:
            (marked if tag.lower() in languages else others).append(code)
    if marked:
        return marked[-1]
    return others[0] if others else reply.partition(FENCE)[0].strip()


def _closes_an_opening(reply: str) -> bool:
    """Whether a lone fence ends code whose opening was in the prompt, rather than starting some."""
    before, _, after = reply.partition(FENCE)
    introduces = not before.strip() or before.rstrip().endswith(":")
    return not introduces and not after.partition("\n")[0].strip()
