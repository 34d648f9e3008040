"""Finding the code in a model's reply."""

import re

FENCE = "```"

_FENCES = re.compile(r"`{3,}|^~{3,}", re.MULTILINE)
# Lower case, because a capital word right after a fence is more likely the start of the code.
_OTHER_LANGUAGE = re.compile(r"[ \t]*(?!select\b|with\b)[a-z][a-z0-9+-]*[ \t]*\r?\n")
_INLINE = re.compile(r"`([^`]+)`")
_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)


def fenced(code: str, language: str) -> str:
    return f"{FENCE}{language}\n{code}\n{FENCE}"


def reframed(reply: str, opening: str) -> str:
    """The reply's code alone, after an opening that starts a block; otherwise the reply itself."""
    _, fence, rest = opening.rpartition(FENCE)
    language, _, written = rest.partition("\n")
    if not (fence and language.isalnum()):
        return reply
    return f"{opening}{extract_code(reply, (language,)).removeprefix(written)}\n{FENCE}"


def has_fence(reply: str) -> bool:
    return _FENCES.search(_THINKING.sub("", reply)) is not None


def extract_code(reply: str, languages: tuple[str, ...]) -> str:
    """The last block marked as one of `languages`, else the first block, else the whole reply.

    A reply may be cut off, or end at a stop string, before its fence closes.
    """
    before, *parts = _FENCES.split(_THINKING.sub("", reply))
    before = before.strip()
    mark = re.compile(rf"[ \t]*(?:{'|'.join(languages)})(?:\s|\Z)", re.IGNORECASE)
    marked: list[str] = []
    others: list[str] = []
    for block in parts[::2]:
        if tag := mark.match(block):
            marked.append(block[tag.end() :].strip())
        else:
            tag = _OTHER_LANGUAGE.match(block)
            others.append(block[tag.end() if tag else 0 :].strip())
    if len(parts) == 1 and not marked and before and not before.endswith((":", ".", "!")):
        return before  # The lone fence closes a block that the prompt opened.
    inline = _INLINE.fullmatch(before)
    return next(filter(None, [*reversed(marked), *others]), inline[1] if inline else before)
